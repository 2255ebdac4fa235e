"""What a run or a judge would ask, as `--dry-run` shows it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from evalstore.render.document import BLANK, Block, Labelled
from evalstore.render.estimates import calls_text, estimate_text, total_text
from evalstore.render.runs import in_split
from evalstore.text import counted
from evalstore_objects import canonical

if TYPE_CHECKING:
    from evalstore.runs.plan import DryRun
    from evalstore.scorers.grader import JudgePlan


def describe_dry_runs(plans: Sequence[DryRun]) -> Iterator[Block]:
    for plan in plans:
        cases = f"{plan.cases:,}{in_split(plan.split)}, {counted(plan.repeats, 'trial')} each"
        if plan.resumed:
            cases += f", {plan.resumed:,} resumed"
        if plan.reused:
            cases += f", {plan.reused:,} reused"
        yield Labelled("system", plan.system)
        yield Labelled("cases", cases)
        yield Labelled("calls", calls_text(plan.calls, plan.most_calls))
        if len(plan.estimates) == 1:
            yield Labelled("cost", estimate_text(plan.estimates[0]))
        elif plan.estimates:
            parts = (f"{each.name}: {estimate_text(each)}" for each in plan.estimates)
            yield Labelled("cost", "\n".join([total_text(plan.estimates), *parts]))
        if plan.case and plan.request:
            yield Labelled("case", plan.case)
            yield Labelled("request", canonical.pretty(plan.request).decode().rstrip())
        if len(plans) > 1:
            yield BLANK
    if len(plans) > 1:
        yield Labelled("total", total_text([each for plan in plans for each in plan.estimates]))


def describe_judge_plans(plans: Mapping[str, JudgePlan]) -> Iterator[Block]:
    for scorer, plan in plans.items():
        yield Labelled("scorer", scorer)
        yield Labelled("calls", f"{plan.calls:,}, with {counted(plan.reused, 'verdict')} reused")
        if plan.estimate:
            yield Labelled("cost", estimate_text(plan.estimate))
        if plan.prompt:
            yield Labelled("prompt", plan.prompt)
