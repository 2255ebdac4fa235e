"""What fails a release on one trial: a critical case, or a must-never rule."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from evalstore.analysis.samples import UNKNOWN_STATES, trial_rows
from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.gate.rules import GateRules
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import ROUNDING, Blocker, RuleResult
from evalstore.runs.record import Run
from evalstore.scorers.alignment import NETWORK_ERROR, align
from evalstore.scorers.measures import GUARDS, Measure
from evalstore.scorers.stored import Failure, explain_failures
from evalstore.text import counted, excerpt, natural_key


class _Hit(NamedTuple):
    """Without a measure, the case was not answered."""

    row: int
    trial: int
    measure: Measure | None
    is_never: bool
    baseline_fails: bool | None


def find_blockers(gated: GatedRuns, rules: GateRules) -> tuple[list[RuleResult], list[Blocker]]:
    """The blockers include those that are waived."""
    search = _BlockerSearch(gated, rules)
    never = search.result("no must-never rule is broken", *search.must_never())
    critical = search.result("every critical case passes", *search.critical())
    blockers = sorted(_with_evidence(gated, search.hits, rules), key=lambda each: (natural_key(each.case), each.rule))
    return list(filter(None, (critical, never))), blockers


def unchecked_critical_cases(gated: GatedRuns, rules: GateRules) -> RuleResult | None:
    """A critical case that no measure applies to has failed nothing, and passed nothing either."""
    scored, measures = gated.scored, gated.scored.scores[-1].measures
    if not measures or not all(measure.scope for measure in measures):
        return None
    unchecked = [row for row in _critical_rows(scored) if not any(measure.among([row]) for measure in measures)]
    if not (cases := [case for case in gated.ids(unchecked) if case not in rules.waive]):
        return None
    return RuleResult(
        "blockers",
        "every critical case is scored",
        "inconclusive",
        f"no scorer applies to {counted(len(cases), 'case')}",
        cases,
        ["give each critical case a label or a rule, or widen a scorer's `when`"],
    )


def _critical_rows(scored: Scored) -> list[int]:
    table = scored.dataset.table
    flags = table.column("critical") if "critical" in table else []
    return [row for row in compress(range(len(flags)), flags) if scored.shared[row]]


class _BlockerSearch:
    def __init__(self, gated: GatedRuns, rules: GateRules) -> None:
        self._gated, self._rules, self._scored = gated, rules, gated.scored
        self._scores = gated.scored.scores[-1]
        self._baseline = gated.scored.measures[0] if gated.has_baseline else {}
        self.hits: list[_Hit] = []

    def result(self, rule: str, cases: int, hits: list[_Hit], unknown: list[int]) -> RuleResult | None:
        """`unknown` are trials. A rule that concerns no case is not applied."""
        self.hits += hits
        ids, waived, repeats = self._scored.dataset.ids, self._rules.waive, self._scores.repeats
        failed = self._gated.ids([hit.row for hit in hits])
        blocking = [case for case in failed if case not in waived]
        excused = f", and {len(failed) - len(blocking):,} more waived" if len(failed) > len(blocking) else ""
        finding = f"{len(blocking):,} of {counted(cases, 'case')} failed{excused}"
        result = RuleResult("blockers", rule, "do-not-ship" if blocking else "ship", finding, blocking)
        errors = [(-1, at // repeats, self._scores.states[at]) for at in unknown if ids[at // repeats] not in waived]
        if errors and not blocking:
            return self._gated.undecided(result, f"it turns on {counted(len(errors), 'error')}", errors)
        return result if cases else None

    def must_never(self) -> tuple[int, list[_Hit], list[int]]:
        shared, repeats = self._scored.shared, self._scores.repeats
        guarded: set[int] = set()
        hits, unknown = [], []
        for measure in self._scores.measures:
            if not measure.scope or GUARDS not in measure.scope:
                continue
            rows = [row for row in self._scored.rows if measure.scope[row] == GUARDS]
            guarded.update(rows)
            unknown += self._unknown(measure, rows)
            before = self._baseline.get(measure.name)
            broken_before = {trial // self._scored.scores[0].repeats for trial in before.broken} if before else set()
            for row, trial in _first_of_each_case(measure.broken, repeats).items():
                if shared[row]:
                    hits.append(_Hit(row, trial, measure, True, row in broken_before if before else None))
        return len(guarded), hits, unknown

    def critical(self) -> tuple[int, list[_Hit], list[int]]:
        states, repeats, rows = self._scores.states, self._scores.repeats, _critical_rows(self._scored)
        trials = trial_rows(rows, repeats)
        unanswered = _first_of_each_case([trial for trial in trials if states[trial] not in UNKNOWN_STATES], repeats)
        hits = [_Hit(row, trial, None, False, self._baseline_fails(row, None)) for row, trial in unanswered.items()]
        unknown = {trial for trial in trials if states[trial] == NETWORK_ERROR}
        told = {(hit.row, hit.measure.name) for hit in self.hits if hit.measure}
        for measure in self._deciding(self._scores.measures):
            own = measure.among(rows)
            if own and measure.name not in self._lines_for(measure):
                measure.require_fixed_best("for a critical case, the gate")
            unknown.update(self._unknown(measure, own))
            for row, trial in _first_of_each_case(self._failed(measure, own, repeats), repeats).items():
                if (row, measure.name) not in told:
                    hits.append(_Hit(row, trial, measure, False, self._baseline_fails(row, measure.name)))
        # With no measure, nothing was checked, and so nothing has passed.
        return len(rows) if hits or self._scores.measures else 0, hits, sorted(unknown)

    def _deciding(self, measures: Sequence[Measure]) -> list[Measure]:
        if (named := self._rules.critical) is not None:
            return [measure for measure in measures if measure.name in named]
        return [measure for measure in measures if not measure.is_combined]

    def _failed(self, measure: Measure, rows: Sequence[int], repeats: int) -> list[int]:
        """A trial fails short of the gate's line for the measure, or without one, short of its best value."""
        scale, values = measure.scale, measure.values
        line = self._lines_for(measure).get(measure.name, scale.best)
        return [
            trial
            for trial in trial_rows(rows, repeats)
            if (value := values[trial]) is not None and (value == scale.worst or (line - value) * scale.sign > ROUNDING)
        ]

    def _lines_for(self, measure: Measure) -> Mapping[str, float]:
        return self._rules.max if measure.scale.lower_is_better else self._rules.min

    def _unknown(self, measure: Measure, rows: Sequence[int]) -> list[int]:
        values, states = measure.values, self._scores.states
        return [
            at for at in trial_rows(rows, self._scores.repeats) if values[at] is None and states[at] in UNKNOWN_STATES
        ]

    def _baseline_fails(self, row: int, name: str | None) -> bool | None:
        if not self._gated.has_baseline or (name and name not in self._baseline):
            return None
        scores = self._scored.scores[0]
        measures = (
            [self._baseline[name]] if name else [each for each in self._deciding(scores.measures) if each.among([row])]
        )
        if any(self._failed(measure, [row], scores.repeats) for measure in measures):
            return True
        trials = trial_rows([row], scores.repeats)
        if any(scores.states[trial] not in UNKNOWN_STATES for trial in trials):
            return True
        return None if any(measure.values[trial] is None for measure in measures for trial in trials) else False


