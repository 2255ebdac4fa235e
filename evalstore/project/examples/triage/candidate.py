"""Knows more words than the baseline, and routes a ticket to the team with the most of them."""

RULES = {
    "security": ["hacked", "phishing", "stolen", "someone else", "don't recognise", "leaked"],
    "billing": ["invoice", "refund", "charged", "payment", "receipt", "price", "card", "subscription"],
    "shipping": ["parcel", "delivery", "tracking", "courier", "package", "arrived", "dispatched"],
    "account": ["password", "log in", "username", "profile", "my account", "email address"],
    "technical": ["crash", "error", "blank"],
}


def route(ticket: str) -> str:
    text = ticket.lower()
    hits = {team: sum(word in text for word in words) for team, words in RULES.items()}
    best = max(hits, key=lambda team: hits[team])
    return best if hits[best] else "technical"
