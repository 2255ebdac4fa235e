"""Where a project has no scorers, a run that was made from Python is held to those that it was given there.

The process that gave them applies them again. Any other applies the pure ones, and has the others' recorded values.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.project.config import Config
from evalstore.project.suite import Suite
from evalstore.runs.notes import Evaluation, add_note, notes_on
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.cache import ScoreCache
from evalstore.scorers.checks import Finding
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.engine import finding_of, score_case, score_runs
from evalstore.scorers.measures import Measure, Scores
from evalstore.scorers.protocol import Derived, Scorer
from evalstore.scorers.registry import pure_scorer_of
from evalstore.scorers.selection import applicable_scorers
from evalstore.systems.calls import TrialResult
from evalstore.text import some
from evalstore.values import Row
from evalstore_objects import DamagedObject, Hash, canonical, hash_of

_KIND = "evaluation"
# What this process gave, by the run and the time of its note.
_given_here: dict[tuple[Hash, str], tuple[Path, Config]] = {}


def note_evaluation(context: ScorerContext, config: Config, run: Run, scores: Scores) -> None:
    """A pure scorer's values can be had again, so only its definition is kept."""
    own = [measure for measure in scores.measures if not measure.is_imported]
    kept = [Measure(each.name, each.scorer, each.scale, []) if _scorer_of(each) else each for each in own]
    code = {name: _code_of(context, name, each) for name, each in config.scorers.items() if each.mode == "live"}
    note = Evaluation(run.hash, now(), scores.dataset, msgspec.to_builtins(kept), code)
    add_note(context.store, run, _KIND, note)
    _given_here[run.hash, note.time] = context.root, config


def _scorer_of(measure: Measure) -> Scorer | None:
    """One that needs nothing but the run and its cases."""
    scorer = pure_scorer_of(measure)
    return None if isinstance(scorer, Derived) else scorer


def _code_of(context: ScorerContext, name: str, scorer: Scorer) -> Hash:
    """In a notebook, a function is edited and keeps its name."""
    from evalstore.systems.watching.captured import Captured  # Slow to import.

    function = context.function(scorer.python, f"the scorer {name}") if hasattr(scorer, "python") else scorer
    return hash_of("scorer", canonical.encode(Captured([function], context.redactor).values))


class _Noted(NamedTuple):
    note: Evaluation
    measures: dict[str, Measure]

    def has_scorer_of(self, other: "_Noted", name: str) -> bool:
        own, code = self.measures.get(name), self.note.code.get(name)
        return own is not None and (own.scorer, code) == (other.measures[name].scorer, other.note.code.get(name))

    def is_like(self, other: "_Noted") -> bool:
        """Whether both are of the same scorers on the same cases."""
        if (self.note.dataset, self.measures.keys()) != (other.note.dataset, other.measures.keys()):
            return False
        return all(self.has_scorer_of(other, name) for name in self.measures)

    def values_for(self, wanted: "_Noted", name: str, dataset: Dataset) -> Measure | None:
        """Only those that the same scorer gave on the same cases."""
        return self.measures[name] if self.has_scorer_of(wanted, name) and self.note.dataset == dataset.hash else None


class EvaluatedSuite(Suite):
    """Of several runs, the last that was given scorers decides."""

    def _noted(self, *runs: Run) -> _Noted | None:
        for run in reversed(runs):
            if notes := list(notes_on(self._store, run, _KIND, Evaluation)):
                name, note = max(notes, key=lambda each: each[1].time)
                try:
                    return _Noted(note, {each.name: each for each in msgspec.convert(note.measures, list[Measure])})
                except msgspec.ValidationError as error:
                    raise DamagedObject(name, f"its measures cannot be read: {error}") from None
        return None

    def _given(self, noted: _Noted, dataset: Dataset) -> tuple[ScorerContext, Mapping[str, Scorer]]:
        pure = {name: scorer for name, each in noted.measures.items() if (scorer := _scorer_of(each))}
        elsewhere = self._root, replace(self._config, declared_scorers=pure)
        root, config = _given_here.get((noted.note.run, noted.note.time), elsewhere)
        context = ScorerContext(root, self._store, config.systems, config.key_variables, lambda: dataset.columns)
        return context, config.scorers

    def scores_of(self, runs: Sequence[Run], dataset: Dataset, selected: list[bool], cache: ScoreCache) -> list[Scores]:
        if not (noted := self._noted(*runs)):
            return super().scores_of(runs, dataset, selected, cache)
        context, scorers = self._given(noted, dataset)
        with context:
            pairs = [(run, applicable_scorers(run, dataset, scorers)) for run in runs]
            found = score_runs(context, cache, pairs, dataset, selected)
        for place, run in enumerate(runs):
            recorded = self._recorded(noted, run, dataset, scorers)
            unknown = [None] * len(found[place].states)
            measures = {each.name: each for each in found[place].measures}
            for name, own in recorded.items():
                like = noted.measures[name]
                measures[name] = own or Measure(name, like.scorer, like.scale, list(unknown), found_by=like.found_by)
            in_order = {name: measures[name] for name in noted.measures if name in measures} | measures
            found[place] = replace(found[place], measures=list(in_order.values()))
        return found

    def _recorded(
        self, noted: _Noted, run: Run, dataset: Dataset, applied: Mapping[str, Scorer]
    ) -> dict[str, Measure | None]:
        """The run's measure for each scorer that cannot be applied here, if it has one."""
        names = [name for name, each in noted.measures.items() if name not in applied]
        own = self._noted(run) if names else None
        found = {name: own.values_for(noted, name, dataset) if own else None for name in names}
        trials = len(dataset) * run.repeats
        return {name: each if each and len(each.values) == trials else None for name, each in found.items()}

    def findings(self, run: Run, case: Row, trials: Sequence[TrialResult]) -> list[dict[str, Finding]]:
        if not (noted := self._noted(run)):
            return super().findings(run, case, trials)
        dataset = self._cases.for_run(run)
        context, scorers = self._given(noted, dataset)
        with context:
            found = score_case(context, run, applicable_scorers(run, dataset, scorers), case, trials)
        for name, measure in self._recorded(noted, run, dataset, scorers).items():
            if measure and case["id"] in dataset.ids:
                for trial, own in enumerate(found, dataset.ids.index(case["id"]) * run.repeats):
                    if measure.values[trial] is not None:
                        own[name] = finding_of(measure, trial, "as it was scored in Python")
        return found

    def notices(self, runs: Sequence[Run]) -> list[str]:
        if not (noted := self._noted(*runs)):
            return []
        dataset = self._cases.for_run(runs[-1])
        _, scorers = self._given(noted, dataset)
        notices = []
        for run in runs:
            if lacking := [name for name, own in self._recorded(noted, run, dataset, scorers).items() if not own]:
                notices.append(
                    f"{some(lacking)} can be scored only in Python, and {run.id} was not scored there by the same code "
                    "on the same cases: compare them with evalstore.diff, or add the scorer to evalstore.toml"
                )
            if own := self._noted(run):
                shared = (name for name in scorers if name in own.measures and name in noted.measures)
                if edited := [name for name in shared if not own.has_scorer_of(noted, name)]:
                    notices.append(
                        f"{some(edited)} has changed since {run.id} was scored, so its figure here may differ: "
                        "both runs are scored as the candidate was"
                    )
        return notices
