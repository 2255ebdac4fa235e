import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from evalstore.formats.paths import values_at
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import bare_label, class_name, is_blank, is_whole
from evalstore.scorers.final_answer import Statement, closing_start, closing_statement, final_answer
from evalstore.scorers.letters import LATIN, alphabet_of, is_turned_down, letter_reader
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, lazy_pattern, quoted, tidy, without_point_zero
from evalstore.values import json_in
from evalstore_objects import Columns

_USUAL_PATHS = ("choices", "options", "input.choices", "input.options")
_CLOSING = closing_statement(r"\(?([A-Z])\)?")
_OWN_LETTER = lazy_pattern(r"\(?[A-Z][).:]\s*")
_LETTER_AND_TEXT = lazy_pattern(r"[*(\[ ]*\w[*)\].:]+ (?:[-–—] )?(.+)|[* ]*\w (?:[-–—] |(?=\())(.+)")
# "No" before most words is part of a phrase, as in "no idea". Before these, it is an answer that lacks its comma.
_GOES_ON = lazy_pattern(
    r"-\w|[*_]* (?!(?:because|since|as|and|or|but|so|if|unless|for|in|to|at|by|on|with|when|given|based|according"
    r"|though|although|here|is|would|not|it|its|i|we|you|he|she|they|there|this|that|these|those|the|a|an)\b)[*_]*[a-z]"
)
_IN_DOUBT = lazy_pattern(r"\b(?:whether|(?:know|sure|tell|say|certain|unclear) if)\b[^.,;:!?\n]*\Z")
# A reply longer than this that states no answer may only mention a choice's text.
_SHORT_REPLY = 120


class _Listed(NamedTuple):
    """The label of a case that lists its own choices."""

    label: Any
    choices: Any


class _ChoiceQuestion(NamedTuple):
    """`wanted` is one of `letters`, and `texts` are the choices in their order. Or it is a name, among `texts`."""

    wanted: str
    letters: str = ""
    texts: tuple[str, ...] = ()
    # The number of the first choice, where a reply may give a choice's number.
    numbered_from: int | None = None


class Choice(RuleScorer, frozen=True, kw_only=True):
    """The final answer picks the expected choice, by its letter or its text. An answer that names several picks none.

    `choices` lists them, or is the path of the case's field that does; by default that is its `choices` or `options`.
    The label is a letter, a choice's text, or its index. `index_from` is the first index, or False if none is one.
    """

    choices: list[str] | str = []  # noqa: RUF012 (msgspec copies it)
    index_from: int | bool | None = None

    reading: ClassVar[Reading] = "answer"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.index_from is True or self.index_from not in (None, 0, 1):
            raise ValueError("index_from must be 0, 1 or false")

    @property
    def _paths(self) -> tuple[str, ...]:
        if not self.choices:
            return _USUAL_PATHS
        return (self.choices,) if isinstance(self.choices, str) else ()

    def case_fields(self) -> list[str]:
        return [*super().case_fields(), *self._paths]

    def labels(self, cases: Columns) -> list[Any]:
        labels = super().labels(cases)
        # Most inputs are texts, which are slow to look into for nothing.
        has_tables = dict in set(map(type, cases.get("input", ())))
        for path in self._paths:
            if (self.choices or has_tables or "." not in path) and any(lists := values_at(cases, path)):
                labels = [
                    _Listed(label, each) if each and not isinstance(label, _Listed) else label
                    for label, each in zip(labels, lists, strict=True)
                ]
        return labels

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label.label if isinstance(label, _Listed) else label)

    def check_label(self, label: Any) -> None:
        self._question(label)

    def grade(self, answer: Any, expected: Any) -> bool:
        question = self._question(expected)
        picked = _picked(as_text(answer), question)
        is_right = picked == {question.wanted}
        is_unexplained = not is_right and question.wanted.isdecimal() and not question.texts
        # Scoring a letter as wrong here would give 0 on a whole benchmark, with no word of why.
        if is_unexplained and self.index_from is None and _picked(as_text(answer), _ChoiceQuestion("A", LATIN)):
            raise Unscorable(f"the answer is a letter, and the label {question.wanted} a number: write index_from = 0")
        return is_right

    def evidence(self, answer: Any, expected: Any) -> str:
        question, label = self._question(expected), expected.label if isinstance(expected, _Listed) else expected
        found = " and ".join(map(quoted, sorted(_picked(as_text(answer), question))))
        letter = f" ({question.wanted})" if question.letters and bare_label(label).upper() != question.wanted else ""
        return f"picked {found or 'no choice'}, expected {quoted(label)}{letter}"

    def _question(self, label: Any) -> _ChoiceQuestion:
        if isinstance(label, _Listed):
            if question := self._among_own(*label):
                return question
            label = label.label
        if isinstance(self.choices, str):
            hint = "give the case its choices as a list, and a label that is a letter, an index or one of them"
            raise Unscorable(f"the expected value {quoted(label)} is not among the case's {self.choices}", hint)
        return _among_fixed(as_text(label), tuple(self.choices), self._first_index, self.index_from is None)

    @property
    def _first_index(self) -> int | None:
        return None if self.index_from is False else self.index_from

    def _among_own(self, label: Any, listed: Any) -> _ChoiceQuestion | None:
        keys, choices = _keys_and_choices(listed)
        if not 1 < len(choices) <= len(LATIN):
            return None
        texts, letters = tuple(map(as_text, choices)), LATIN[: len(choices)]
        name = _label_name(label, _names(texts), self._first_index)
        if name in keys and self._first_index is None:
            own = "".join(keys).upper()
            letters = own if own.isalpha() and len(own) == len(keys) else letters
            return _ChoiceQuestion(letters[keys.index(name)], letters, texts, 1 if keys[0] == "1" else None)
        if self._first_index is not None:
            return _ChoiceQuestion(
                letters[_place(name, self._first_index, len(texts))], letters, texts, self._first_index
            )
        if len(name) == 1 and name.upper() in letters:
            return _ChoiceQuestion(name.upper(), letters, texts)
        names = _names(texts)
        is_text = name in names and (type(label) is not int or label in choices)
        if name.isdecimal() and self.index_from is None:
            if not is_text:
                return _ChoiceQuestion(letters[_place(name, 0, len(texts))], letters, texts, 0)
            if len(name) < 3 and int(name) < len(texts) and int(name) != names.index(name):
                hint = "write index_from = 0 if the labels are indexes, or index_from = false if they are not"
                raise Unscorable(f"the expected value {quoted(label)} is both an index and another choice", hint)
        if name in names:
            return _ChoiceQuestion(letters[names.index(name)], letters, texts)
        if len(name) == 1 and name.upper() in LATIN:
            raise Unscorable(f"the expected value {quoted(label)} is past the last of the case's {len(texts)} choices")
        return None


