"""What a run or a judge would ask, as `--dry-run` shows it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Protocol

from evalstore.render.document import Block, Labelled
from evalstore.text import counted
from evalstore_objects import canonical

if TYPE_CHECKING:
    from evalstore.runs.plan import DryRun


class JudgePlanLike(Protocol):
    """What is read of a `JudgePlan`, which a later package defines."""

    @property
    def calls(self) -> int: ...
    @property
    def reused(self) -> int: ...
    @property
    def prompt(self) -> str | None: ...


def describe_dry_runs(plans: Iterable[DryRun]) -> Iterator[Block]:
    for plan in plans:
        cases = f"{plan.cases:,} in {plan.split}, {counted(plan.repeats, 'trial')} each"
        if plan.resumed:
            cases += f", {plan.resumed:,} resumed"
        if plan.reused:
            cases += f", {plan.reused:,} reused"
        yield Labelled("system", plan.system)
        yield Labelled("cases", cases)
        yield Labelled("calls", f"{plan.calls:,}")
        if plan.case and plan.request:
            yield Labelled("first", plan.case)
            yield Labelled("request", canonical.pretty(plan.request).decode().rstrip())


def describe_judge_plans(plans: Mapping[str, JudgePlanLike]) -> Iterator[Block]:
    for scorer, plan in plans.items():
        yield Labelled("scorer", scorer)
        yield Labelled("calls", f"{plan.calls:,}, with {plan.reused:,} on record")
        if plan.prompt:
            yield Labelled("prompt", plan.prompt)
