"""Two help desks that answer from one page of facts."""

import re

FACTS = [
    "Returns are accepted for 30 days after delivery.",
    "A refund reaches your card within 5 working days.",
    "Shipping is free on orders over 40 euros.",
    "Express delivery costs 9 euros.",
    "You can cancel an order until it is packed.",
    "The warranty lasts 2 years.",
    "Support is open from 8 to 18 on weekdays.",
    "Gift cards never expire.",
]


def baseline(question: str) -> str:
    """The first fact that has the question's longest word."""
    longest = max(_words(question), key=len)
    return next((fact for fact in FACTS if longest in _words(fact)), "Sorry, I don't know.")


def candidate(question: str) -> str:
    """The fact that shares the most word stems with the question."""
    stems = {word[:4] for word in _words(question) if len(word) > 3}
    return max(FACTS, key=lambda fact: len(stems & {word[:4] for word in _words(fact)}))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
