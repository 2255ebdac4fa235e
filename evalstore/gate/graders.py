"""Whether the gate can rest on its graders: no review is open, and a judge agrees with people and with itself."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalstore.analysis.grades import command_for
from evalstore.gate.rules import GateRules
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import ROUNDING, RuleResult
from evalstore.scorers.measures import Measure
from evalstore.stats.agreement import kappa, usual_weights
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted, quoted, suggestion
from evalstore_objects import InputError

FEWEST_LABELS = 20


def grader_results(gated: GatedRuns, rules: GateRules) -> Iterator[RuleResult]:
    measures = gated.scored.measures[-1]
    judged = [name for name, measure in measures.items() if measure.is_judged]
    for name in (*rules.min_kappa, *rules.min_self_agreement):
        if name not in judged:
            raise InputError(
                f"[gate] names {quoted(name)}, which is not a judge's measure", suggestion(name, judged, "judges")
            )
    yield from (_review(gated, measure) for measure in measures.values() if measure.is_reviewed)
    yield from (_with_people(gated, name, line) for name, line in rules.min_kappa.items())
    yield from (_with_itself(gated, measures[name], line) for name, line in rules.min_self_agreement.items())


def _review(gated: GatedRuns, measure: Measure) -> RuleResult:
    scored = gated.scored
    rows = [row for trial in measure.awaited if scored.shared[row := trial // scored.runs[-1].repeats]]
    rule = f"a person has reviewed {measure.name} ({measure.option('risk')} risk: {measure.option('reason')})"
    if not rows:
        return RuleResult("graders", rule, "ship", "no review is open")
    step = command_for(scored, gated.names[-1], measure)
    return RuleResult(
        "graders", rule, "inconclusive", f"open for {counted(len(rows), 'answer')}", gated.ids(rows), [step]
    )


class _LabelledVerdict(NamedTuple):
    """An answer, with the judge's value for it and a person's."""

    row: int
    answer: str
    value: float
    label: float


def _labelled(measure: Measure, repeats: int) -> Iterator[_LabelledVerdict]:
    values = measure.own_values()
    # A pin of 0.1.0 has no keys, and must give the report that it gave then.
    answers = measure.label_keys or [str(trial % repeats) for trial, _, _ in measure.labels]
    for (trial, label, _), answer in zip(measure.labels, answers, strict=True):
        if (value := values[trial]) is not None:
            yield _LabelledVerdict(trial // repeats, answer, value, label)


def _with_people(gated: GatedRuns, name: str, line: float) -> RuleResult:
    scored = gated.scored
    # An answer that was given several times, by one run or by both, has one label.
    items = {
        each
        for run, own in zip(scored.runs, scored.measures, strict=True)
        if name in own
        for each in _labelled(own[name], run.repeats)
    }
    table = Counter((each.value, each.label) for each in items)
    found = kappa(table, usual_weights(table)) if len(items) >= FEWEST_LABELS else None
    rule = f"the judge of {name} agrees with people, with a kappa of at least {line:g}"
    if found is None:
        finding = f"{counted(len(items), 'label')}; it takes {FEWEST_LABELS}, and not all with one value"
        step = command_for(scored, gated.names[-1], scored.measures[-1][name], review=True)
        return RuleResult("graders", rule, "inconclusive", finding, [], [step])
    finding = f"{figure(found.value)} {interval_text(found.interval)} on {counted(len(items), 'label')}"
    disputed = [each.row for each in items if each.value != each.label]
    return _held_to(gated, rule, found.value >= line - ROUNDING, finding, name, disputed)


def _with_itself(gated: GatedRuns, measure: Measure, line: float) -> RuleResult:
    scored, name = gated.scored, measure.name
    repeats = scored.runs[-1].repeats
    repeated = [(trial // repeats, values) for trial, values in measure.repeated if scored.shared[trial // repeats]]
    rule = f"the judge of {name} repeats its verdict on at least {line:g} of the answers"
    if not repeated:
        step = f"give [scorers.{name}] repeats = 2, then: {command_for(scored, gated.names[-1], measure)}"
        return RuleResult("graders", rule, "inconclusive", "it was never asked twice", [], [step])
    flaky = [row for row, values in repeated if len(set(values)) > 1 or None in values]
    finding = f"it does on {len(repeated) - len(flaky):,} of {len(repeated):,}"
    return _held_to(gated, rule, 1 - len(flaky) / len(repeated) >= line - ROUNDING, finding, name, flaky)


def _held_to(gated: GatedRuns, rule: str, holds: bool, finding: str, name: str, rows: list[int]) -> RuleResult:
    """A judge that cannot be trusted says nothing of the candidate, either way."""
    if holds:
        return RuleResult("graders", rule, "ship", finding)
    return RuleResult(
        "graders", rule, "inconclusive", finding, gated.ids(rows), [f"fix the rubric or the judge of {name}"]
    )
