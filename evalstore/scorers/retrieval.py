import math
import re
from contextlib import suppress
from typing import Any, Literal

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import is_blank
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.text import as_text, quoted, some, tidy
from evalstore.values import json_in


class Retrieval(RuleScorer, frozen=True, kw_only=True):
    """The answer is a ranked list of ids, and the label is the relevant ones, or an object of ids with their gains.

    Only the first `k` count, and an id counts once. Precision is out of `k`, even if fewer came back.
    """

    metric: Literal["recall", "precision", "mrr", "ndcg"] = "recall"
    k: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None and self.k < 1:
            raise ValueError("k must be 1 or more")

    def lacks_label(self, label: Any) -> bool:
        return is_blank(label) or label in ([], {})

    def grade(self, answer: Any, label: Any) -> float:
        relevant = _gains(label)
        unseen = dict(relevant)
        gains = [unseen.pop(found, 0) for found in _ids(answer)[: self.k]]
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
        found = _ids(answer)[: self.k]
        return some(
            [f"{each} at {found.index(each) + 1}" if each in found else f"{each} missing" for each in _gains(label)]
        )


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
