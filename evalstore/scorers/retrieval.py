import math
import re
from contextlib import suppress
from typing import Any, ClassVar, Literal, NamedTuple

from evalstore.formats.paths import parts_at
from evalstore.formats.source import fold
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import is_blank
from evalstore.scorers.retrieved import documents_in_output, documents_in_spans, searched_in_vain
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, quoted, some, tidy
from evalstore.values import json_in
from evalstore_objects import Columns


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

    run_columns: ClassVar[tuple[str, ...]] = ("output", "events")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None and self.k < 1:
            raise ValueError("k must be 1 or more")

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label) or label in ([], {})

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
            if not answer or None in self._own_ids(answer):
                hint = 'name the field that has it, as in id_field = "metadata.source"'
                raise Unscorable(f"a retrieved document has no {self.id_field or 'id'}; {hint}")
        items = _listed(answer)
        items = _parsed(answer) if items is None else items
        items = items if isinstance(items, list) else [items]
        return _ids([item if own is None else own for item, own in zip(items, self._own_ids(items), strict=True)])

    def _own_ids(self, documents: list[Any]) -> list[Any]:
        """None for an object that has none."""
        paths = [fold(self.id_field)] if self.id_field else ["id", "metadata.id"]
        return [
            next((own for path in paths if (own := parts_at([each], path)[0]) is not None), None)
            if isinstance(each, dict)
            else each
            for each in documents
        ]

    def grade(self, answer: Any, label: Any) -> float:
        relevant = _gains(label)
        unseen = dict(relevant)
        gains = [unseen.pop(found, 0) for found in self._ranking(answer)[: self.k]]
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
        return some(
            [f"{each} at {found.index(each) + 1}" if each in found else f"{each} missing" for each in _gains(label)]
        )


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
    return list(filter(str.strip, re.split(r"[,;\n]", value)))


def _ids(value: Any) -> list[str]:
    items = _parsed(value)
    return [
        tidy(as_text(item.get("id", item) if isinstance(item, dict) else item))
        for item in (items if isinstance(items, list) else [items])
    ]


def _gains(label: Any) -> dict[str, float]:
    graded = _parsed(label)
    if not isinstance(graded, dict):
        graded = dict.fromkeys(_ids(graded), 1)
    if not all(isinstance(gain, int | float) and 0 <= gain < math.inf for gain in graded.values()) or not any(
        graded.values()
    ):
        raise Unscorable(f"the expected value {quoted(label)} names no relevant id, or has a gain that is no number")
    return {tidy(name): gain for name, gain in graded.items() if gain}


def _discounted(gains: list[float]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
