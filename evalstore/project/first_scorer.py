"""The scorer that `init` proposes. It is taken only once it has passed the labels themselves and failed non-answers."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import msgspec

from evalstore.cases.column_names import words
from evalstore.cases.dataset import Dataset
from evalstore.cases.guessing import Layout
from evalstore.formats.paths import structured, values_at
from evalstore.scorers.comparing import UNSPACED
from evalstore.scorers.registry import SCORERS
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, counted, quoted, some
from evalstore_objects import InputError

_NON_ANSWERS = ("I could not be sure about that.", "Sorry, I don't know.", "")
_NUMBER = re.compile(r"[-−+]?[$€£¥]?\s?[-−]?[\d.,]*\d(/\d+|[eE][-+]?\d+)?\.?\s?([%°€$]|[a-z]{2,12})?")
# One mark before three digits is a decimal mark in some languages, and separates thousands in others.
_IN_TWO_WAYS = re.compile(r"\D*([1-9]\d{0,2}([.,])\d{3})\D*")
_DECIMAL_POINT = re.compile(r"\D*(?:[\d,]*\.\d+|\d+(?:,\d{3}){2,})\D*")
_DECIMAL_COMMA = re.compile(r"\D*(?:[\d.]*,\d+|\d+(?:\.\d{3}){2,})\D*")
_LABEL_IN_A_COMMA_LANGUAGE = re.compile(r"antwo|ergebnis|lösung|erwartet|r[ée]ponse|respuesta|r[ei]sposta|odpo|ответ")
_WORKED = re.compile(r"^####|\s#### |\\boxed", re.MULTILINE)
_MATHEMATICS = re.compile(r"\\[a-zA-Z]{2,}|\w\^|sqrt|[√π]")
_PROSE = re.compile(r"(?<![\\{a-zA-Z])(?!sqrt)[a-zA-Z]{4,}")
_CODE = re.compile(r"(?is)select\s.*\sfrom\s|\n|[;{}]|\w\(")
_YES_OR_NO = ({"yes", "no"}, {"true", "false"})
_MAX_CLASSES = 100
_MAX_SHORT_WORDS = 5
# Every label is checked for being usable, and this many are also given as answers.
_MOST_TRIED = 2000
_BY_LETTER = 'End your reply with "The answer is X", where X is the letter of your choice.'
_ALONE = "Reply with the answer alone."
_HUMAN_EVAL = """\
{{ input }}
{%- set blocks = output.split("```")[1::2] %}
{%- for block in blocks if "def " in block or blocks | length == 1 %}
{{ block.partition("\\n")[2] }}
{%- else %}{{ output }}{% endfor %}
{{ expected }}
check({{ entry_point }})
"""


class Proposal(NamedTuple):
    """A scorer's options, what the prompt must ask for to suit it, and what it does, in words."""

    options: dict[str, Any]
    instruction: str
    meaning: str
    lettered: bool = False
    # Why the file does not settle it.
    doubt: str = ""

    def table(self) -> str:
        def written(value: Any) -> str:
            return f"'''\n{value}'''" if value is _HUMAN_EVAL else json.dumps(value, ensure_ascii=False)

        return "[scorers.correct]\n" + "".join(f"{key} = {written(value)}\n" for key, value in self.options.items())


JUDGE = Proposal(
    {"type": "judge", "judge": "grader", "rubric": "correctness"}, "", "a model judges the answer against the label"
)
EXACT = Proposal({"type": "exact", "ignore_case": True}, _ALONE, "the answer is the label, in any letter case")
CONTAINS = Proposal(
    {"type": "contains", "ignore_case": True, "whole_words": True},
    "",
    "the answer holds the label, or all that it lists",
)


def proposals(layout: Layout, labels: list[Any], choices_field: str | None) -> tuple[list[Proposal], bool]:
    """The scorers that may suit the labels, the best first, and whether it takes a person to choose among them."""
    if layout.label == "test" and "entry_point" in layout.columns:
        instruction = "Complete this Python function. Reply with all of it, in one code block."
        options = {"type": "program", "source": _HUMAN_EVAL, "timeout": 10}
        return [Proposal(options, instruction, "the answer's code passes the case's tests, in the sandbox")], False
    if layout.choices:
        readings = list(_among_choices(layout, labels, choices_field))
        return readings or [JUDGE], len(readings) != 1
    if _may_be_codes(layout, labels):
        meaning = "the answer is the label's number, once the prompt says what each number stands for"
        return [Proposal({"type": "number"}, "", meaning)], True
    if readings := _by_decimal_mark(layout, labels):
        return readings, True
    if found := scorers_for([label for label in labels if label is not None]):
        return found, False
    are_long = 2 * sum(len(as_text(label)) > 100 for label in labels) > len(labels)
    return [JUDGE] if are_long else [JUDGE, CONTAINS, EXACT], True


