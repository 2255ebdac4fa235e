"""The evidence for some trials of a scored run. A report must find all of it in the store."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import OUTPUT_COLUMNS, Run
from evalstore.scorers.alignment import align
from evalstore.scorers.batches import TrialBatch, batch_of
from evalstore.scorers.checks import Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.labels import with_overruling
from evalstore.scorers.measures import IMPORTED_SUFFIX, Measure, Scores
from evalstore.scorers.protocol import AS_REPORTED, Derived, Scorer
from evalstore.scorers.registry import pure_scorer_of
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.scorers.selection import case_fields
from evalstore.values import Row

_LONGEST_KEPT = 4000
_UNSTEADY = "the scorer gave another value when it was asked for its evidence"


class PickedTrial(NamedTuple):
    """One trial, by its place in a measure's values. `batch` holds it and its case alone."""

    place: int
    output: Any
    error: str | None
    events: list[Row] | None
    batch: TrialBatch

    def field(self, name: str) -> Any:
        """One of its case's."""
        return self.batch.cases.get(name, [None])[0]


def picked_trials(
    run: Run, dataset: Dataset, places: Iterable[int], columns: Iterable[str], fields: Collection[str]
) -> Iterator[PickedTrial]:
    """In order, with these `columns` of the run and `fields` of the cases. Only the chunks that hold them are read."""
    chunks = groupby(sorted(places), lambda place: dataset.table.place_of(place // run.repeats)[0])
    by_chunk = {number: list(own) for number, own in chunks}
    for chunk in align(run, dataset, {"output", "events", *columns}, by_chunk, bits=run.outputs.bits):
        batch = batch_of(run, dataset, chunk, {*fields, "input"})
        for place in by_chunk[chunk.number]:
            if place // run.repeats not in chunk.rows:
                continue
            at = place - batch.first_trial
            cases = {name: [values[at // run.repeats]] for name, values in batch.cases.items()}
            trials = {name: [values[at]] for name, values in batch.trials.items()}
            own = batch.with_others(cases, trials, [batch.wanted[at]])
            yield PickedTrial(place, trials["output"][0], trials["error"][0], trials["events"][0], own)


def with_evidence(
    context: ScorerContext, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer], scores: Scores, places: set[int]
) -> Scores:
    """The scores, with these trials' evidence from each scorer that only the project or its notes can explain."""
    if not places or all(scorer.mode == "pure" for scorer in scorers.values()):
        return scores
    picked = list(picked_trials(run, dataset, places, OUTPUT_COLUMNS, dataset.columns))
    batch = _joined([each.batch for each in picked])
    measures = []
    for measure in scores.measures:
        scorer, kept = scorers.get(measure.name), dict(measure.evidence)
        if scorer and scorer.mode != "pure" and not measure.is_imported:
            values = measure.own_values()
            for at, check in _checks(context, run, measure.name, scorer, batch):
                place = picked[at].place
                kept[str(place)] = (
                    _cut(check.evidence) if check.value == values[place] else kept.get(str(place), _UNSTEADY)
                )
        measures.append(replace(measure, evidence={place: text for place, text in kept.items() if text}))
    return replace(scores, measures=measures)


def _joined(batches: list[TrialBatch]) -> TrialBatch:
    first = batches[0]
    cases = {name: [each.cases[name][0] for each in batches] for name in first.cases}
    trials = {name: [each.trials[name][0] for each in batches] for name in first.trials}
    wanted = [each.wanted[0] for each in batches]
    return first.with_others(cases, trials, wanted)


def _checks(
    context: ScorerContext, run: Run, name: str, scorer: Scorer, batch: TrialBatch
) -> Iterator[tuple[int, Check]]:
    answers, checker = scorer.answers_in(batch), scorer.checker(name, context, run)
    checker.add(answers)
    values = checker.finish().values
    for at, evidence in zip(answers.trials, checker.explain(answers), strict=True):
        yield at, Check(values[at], evidence)


def _cut(text: str) -> str:
    half = _LONGEST_KEPT // 2
    return text if len(text) <= _LONGEST_KEPT else f"{text[:half]} … {text[-half:]}"


class StoredEvidence:
    """Explains one run's stored scores. It runs built-in code alone, and reads no note."""

    def __init__(self, scores: Scores) -> None:
        self._measures = {measure.name: measure for measure in scores.measures}
        self._scorers = {measure.name: pure_scorer_of(measure) for measure in scores.measures}

    @property
    def columns(self) -> Collection[str]:
        """Those that a trial must be picked with."""
        read = (column for scorer in self._scorers.values() if scorer for column in scorer.run_columns)
        return {"explanations", *read}

    def fields(self, dataset: Dataset) -> Collection[str]:
        """Those of its case that a trial must be picked with."""
        return case_fields(dataset, filter(None, self._scorers.values()))

    def of(self, name: str, trial: PickedTrial) -> str:
        measure = self._measures[name]
        evidence = "" if trial.error is not None else self._from_scorer(measure, trial)
        return with_overruling(evidence, measure, trial.place)

    def _from_scorer(self, measure: Measure, trial: PickedTrial) -> str:
        scorer = self._scorers[measure.name]
        if measure.is_imported:
            given = (trial.batch.trials["explanations"][0] or {}).get(measure.name.removesuffix(IMPORTED_SUFFIX))
            return given or AS_REPORTED
        if isinstance(scorer, Derived):
            return scorer.explain(self._measures, trial.place)
        if isinstance(scorer, RuleScorer):
            output, label = scorer.outputs_in(trial.batch)[0], scorer.labels(trial.batch.cases)[0]
            if measure.values[trial.place] is None:
                return scorer.check(output, label).evidence
            return scorer.evidence_of_value(output, label)
        return measure.evidence.get(str(trial.place), "")
