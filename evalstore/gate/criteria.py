"""Acceptance criteria as rules of the gate."""

import re
from collections.abc import Iterator, Sequence

from evalstore.gate.spec import Criterion, rows_by_criterion
from evalstore.gate.thresholds import threshold_result
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import CriterionResult, RuleResult
from evalstore.scorers.measures import Measure, all_pass
from evalstore.text import counted, quoted, suggestion
from evalstore_objects import InputError

_GRADERS = {"code": "code|deterministic|automated|rule", "judge": "judge|model|llm", "person": "human|person|manual"}


def criteria_results(gated: GatedRuns, criteria: list[Criterion]) -> Iterator[tuple[RuleResult, CriterionResult]]:
    scored = gated.scored
    every = rows_by_criterion(scored.dataset, criteria) if criteria else {}
    for criterion in criteria:
        rows = [row for row in every[criterion.id] if scored.shared[row]]
        result = _result(gated, criterion, rows)
        yield (
            result,
            CriterionResult(
                criterion.id, criterion.requirement, criterion.threshold(), len(rows), result.verdict, result.finding
            ),
        )


def _result(gated: GatedRuns, criterion: Criterion, rows: Sequence[int]) -> RuleResult:
    graders = _graders(gated, criterion)
    rule = f"criterion {criterion.id}: {criterion.threshold()}"
    if not rows:
        return RuleResult("criteria", rule, "do-not-ship", f"not met: no case in {gated.scored.split} tests it")
    graded = {row for measure in graders for row in measure.among(rows)}
    if ungraded := [row for row in rows if row not in graded]:
        finding = f"no {criterion.grader} scorer applies to {counted(len(ungraded), 'case')} of it"
        return RuleResult(
            "criteria",
            rule,
            "inconclusive",
            finding,
            gated.ids(ungraded),
            [f"add a {criterion.grader} scorer for {criterion.id}"],
        )
    measure = all_pass(criterion.id, graders, gated.scored.runs[-1].repeats)
    label = f"criterion {criterion.id}: {criterion.figure}"
    return threshold_result(gated, "criteria", label, measure, criterion.figure, criterion.line, rows)


def _graders(gated: GatedRuns, criterion: Criterion) -> list[Measure]:
    measures = gated.scored.measures[-1]
    if criterion.grader in measures:
        return [measures[criterion.grader]]
    kinds = [kind for kind, words in _GRADERS.items() if re.search(rf"\b(?:{words})", criterion.grader, re.IGNORECASE)]
    if not kinds:
        hint = suggestion(criterion.grader, ["code", "judge", "human", *measures], "graders")
        raise InputError(f"the criterion {criterion.id} has the unknown grader {quoted(criterion.grader)}", hint)
    chosen = [measure for measure in measures.values() if measure.found_by in kinds]
    return chosen if {measure.found_by for measure in chosen} == set(kinds) else []
