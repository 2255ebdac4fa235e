"""The engine: applies scorers to a whole run or to one case. It knows their three modes, and none of their types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.process.forks import in_parallel
from evalstore.runs.record import Run
from evalstore.scorers.alignment import align
from evalstore.scorers.batches import ANSWER_COLUMNS, TrialBatch, batch_of, batch_of_case, selected_batches
from evalstore.scorers.cache import ScoreCache
from evalstore.scorers.checks import Finding
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.imported import ImportedScores, beside
from evalstore.scorers.labels import with_overruling, with_overrulings
from evalstore.scorers.live import LiveChecker
from evalstore.scorers.measures import EXEMPT, IMPORTED_SUFFIX, Measure, Scores, scope_unless_whole
from evalstore.scorers.protocol import AS_REPORTED, SCORERS_VERSION, Checker, Derived, Mode, Scorer
from evalstore.scorers.selection import case_fields, has_case_rules, output_scorers
from evalstore.systems.calls import TrialResult
from evalstore.text import suggestion
from evalstore.values import Row
from evalstore_objects import InputError


def score_runs(
    context: ScorerContext,
    cache: ScoreCache,
    runs: Sequence[tuple[Run, Mapping[str, Scorer]]],
    dataset: Dataset,
    selected: list[bool],
) -> list[Scores]:
    """Each run under its scorers. Pure ones score every case, since that is cached, and the others the `selected`."""
    jobs = [(run, dataset, in_mode(scorers, "pure")) for run, scorers in runs]
    pure = {place: scores for place, job in enumerate(jobs) if (scores := cache.pure_scores(*job))}
    lacking = [place for place in range(len(jobs)) if place not in pure]
    trials = sum(len(runs[place][0].outputs) for place in lacking)
    works = [partial(pure_scores, context, *jobs[place]) for place in lacking]
    for place, scores in zip(lacking, in_parallel(works, trials), strict=True):
        cache.keep_pure_scores(*jobs[place], scores)
        pure[place] = scores
    return [
        _with_other_scorers(pure[place], context, cache, run, dataset, scorers, selected)
        for place, (run, scorers) in enumerate(runs)
    ]


def in_mode(scorers: Mapping[str, Scorer], mode: Mode) -> dict[str, Scorer]:
    return {name: scorer for name, scorer in output_scorers(scorers).items() if scorer.mode == mode}


def _with_other_scorers(
    scores: Scores,
    context: ScorerContext,
    cache: ScoreCache,
    run: Run,
    dataset: Dataset,
    scorers: Mapping[str, Scorer],
    selected: list[bool],
) -> Scores:
    def batches_with(cases: set[str]) -> Iterator[TrialBatch]:
        return selected_batches(run, dataset, ANSWER_COLUMNS, [case in cases for case in dataset.ids])

    own = {measure.name: measure for measure in scores.measures if measure.scorer is not None}
    imported = {measure.name: measure for measure in scores.measures if measure.scorer is None}
    if live := _checkers(context, run, dataset, in_mode(scorers, "live")):
        own |= _score_selected(live, run, dataset, selected)
    for name, scorer in in_mode(scorers, "recorded").items():
        own[name] = recorded_measure(context, cache, run, dataset, name, scorer, selected)
    for name, measure in own.items():
        if measure.scope and not measure.scope.strip(EXEMPT) and not (run.has_own_cases or has_case_rules(dataset)):
            raise InputError(f"the scorer {name} applies to no case", "check its `when`, or its rules")
        own[name] = with_overrulings(context.store, run, scorers[name], measure, batches_with)
    return replace(scores, measures=_assemble(run, scorers, own, imported, run.repeats))


def pure_scores(context: ScorerContext, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> Scores:
    """Under these pure scorers, with the scores that came with the run."""
    checkers, imported = _checkers(context, run, dataset, scorers), ImportedScores(run)
    columns = {column for scorer in scorers.values() for column in scorer.run_columns}
    if "scores" in run.outputs:
        columns.add("scores")
    fields, states = case_fields(dataset, scorers.values()), []

    def batches() -> Iterator[TrialBatch]:
        for chunk in align(run, dataset, columns, bits=run.outputs.bits):
            batch = batch_of(run, dataset, chunk, fields)
            states.append(chunk.states)
            imported.add(batch)
            yield batch

    measures = [checkers[name].with_totals(measure) for name, measure in _apply(checkers, batches()).items()]
    measures += imported.measures()
    return Scores(run.hash, dataset.hash, SCORERS_VERSION, run.repeats, "".join(states), measures)


def recorded_measure(
    context: ScorerContext,
    cache: ScoreCache,
    run: Run,
    dataset: Dataset,
    name: str,
    scorer: Scorer,
    selected: list[bool],
) -> Measure:
    checkers = _checkers(context, run, dataset, {name: scorer})
    return cache.recorded_measure(
        run, dataset, checkers[name], selected, lambda: _score_selected(checkers, run, dataset, selected)[name]
    )


def score_case(
    context: ScorerContext, run: Run, scorers: Mapping[str, Scorer], case: Row, trials: Sequence[TrialResult]
) -> list[dict[str, Finding]]:
    """For each trial, what each measure that applies found in it. A trial with no answer has no findings."""
    batch, imported = batch_of_case(run, case, trials), ImportedScores(run)
    if not any(batch.wanted):
        return [{} for _ in trials]
    imported.add(batch)
    own, evidence = {}, {}
    for name, scorer in output_scorers(scorers).items():
        answers = scorer.answers_in(batch)
        if answers.scope == [False]:
            own[name] = Measure(name, scorer.definition(), scorer.scale, [None] * len(trials), EXEMPT)
            continue
        checker = scorer.checker(name, context, run)
        measure = _apply({name: checker}, [batch])[name]
        own[name] = with_overrulings(context.store, run, scorer, measure, lambda cases: [batch])
        evidence[name] = dict(zip(answers.trials, checker.explain(answers), strict=True))
    given = {measure.name: measure for measure in imported.measures()}
    measures = {measure.name: measure for measure in _assemble(run, scorers, own, given, len(trials))}

    def finding(measure: Measure, trial: int) -> Finding:
        scorer = scorers.get(measure.name)
        explanations = trials[trial].explanations or {}
        if measure.is_imported and (explanation := explanations.get(measure.name.removesuffix(IMPORTED_SUFFIX))):
            return finding_of(measure, trial, explanation)
        if isinstance(scorer, Derived):
            return finding_of(measure, trial, scorer.explain(measures, trial))
        return finding_of(measure, trial, evidence[measure.name][trial] if measure.name in evidence else AS_REPORTED)

    return [
        {name: finding(measure, at) for name, measure in measures.items() if _has_finding(measure, trial)}
        for at, trial in enumerate(trials)
    ]


def _has_finding(measure: Measure, trial: TrialResult) -> bool:
    if trial.error is not None or not measure.among([0]):
        return False
    return not measure.is_imported or not {measure.name, measure.name.removesuffix(IMPORTED_SUFFIX)}.isdisjoint(
        trial.scores or ()
    )


def finding_of(measure: Measure, trial: int, evidence: str) -> Finding:
    value, scale = measure.values[trial], measure.scale
    evidence = with_overruling(evidence, measure, trial)
    is_pass_or_fail = (scale.low, scale.high) == (0, 1) and value in (0, 1) and not measure.is_imported
    return Finding(value, evidence, value == scale.best if is_pass_or_fail else None, trial in measure.awaited)


def _checkers(context: ScorerContext, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> dict[str, Checker]:
    for name, scorer in scorers.items():
        scorer.validate(name, dataset)
    return {name: scorer.checker(name, context, run) for name, scorer in scorers.items()}


def _score_selected(
    checkers: Mapping[str, Checker], run: Run, dataset: Dataset, selected: list[bool]
) -> dict[str, Measure]:
    columns = {column for checker in checkers.values() for column in checker.scorer.run_columns}
    columns.update(*(checker.trial_fields for checker in checkers.values() if isinstance(checker, LiveChecker)))
    chunks = align(run, dataset, columns, bits=run.outputs.bits)
    batches = (batch_of(run, dataset, chunk, dataset.columns, selected) for chunk in chunks)
    return {name: checkers[name].with_totals(measure) for name, measure in _apply(checkers, batches).items()}


def _apply(checkers: Mapping[str, Checker], batches: Iterable[TrialBatch]) -> dict[str, Measure]:
    """All checkers share one pass over the batches."""
    scopes: dict[str, list[str]] = {name: [] for name in checkers}
    for batch in batches:
        for name, checker in checkers.items():
            answers = checker.scorer.answers_in(batch)
            checker.add(answers)
            scopes[name].append(checker.scope_letters(answers))
    return {name: replace(each.finish(), scope=scope_unless_whole(scopes[name])) for name, each in checkers.items()}


def _assemble(
    run: Run, scorers: Mapping[str, Scorer], own: Mapping[str, Measure], imported: Mapping[str, Measure], repeats: int
) -> list[Measure]:
    """In the scorers' order, with those that are derived; then the imported ones that no scorer has taken."""
    measures = dict(own)
    derived = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Derived)}
    # Those that are made of other measures come last, in their own order.
    for name, scorer in sorted(derived.items(), key=lambda item: bool(item[1].parts)):
        known = [*measures, *imported]
        absent = next((part for part in scorer.parts if part not in known), None)
        if absent is not None and (absent not in scorers or (absent in derived and derived[absent].parts)):
            hint = suggestion(absent, known, "measures")
            raise InputError(f"the scorer {name}: there is no measure {absent!r} before it", hint)
        if measure := scorer.derive(name, measures, imported, repeats):
            measures[name] = measure
    assembled = [measures[name] for name in scorers if name in measures]
    for name, measure in imported.items():
        if name not in scorers:
            assembled.append(measure)
        elif not (name in measures and measures[name].is_imported):
            assembled.append(beside(measure, measures.get(name), run))
    return assembled
