from typing import Any, ClassVar

from evalstore.scorers.comparing import comparable, phrase_text
from evalstore.scorers.protocol import Reading
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import quoted, shared_start, without_point_zero
from evalstore_objects import canonical


class Exact(RuleScorer, frozen=True, kw_only=True):
    """The answer is the expected value, apart from outer spaces and the kind of line ending.

    Text is compared with text as text, so `007` is not `7`. Where either side is not text, both are compared as
    JSON values: `"18"` is `18` and `18.0`, and the order of keys does not matter.
    """

    ignore_case: bool = False

    reading: ClassVar[Reading] = "answer"

    def grade(self, answer: Any, expected: Any) -> bool:
        if type(answer) is str and type(expected) is str:
            return answer == expected or comparable(answer, self.ignore_case) == comparable(expected, self.ignore_case)
        return self._same(self._parsed(answer), self._parsed(expected))

    def evidence(self, answer: Any, expected: Any) -> str:
        evidence = super().evidence(answer, expected)
        found, wanted = (comparable(side, self.ignore_case) for side in (answer, expected))
        if without_point_zero(found) == without_point_zero(wanted) and not self.grade(answer, expected):
            return f'{evidence}; to compare them as numbers, use type = "number"'
        # A quotation leaves out the middle of a long text, and shows no spacing or invisible character.
        if _as_seen(found) == _as_seen(wanted) and found != wanted and not self.grade(answer, expected):
            at = len(shared_start(found, wanted))
            return f"{evidence}; from character {at + 1}, it has {found[at : at + 12]!a} for {wanted[at : at + 12]!a}"
        return evidence

    def _parsed(self, value: Any) -> Any:
        try:
            return canonical.decode(comparable(value, self.ignore_case).encode()) if type(value) is str else value
        except (ValueError, RecursionError):
            return value

    def _same(self, a: Any, b: Any) -> bool:
        if isinstance(a, dict) and isinstance(b, dict):
            a, b = ({comparable(key, self.ignore_case): item for key, item in side.items()} for side in (a, b))
            return a.keys() == b.keys() and all(self._same(a[key], b[key]) for key in a)
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(self._same, a, b))
        if type(a) in (int, float) and type(b) in (int, float):
            return bool(a == b)
        # Python and spreadsheets spell a flag True or TRUE.
        if {type(a), type(b)} == {bool, str}:
            return comparable(a, ignore_case=True) == comparable(b, ignore_case=True)
        return type(a) is type(b) and comparable(a, self.ignore_case) == comparable(b, self.ignore_case)


def _as_seen(text: str) -> str:
    return quoted(phrase_text(text, ignore_case=False))
