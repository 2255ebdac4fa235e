import re
from functools import lru_cache
from typing import Any

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import bare_label
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, quoted, tidy

_ANNOUNCEMENT = re.compile(r"\b(?:answer|choice|option)[*_]*(?:\s+is\b[*_]*:?|\s*[:=])", re.IGNORECASE)
_LEADING_LETTER = re.compile(r"[\s*_`]*(?:option\s+)?[(\[]?([A-Z])[*_]*(?:[)\]:]|[.,](?!\w)|\s*$)", re.IGNORECASE)
_BRACKETED_LETTER = re.compile(r"[(\[{]([A-Z])[)\]}]")
# "A" and "I" before a word are English, unless the word shows that they are being used as names.
_LONE_LETTER = re.compile(r"(?<![\w'’.-])(?![AI] (?!(?:or|and|is|because)\b)[a-z])([A-Z])(?![\w'’-]|\.\w)")
_ALTERNATIVE = re.compile(r"[\s*_]*(?:or\s|and\s|/|,)?\s*[(\[]?[A-Z](?:[)\],.]|\s*$|\s+or\b)")


class Choice(RuleScorer, frozen=True, kw_only=True):
    """The answer picks the expected one of `choices`, or of the letters A to Z.

    What follows the last "answer is" or "Answer:" counts; without one, the whole answer does. An answer that names
    several choices picks none, unless it opens with one letter, as in "B) Paris, since (A) is a river".
    """

    choices: list[str] = []  # noqa: RUF012 (msgspec copies it)

    def grade(self, answer: Any, expected: Any) -> bool:
        wanted = bare_label(expected)
        if self.choices and wanted not in map(bare_label, self.choices):
            raise Unscorable(f"the expected value {quoted(expected)} is not among the choices")
        return self._picked(answer, wanted) == {wanted}

    def evidence(self, answer: Any, expected: Any) -> str:
        picked = sorted(self._picked(answer, bare_label(expected)))
        found = " and ".join(quoted(choice.upper() if len(choice) == 1 else choice) for choice in picked)
        return f"picked {found or 'no choice'}, expected {quoted(expected)}"

    def _picked(self, answer: Any, wanted: str) -> set[str]:
        whole = tidy(as_text(answer))
        *before, text = _ANNOUNCEMENT.split(whole)
        if before:
            text = text.lstrip(" \t\r\n*_").partition("\n")[0]
        if wanted in (bare_label(whole), bare_label(text)):
            return {wanted}
        names = tuple(map(bare_label, self.choices))
        if all(len(name) == 1 and name.isalpha() for name in names or (wanted,)):
            return {letter for letter in map(str.casefold, _letters(text)) if not names or letter in names}
        if names:
            return set(_any_of(names).findall(text.casefold()))
        # The other choices are unknown, so the first clause must be the choice and nothing else.
        return {bare_label(re.split(r"[,;!]|\.\s|\n", text, maxsplit=1)[0])} - {""}


def _letters(text: str) -> list[str]:
    leading = _LEADING_LETTER.match(text)
    if leading and not _ALTERNATIVE.match(text, leading.end()):
        return [leading[1]]
    return (not leading and _BRACKETED_LETTER.findall(text)) or _LONE_LETTER.findall(text)


@lru_cache(64)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(names, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
