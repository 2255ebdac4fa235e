"""Acceptance criteria as rules of the gate."""

import re
from collections.abc import Iterator, Sequence

from evalstore.gate.lines import line_ruling
from evalstore.gate.rulings import CriterionResult, Ruling
from evalstore.gate.spec import Criterion, rows_by_criterion
from evalstore.gate.unknowns import Bench
from evalstore.scorers.measures import Measure, all_pass
from evalstore.text import counted, quoted, suggestion
from evalstore_objects import InputError

_GRADERS = {"code": "code|deterministic|automated|rule", "judge": "judge|model|llm", "person": "human|person|manual"}


def criteria_rulings(bench: Bench, criteria: list[Criterion]) -> Iterator[tuple[Ruling, CriterionResult]]:
    scored = bench.scored
    every = rows_by_criterion(scored.dataset, criteria) if criteria else {}
    for criterion in criteria:
        rows = [row for row in every[criterion.id] if scored.shared[row]]
        ruling = _ruling(bench, criterion, rows)
        yield (
            ruling,
            CriterionResult(
                criterion.id, criterion.requirement, criterion.threshold(), len(rows), ruling.verdict, ruling.finding
            ),
        )


def _ruling(bench: Bench, criterion: Criterion, rows: Sequence[int]) -> Ruling:
    graders = _graders(bench, criterion)
    rule = f"criterion {criterion.id}: {criterion.threshold()}"
    if not rows:
        return Ruling("criteria", rule, "do-not-ship", f"not met: no case in {bench.scored.split} tests it")
    graded = {row for measure in graders for row in measure.among(rows)}
    if ungraded := [row for row in rows if row not in graded]:
        finding = f"no {criterion.grader} scorer applies to {counted(len(ungraded), 'case')} of it"
        return Ruling(
            "criteria",
            rule,
            "inconclusive",
            finding,
            bench.ids(ungraded),
            [f"add a {criterion.grader} scorer for {criterion.id}"],
        )
    measure = all_pass(criterion.id, graders, bench.scored.runs[-1].repeats)
    label = f"criterion {criterion.id}: {criterion.figure}"
    return line_ruling(bench, "criteria", label, measure, criterion.figure, criterion.line, rows)


def _graders(bench: Bench, criterion: Criterion) -> list[Measure]:
    measures = bench.scored.measures[-1]
    if criterion.grader in measures:
        return [measures[criterion.grader]]
    kinds = [kind for kind, words in _GRADERS.items() if re.search(rf"\b(?:{words})", criterion.grader, re.IGNORECASE)]
    if not kinds:
        hint = suggestion(criterion.grader, ["code", "judge", "human", *measures], "graders")
        raise InputError(f"the criterion {criterion.id} has the unknown grader {quoted(criterion.grader)}", hint)
    chosen = [measure for measure in measures.values() if measure.found_by in kinds]
    return chosen if {measure.found_by for measure in chosen} == set(kinds) else []