def _first_of_each_case(trials: Sequence[int], repeats: int) -> dict[int, int]:
    """The earliest of these trials, by its case's row."""
    return {trial // repeats: trial for trial in reversed(trials)}


def _with_evidence(gated: GatedRuns, hits: list[_Hit], rules: GateRules) -> Iterator[Blocker]:
    run, dataset = gated.scored.runs[-1], gated.scored.dataset
    failures = [Failure(hit.measure, hit.trial, hit.is_never) for hit in hits if hit.measure]
    explained = iter(explain_failures(run, dataset, failures))
    errors = _errors(run, dataset, [hit.row for hit in hits if hit.measure is None])
    for hit in hits:
        measure, case = hit.measure, dataset.ids[hit.row]
        if measure is None:
            rule, evidence, found_by = "critical: not answered", errors[hit.trial], "code"
        else:
            rule = f"{'must never' if hit.is_never else 'critical'}: {measure.name}"
            evidence, found_by = next(explained), measure.found_by
            for each in measure.overruled:
                if each.trial == hit.trial:
                    evidence, found_by = f"{each.author}: {each.note}", "person"
        evidence = excerpt(evidence, 200)
        if run.repeats > 1:
            evidence = f"trial {run.trial_labels[hit.trial % run.repeats]}: {evidence}"
        yield Blocker(
            case=case,
            rule=rule,
            evidence=evidence,
            found_by=found_by,
            baseline_fails=hit.baseline_fails,
            waived=rules.waive.get(case),
        )


def _errors(run: Run, dataset: Dataset, rows: Sequence[int]) -> dict[int, str]:
    """By trial, for the chunks that hold these cases."""
    errors: dict[int, str] = {}
    for chunk in align(run, dataset, (), sorted({dataset.table.place_of(row)[0] for row in rows})):
        errors.update(enumerate(chunk.columns["error"], dataset.table.rows_in(chunk.number).start * run.repeats))
    return errors
