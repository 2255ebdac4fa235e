"""Stands in for a model: it gets the filled-in rubric, and only counts words."""

import re


def grade(prompt: str) -> str:
    answers = re.findall(r"<(text-\w+)>\n(.*?)\n</\1>", prompt, re.DOTALL)
    wanted = _words(re.findall(r"(?:must give:|reference answer:)\s(.*)", prompt)[0])
    shares = [len(wanted & _words(text)) / len(wanted) for _, text in answers]
    if len(shares) == 2:
        verdict = "tie" if shares[0] == shares[1] else "first" if shares[0] > shares[1] else "second"
    else:
        verdict = "pass" if shares[0] > 0.5 else "fail"
    return f"The fact's words that are there: {' and '.join(f'{share:.0%}' for share in shares)}.\nVERDICT: {verdict}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