def _by_decimal_mark(layout: Layout, labels: list[Any]) -> list[Proposal]:
    """A proposal for each mark, where the labels are numbers that may have decimal commas."""
    texts = [label.strip() for label in labels if type(label) is str]
    if not all(map(_NUMBER.fullmatch, texts)):
        return []
    plain = [text for text in texts if not _IN_TWO_WAYS.fullmatch(text)]
    if any(map(_DECIMAL_POINT.fullmatch, plain)):
        return []
    marks = ".," if _LABEL_IN_A_COMMA_LANGUAGE.search(words(layout.label or "")) else "."
    unclear = [found[1] for found in map(_IN_TWO_WAYS.fullmatch, texts) if found and found[2] in marks]
    if not (examples := list(filter(_DECIMAL_COMMA.fullmatch, plain)) or unclear):
        return []
    doubt = (
        f"the label {quoted(examples[0])} can be read in two ways: "
        'write decimal_mark = "," if 1.500 is 1500 and 1,5 is 1.5, or else decimal_mark = "."'
    )
    return [
        Proposal(
            {"type": "number", "decimal_mark": mark}, "", f"the final number is the label's, where {how}", doubt=doubt
        )
        for mark, how in ((",", "1.500 is 1500"), (".", "1.500 is 1.5"))
    ]


def _may_be_codes(layout: Layout, labels: list[Any]) -> bool:
    """Whether the labels are digits that stand for classes or choices, which the prompt does not name."""
    if not are_small_numbers(labels):
        return False
    lists = [path for path in layout.others if all(isinstance(value, list) for value in layout.columns[path])]
    is_index = any(
        all(
            label is None or 0 <= int(label) < len(own) for label, own in zip(labels, layout.columns[path], strict=True)
        )
        for path in lists
    )
    return is_index or bool(re.search(r"(^|_)(label|class|idx|index|cop)$", words(layout.label or "")))


def _choice_texts(layout: Layout) -> list[list[Any]]:
    """Each case's choices."""
    columns = [layout.columns[path] for path in layout.choices]
    if len(columns) > 1:
        return [[value for value in row if value not in (None, "")] for row in zip(*columns, strict=True)]
    lists = [value.get("text", list(value.values())) if isinstance(value, dict) else value for value in columns[0]]
    return [value if isinstance(value, list) else [] for value in lists]


def _among_choices(layout: Layout, labels: list[Any], field: str | None) -> Iterator[Proposal]:
    """A proposal for each way in which the labels can be read."""
    cases = [(label, own) for label, own in zip(labels, _choice_texts(layout), strict=True) if label is not None]
    texts = [as_text(label).strip() for label, _ in cases]
    options = {"type": "choice"} | ({"choices": field} if field else {})
    is_text = all(as_text(label).strip() in (as_text(each).strip() for each in own) for label, own in cases)
    first = next(filter(None, layout.columns[layout.choices[0]]), None)
    is_marked = isinstance(first, dict) or (isinstance(first, list) and isinstance(first[0], dict))
    is_numeric = all(re.fullmatch(r"\d{1,9}", text) for text in texts)
    if not cases:
        return
    if all(re.fullmatch(r"\(?[A-Za-z]\)?" + (r"|\d" if is_marked and not is_numeric else ""), text) for text in texts):
        yield Proposal(options, _BY_LETTER, "the answer picks the label's letter", lettered=True)
        return
    if is_numeric:
        starts = [start for start in (0, 1) if all(0 <= int(label) - start < len(own) for label, own in cases)]
        if len(starts) == 2 and (named := re.search(r"\d$", words(layout.choices[0]))) and len(layout.choices) > 1:
            starts = [int(named[0])]
        elif len(starts) == 2 and field and (is_marked or (_counts_from_zero(layout) and not is_text)):
            starts = [1 if is_marked else 0]
        doubt = "the labels do not show whether the first choice is 0 or 1: write index_from = 0 or index_from = 1"
        for start in starts:
            meaning = f"the label is the place of the right choice, where {start} is A"
            yield Proposal(
                options | {"index_from": start},
                _BY_LETTER,
                meaning,
                lettered=True,
                doubt=doubt if len(starts) == 2 else "",
            )
        # Where each label is also the text of the choice at its place, that is no further reading.
        if any(all(as_text(own[int(label) - start]) == as_text(label) for label, own in cases) for start in starts):
            return
        if (
            starts
            and _counts_from_zero(layout)
            and all(type(label) is int and type(own[0]) is str for label, own in cases)
        ):
            return
    if is_text and field and not is_numeric:
        yield Proposal(options, _BY_LETTER, "the answer picks the choice whose text is the label", lettered=True)
    elif is_text:
        yield EXACT._replace(instruction="Reply with the text of your choice alone.")


def _counts_from_zero(layout: Layout) -> bool:
    """Whether the label is named as an index, or the columns are those of MMLU or HellaSwag."""
    is_published = {"subject", "choices", "answer"} <= layout.columns.keys() or "endings" in layout.columns
    return is_published or words(layout.label or "").endswith(("idx", "index"))