def _keys_and_choices(listed: Any) -> tuple[list[str], list[Any]]:
    """From a list, a table by letter, or ARC's two lists. A table's cell holds them as JSON."""
    try:
        listed = json_in(listed)
    except ValueError:
        return [], []
    match listed:
        case {"label": list(keys), "text": list(choices)} if len(keys) == len(choices):
            return list(map(bare_label, keys)), choices
        case [{"label": _, "text": _}, *_] if all(isinstance(each, Mapping) for each in listed):
            return [bare_label(each.get("label")) for each in listed], [each.get("text") for each in listed]
        case dict() if all(len(key) == 1 for key in listed):
            return list(map(bare_label, listed)), list(listed.values())
    return [], listed if isinstance(listed, list) else []


@lru_cache(1024)
def _among_fixed(label: str, choices: tuple[str, ...], first_index: int | None, may_be_index: bool) -> _ChoiceQuestion:
    names = tuple(map(bare_label, choices))
    name = _label_name(label, names, first_index)
    are_letters = all(map(alphabet_of, names))
    if first_index is None and may_be_index and name.isdecimal() and names and not any(map(str.isdecimal, names)):
        first_index = 0
    if first_index is not None:
        letters = "".join(names).upper() if names and are_letters else LATIN[: len(names) or None]
        wanted = letters[_place(name, first_index, len(letters))]
        return _ChoiceQuestion(wanted, letters, () if are_letters else choices[: len(letters)], first_index)
    if names and name not in names:
        raise Unscorable(
            f"the expected value {quoted(label)} is not among the choices",
            f"correct the label, or add {quoted(label)} to choices",
        )
    if are_letters and (alphabet := alphabet_of(name)):
        return _ChoiceQuestion(name.upper(), "".join(names).upper() or alphabet)
    return _ChoiceQuestion(name, texts=names)


def _label_name(label: Any, names: Sequence[str], first_index: int | None) -> str:
    """1.0 is the index or the choice 1, unless a choice is written that way."""
    name = bare_label(label)
    return name if name in names and first_index is None else without_point_zero(name)


def _place(name: str, first_index: int, count: int) -> int:
    if not name.isdecimal() or len(name) > 9:
        raise Unscorable(f"the expected value {quoted(name)} is not an index", "correct it, or remove index_from")
    if not 0 <= int(name) - first_index < count:
        raise Unscorable(
            f"the expected value {name} is not an index of {count} choices, counted from {first_index}",
            f"correct it; or, if the first choice is {1 - first_index}, write index_from = {1 - first_index}",
        )
    return int(name) - first_index


