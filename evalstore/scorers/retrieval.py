import math
import re
from contextlib import suppress
from typing import Any, ClassVar, Literal, NamedTuple

from evalstore.formats.paths import list_in_cell, parts_at
from evalstore.formats.source import fold
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import is_blank
from evalstore.scorers.protocol import Reading
from evalstore.scorers.retrieved import documents_in_output, documents_in_spans, searched_in_vain
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, lazy_pattern, quoted, some, tidy
from evalstore.values import json_in
from evalstore_objects import Columns

_GAIN_FIELDS = ("gain", "relevance", "relevant", "rel", "grade", "score")
_BULLET = lazy_pattern(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+", re.MULTILINE)
_FEWEST_WORDS_IN_A_TEXT = 6


class _Traced(NamedTuple):
    """A trial whose spans have documents."""

    documents: list[Any]
    output: Any


class Retrieval(RuleScorer, frozen=True, kw_only=True):
    """The answer is a ranked list of ids, and the label is the relevant ones, or an object of ids with their gains.

    Without a `field` or an `extract`, the list is what the trial's spans retrieved, if they did. `id_field` is the path
    of a document's id, such as "metadata.source".

    Only the first `k` count, and an id counts once. Precision is out of `k`, even if fewer came back.
    """

    metric: Literal["recall", "precision", "mrr", "ndcg"] = "recall"
    k: int | None = None
    id_field: str | None = None

    reading: ClassVar[Reading] = "reply"
    run_columns: ClassVar[tuple[str, ...]] = ("output", "events")
    reads_whole_output: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None and self.k < 1:
            raise ValueError("k must be 1 or more")

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label) or label in ([], {})

    def check_label(self, label: Any) -> None:
        self._gains(label)

    def outputs(self, trials: Columns) -> list[Any]:
        if self.field or self.extract or self.is_custom or not any(trials["events"]):
            return trials["output"]
        return list(map(_retrieved, trials["output"], trials["events"]))

    def _ranking(self, answer: Any) -> list[str]:
        if type(answer) is _Traced:
            if None not in (ids := self._own_ids(answer.documents)):
                return _ids(ids)
            # The output's documents may have the ids that the spans lack, but its texts are no ids.
            listed = _listed(answer.output)
            answer = (
                answer.output
                if isinstance(answer.output, list)
                else [each for each in listed or () if isinstance(each, dict)]
            )
            if not answer:
                raise self._no_id("a retrieved document")
        items = _listed(answer)
        items = _parsed(answer) if items is None else items
        if isinstance(items, dict) and items and self._own_ids([items]) == [None]:
            raise Unscorable('the output has no list of documents; name the one to score, as in field = "sources"')
        return self._ids_of(
            items if isinstance(items, list) else [items] if items != {} else [], "a retrieved document"
        )

    def _ids_of(self, documents: list[Any], what: str) -> list[str]:
        ids = self._own_ids(documents)
        if any(own is None and each is not None for own, each in zip(ids, documents, strict=True)):
            raise self._no_id(what)
        return _ids(ids)

    def _no_id(self, what: str) -> Unscorable:
        hint = 'name the field that has it, as in id_field = "metadata.source"'
        return Unscorable(f"{what} has no {self.id_field or 'id'}; {hint}")

    def _gains(self, label: Any) -> dict[str, float]:
        graded = _parsed(label)
        if not isinstance(graded, dict):
            items = graded if isinstance(graded, list) else [graded]
            named = [each["id"] if isinstance(each, dict) and "id" in each else each for each in items]
            graded = dict(zip(self._ids_of(named, "an expected document"), map(_gain, items), strict=True))
        gains = graded.values()
        if not all(isinstance(gain, int | float) and 0 <= gain < math.inf for gain in gains) or not any(gains):
            raise Unscorable(
                f"the expected value {quoted(label)} names no relevant id, or has a gain that is no number"
            )
        return {tidy(name): gain for name, gain in graded.items() if gain}

    def _own_ids(self, documents: list[Any]) -> list[Any]:
        """None for an object that has none."""
        paths = [fold(self.id_field)] if self.id_field else ["id", "metadata.id"]
        return [
            next((own for path in paths if (own := parts_at([each], path)[0]) is not None), None)
            if isinstance(each, dict)
            else each
            for each in map(_without_score, documents)
        ]

    def grade(self, answer: Any, label: Any) -> float:
        relevant, ranking = self._gains(label), self._ranking(answer)
        if type(answer) is not str and _are_texts(ranking) and not any(" " in each for each in relevant):
            raise Unscorable("the output has the documents' texts, and the label their ids; return each with its id")
        unseen = dict(relevant)
        gains = [unseen.pop(found, 0) for found in ranking[: self.k]]
        hits = [rank for rank, gain in enumerate(gains, 1) if gain]
        if not hits:
            return 0
        if self.metric == "ndcg":
            # Rounded, because logarithms may differ in their last digit between machines.
            return round(_discounted(gains) / _discounted(sorted(relevant.values(), reverse=True)[: self.k]), 12)
        if self.metric == "mrr":
            return 1 / hits[0]
        return len(hits) / (len(relevant) if self.metric == "recall" else self.k or len(gains))

    def evidence(self, answer: Any, label: Any) -> str:
        found = self._ranking(answer)[: self.k]
        ranks = [
            f"{each} at {found.index(each) + 1}" if each in found else f"{each} missing" for each in self._gains(label)
        ]
        if type(answer) is str and _are_texts([max(found, key=len, default="")]):
            return f"{some(ranks)}; no search was traced, so the reply was read as a list of ids"
        return some(ranks)


def _retrieved(output: Any, events: list[Any] | None) -> Any:
    if (documents := documents_in_spans(events)) is not None:
        return _Traced(documents, output)
    return [] if searched_in_vain(events) and _listed(output) is None else output


def _listed(output: Any) -> list[Any] | None:
    """The list that an output is, or has as its documents."""
    return next((each for each in (output, documents_in_output(output)) if isinstance(each, list)), None)


def _parsed(value: Any) -> Any:
    """Text that is no JSON list or object is a list with commas, semicolons or line breaks."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        if isinstance(parsed := json_in(value), list | dict):
            return parsed
    if isinstance(printed := list_in_cell(value), list):
        return printed
    return list(filter(str.strip, re.split(r"[,;\n]", _BULLET.sub("", value))))


def _without_score(item: Any) -> Any:
    """A vector store may give each document in a pair with its score."""
    return item[0] if isinstance(item, list) and len(item) == 2 and type(item[1]) is float else item


def _ids(ids: list[Any]) -> list[str]:
    return [tidy(as_text(int(each) if type(each) is float and each.is_integer() else each)) for each in ids]


def _gain(item: Any) -> Any:
    return next((item[name] for name in _GAIN_FIELDS if name in item), 1) if isinstance(item, dict) else 1


def _are_texts(ids: list[str]) -> bool:
    return bool(ids) and all(each.count(" ") + 1 >= _FEWEST_WORDS_IN_A_TEXT for each in ids)


def _discounted(gains: list[float]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