def _by_form(labels: list[Any]) -> Iterator[Proposal]:
    values = list(map(structured, labels))
    if all(isinstance(value, dict) for value in values):
        keys = [key for key in values[0] if key.isidentifier()]
        is_flat = not any(isinstance(part, dict | list) for value in values for part in value.values())
        if keys and is_flat and all(value.keys() == set(keys) for value in values):
            instruction = f"Reply with one JSON object, with the keys {', '.join(keys)}."
            yield Proposal({"type": "json", "fields": keys}, instruction, "the answer is JSON with the label's values")
        return
    # A list may be of answers that are each right, or of parts that are all needed. With one item, that is the same.
    if any(isinstance(label, list) for label in labels):
        if all(isinstance(label, list) and len(set(map(as_text, label))) == 1 for label in labels):
            texts = {as_text(label[0]).strip() for label in labels}
            if _are_short(texts) and _stand_out(texts):
                yield CONTAINS
        return
    counts = Counter(as_text(label).strip() for label in labels)
    texts = set(counts)
    if all(re.fullmatch(r"\(?[A-Z]\)?", text) for text in texts):
        yield Proposal({"type": "choice"}, "", "the answer picks the label's letter")
        return
    numeric = [text for text in texts if _NUMBER.fullmatch(text) or _WORKED.search(text)]
    if len(numeric) == len(texts) and not any("\\boxed" in text for text in texts):
        yield Proposal({"type": "number"}, "", "the answer's final number is the label's")
    formulas = [text for text in texts if _WORKED.search(text) or not _PROSE.search(text)]
    if any(map(_MATHEMATICS.search, texts)) and len(formulas) >= 0.8 * len(texts):
        yield Proposal({"type": "math"}, "Put your final answer in \\boxed{}.", "the final answer equals the label")
    elif _are_short(texts) and not any(isinstance(value, dict | list) for value in values):
        folded = {text.casefold(): text for text in sorted(texts, reverse=True)}
        classes = next((sorted(pair) for pair in _YES_OR_NO if folded.keys() <= pair), None)
        if not classes and not numeric and 1 < len(folded) <= min(_MAX_CLASSES, len(labels) / 2):
            classes = sorted(folded.values())
        if classes:
            instruction = literal(f"Reply with one of: {', '.join(classes)}.")
            yield Proposal({"type": "choice", "choices": classes}, instruction, "the answer picks the label's class")
        if _stand_out(texts):
            yield CONTAINS
        yield EXACT


def literal(text: str) -> str:
    """A case's text, as a template that gives only that text."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)


def _are_short(texts: set[str]) -> bool:
    """Whether a right answer can be expected to have these very words."""
    return all(
        len(text.split()) <= _MAX_SHORT_WORDS and len(text) < 60 and not _CODE.search(text) and "。" not in text
        for text in texts
    )


def _stand_out(texts: set[str]) -> bool:
    """Whether a wrong answer is unlikely to hold one of them, as "not approved" holds "approved", and 東京都 京都."""
    folded = {text.casefold() for text in texts}
    if any(re.search(rf"^\d|\d$|[{UNSPACED}]", text) or len(text.encode(errors="replace")) < 4 for text in folded):
        return False
    joined = "\n".join(folded)
    return len(folded) <= 5000 and all(joined.count(text) == 1 for text in folded)


def objection(proposal: Proposal, dataset: Dataset, field: str = "expected") -> str | None:
    """Why the scorer cannot be trusted with the labels in this field. One that runs code or a model is not tried."""
    kind, options = proposal.options["type"], dict(proposal.options)
    shape = SCORERS[options.pop("type")]
    if not issubclass(shape, RuleScorer):
        return None
    scorer = msgspec.convert(options | {"against": field}, shape)
    try:
        scorer.validate("correct", dataset)
    except InputError as error:
        return f"{error.message} ({error.hint})"
    bad: dict[str, str] = {}
    tried: set[str] = set()
    for cases in dataset.table.chunks(dataset.columns):
        bad |= {cases["id"][row]: cause for row, cause, _ in scorer.unusable_labels(cases)}
        for case, given, label in zip(cases["id"], values_at(cases, field), scorer.labels(cases), strict=True):
            is_new = as_text(given) not in tried and len(tried) < _MOST_TRIED
            if is_new and case not in bad and not scorer.lacks_label(label):
                tried.add(as_text(given))
                if not any(scorer.check(right, label).value == 1 for right in _right_answers(proposal, given)):
                    bad[case] = f"it fails the label {quoted(given)} itself"
                elif any(scorer.check(wrong, label).value for wrong in _NON_ANSWERS):
                    bad[case] = f"it takes a non-answer for {quoted(given)}"
    if not bad:
        return None
    return f"{kind} does not suit {counted(len(bad), 'case')} ({some(list(bad), 10)}): {next(iter(bad.values()))}"


def _right_answers(proposal: Proposal, label: Any) -> Sequence[str]:
    """The label itself, in each form that the prompt may bring it in. One of them must pass."""
    if proposal.lettered:
        return ascii_uppercase
    text = as_text(label)
    return [text, f"\\boxed{{{text}}}"] if proposal.options["type"] == "math" else [text]


def are_small_numbers(labels: list[Any]) -> bool:
    return all(re.fullmatch(r"-1|\d\d?", as_text(label)) for label in labels if label is not None)


def scorers_for(labels: list[Any]) -> list[Proposal]:
    """Those that the form of these labels suggests, untried."""
    return list(_by_form(labels)) if labels else []