@lru_cache(16)
def _names(texts: tuple[str, ...]) -> list[str]:
    """The choices as they are compared, without the letters that some files put before them."""
    leads = list(map(_OWN_LETTER.match, texts))
    if all(lead and letter in lead[0] for lead, letter in zip(leads, LATIN, strict=False)):
        return [bare_label(_OWN_LETTER.sub("", text, 1)) for text in texts]
    return list(map(bare_label, texts))


def _picked(reply: str, question: _ChoiceQuestion) -> frozenset[str]:
    if len(reply) == 1 and reply in question.letters:
        return frozenset(reply)
    if (closing := _CLOSING.match(reply, closing_start(reply))) and closing[1] in question.letters:
        return frozenset(closing[1])
    return _picked_in_short(reply, question) if len(reply) <= 24 and not question.texts else _pick(reply, question)


def _pick(reply: str, question: _ChoiceQuestion) -> frozenset[str]:
    return frozenset((_picked_letters if question.letters else _picked_names)(tidy(reply), question))


_picked_in_short = lru_cache(1 << 12)(_pick)


def _picked_letters(reply: str, question: _ChoiceQuestion) -> set[str]:
    reader = letter_reader(question.letters)

    def by_text(text: str, *, whole: bool) -> set[str]:
        if not question.texts:
            return set()
        names, name = _names(question.texts), bare_label(text)
        found = {name} if whole or name in names else _named_in(name, tuple(names))
        return {letter for letter, each in zip(question.letters, names, strict=False) if each in found}

    def with_text(letters: set[str], text: str) -> set[str]:
        """A letter that comes with another choice's text, as in "B. Mars" where Mars is A, picks both."""
        found = _LETTER_AND_TEXT.fullmatch(text) if letters else None
        named = by_text(found[1] or found[2], whole=True) if found else set()
        return letters if letters & named else letters | named

    def stated(statement: Statement) -> set[str] | None:
        letters = reader.stated(statement)
        if not question.texts or (len(statement.text) <= 4 and letters):
            return letters
        # A choice such as "E. coli" or "B cells" opens like a letter.
        if named := by_text(statement.text, whole=True):
            return letters if letters and letters <= named else named
        if letters:
            return with_text(letters, statement.text)
        if statement.kind not in ("announcement", "box"):
            return letters
        return by_text(statement.text.partition(". ")[0], whole=False) or None

    def unstated(text: str) -> set[str]:
        if len(text) > _SHORT_REPLY:
            return by_text(text, whole=True) or with_text(reader.unstated(text), text)
        first, name = question.numbered_from, bare_label(text)
        if first is not None and name.isdecimal() and not any(map(str.isdecimal, "".join(question.texts))):
            return {letter for number, letter in enumerate(question.letters, first) if number == int(name)}
        named = by_text(text, whole=True) if len(bare_label(text)) > 1 else set()
        return named or with_text(reader.unstated(text), text) or by_text(text, whole=False)

    return final_answer(reply, stated, unstated, is_choice=True)


def _picked_names(reply: str, question: _ChoiceQuestion) -> set[str]:
    name_of = bare_label if question.texts else class_name

    def named(text: str) -> set[str]:
        if question.wanted == name_of(text):
            return {question.wanted}
        if question.texts:
            return _named_in(text.casefold(), question.texts)
        # The other choices are unknown, so the first clause must be the choice and nothing else.
        return {name_of(re.split(r"[,;!，。]|\.\s|\n", text, maxsplit=1)[0])} - {""}

    def stated(statement: Statement) -> set[str] | None:
        text = re.sub(r"\\text\w*", "", statement.text)
        if statement.kind in ("correction", "mark"):
            return {name} if (name := name_of(text)) in (question.wanted, *question.texts) else None
        first = named(re.split(r"\. |,? (?:because|since|as) ", text, maxsplit=1)[0]) if question.texts else None
        return first or named(text) or None

    return named(reply) if question.wanted == name_of(reply) else final_answer(reply, stated, named, is_choice=True)


def _named_in(text: str, names: tuple[str, ...]) -> set[str]:
    """The names that the text gives as answers: not inside a word, nor denied, nor as a word of an ordinary phrase."""
    named = set()
    pattern, at = _any_of(names), 0
    while found := pattern.search(text, at):
        start = found.start()
        # The longest name may end inside a word, where a shorter one does not.
        while found and not is_whole(text, *found.span()):
            found = pattern.match(text, start, found.end() - 1)
        at = found.end() if found else start + 1
        if found and not is_turned_down(text, start, at) and not _is_ordinary_word(found):
            named.add(found[0])
    return named


def _is_ordinary_word(found: re.Match[str]) -> bool:
    text, name = found.string, found[0]
    if name in ("no", "none") and _GOES_ON.match(text, found.end()):
        return True
    return name in ("yes", "no", "true", "false") and bool(
        _IN_DOUBT.search(text, max(0, found.start() - 60), found.start())
    )


@lru_cache(64)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![不非])(?:{longest_first})")
