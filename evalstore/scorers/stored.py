"""What can be had again from stored scores and their run, with built-in code alone."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.alignment import align
from evalstore.scorers.batches import batch_of
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.engine import pure_scores
from evalstore.scorers.imported import beside
from evalstore.scorers.measures import IMPORTED_SUFFIX, Measure, Scores
from evalstore.scorers.protocol import Derived
from evalstore.scorers.registry import pure_scorer_of
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.scorers.selection import case_fields, output_scorers
from evalstore.store.store import Store


def rescored(store: Store, stored: Scores) -> Scores:
    """The same scores, worked out from the run's outputs. A measure that is not pure is left out."""
    run, dataset = Run(store.objects, stored.run), Dataset(store.objects, stored.dataset)
    scorers = {each.name: scorer for each in stored.measures if (scorer := pure_scorer_of(each))}
    with ScorerContext(store.root, store, {}) as context:
        fresh = pure_scores(context, run, dataset, output_scorers(scorers))
    own = {measure.name: measure for measure in fresh.measures if measure.scorer}
    imported = {measure.name: measure for measure in fresh.measures if not measure.scorer}
    # In version 1, a `reported` scorer did not take its direction from the log.
    undirected = {
        name: replace(each, scale=replace(each.scale, lower_is_better=False)) for name, each in imported.items()
    }
    as_stored = {measure.name: measure for measure in stored.measures}
    measures = []
    for measure in stored.measures:
        name, scorer = measure.name, scorers.get(measure.name)
        if measure.scorer is None:
            again = imported.get(name) or imported.get(name.removesuffix(IMPORTED_SUFFIX))
            # In version 1, it did not take its direction from the scorer of the same name.
            if again and again.name != name and stored.version > 1:
                again = beside(again, as_stored.get(again.name), run)
        elif isinstance(scorer, Derived):
            again = scorer.derive(name, as_stored, undirected if stored.version == 1 else imported, run.repeats)
            # In 0.1.0, a derived measure did not say which of its trials await a verdict.
            again = replace(again, awaited=[]) if again and not measure.awaited else again
        elif scorer:
            again = own[name]
        else:
            continue
        again = replace(again or Measure(name, measure.scorer, measure.scale, []), name=name)
        measures.append(again.with_overrulings(measure.overruled) if again.values and measure.overruled else again)
    return replace(fresh, measures=measures)


class Failure(NamedTuple):
    """A trial's place in a measure that failed it. It may have broken a must-never rule."""

    measure: Measure
    trial: int
    broke_rule: bool


def explain_failures(run: Run, dataset: Dataset, failures: Sequence[Failure]) -> list[str]:
    """The evidence for each. A pure scorer works it out now, and any other stored it with the measure."""
    evidence = [each.measure.evidence.get(str(each.trial)) or _scored(each) for each in failures]
    measures = {each.measure.name: each.measure for each in failures}
    pure = {name: pure_scorer_of(measure) for name, measure in measures.items()}
    scorers = {name: scorer for name, scorer in pure.items() if isinstance(scorer, RuleScorer)}
    by_chunk: dict[int, list[int]] = {}
    for place, each in enumerate(failures):
        if each.measure.name in scorers:
            by_chunk.setdefault(dataset.table.place_of(each.trial // run.repeats)[0], []).append(place)
    columns = {column for scorer in scorers.values() for column in scorer.run_columns}
    for chunk in align(run, dataset, columns, sorted(by_chunk)):
        batch = batch_of(run, dataset, chunk, case_fields(dataset, scorers.values()))
        seen = {name: (scorer.outputs_in(batch), scorer.labels(batch.cases)) for name, scorer in scorers.items()}
        for place in by_chunk[chunk.number]:
            measure, trial, broke_rule = failures[place]
            scorer, (outputs, labels), at = scorers[measure.name], seen[measure.name], trial - batch.first_trial
            output, label = outputs[at], labels[at // run.repeats]
            check, is_overruled = scorer.check(output, label), any(each.trial == trial for each in measure.overruled)
            if check.value == measure.scale.best and not is_overruled:
                evidence[place] = f"{_scored(failures[place])} under an earlier version of the scorers"
            else:
                evidence[place] = scorer.blocking_evidence(output, label) if broke_rule else check.evidence
    return evidence


def _scored(failure: Failure) -> str:
    value = failure.measure.values[failure.trial]
    return "it broke a rule before it failed" if value is None else f"it scored {value:g}"
