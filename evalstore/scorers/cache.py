"""Keeps a run's scores, so that they are worked out once."""

import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.measures import Measure, Scores
from evalstore.scorers.protocol import SCORERS_VERSION, Checker, Scorer
from evalstore.store.cache import Cache
from evalstore.store.store import Store
from evalstore_objects import DamagedObject, Hash, hash_of
from evalstore_objects.errors import MissingObject


class ScoreCache:
    """This one keeps nothing, for work that must rest on the outputs alone."""

    def pure_scores(self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> Scores | None:
        return None

    def keep_pure_scores(self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer], scores: Scores) -> None:
        pass

    def recorded_measure(
        self, run: Run, dataset: Dataset, checker: Checker, selected: list[bool], work: Callable[[], Measure]
    ) -> Measure:
        return work()


class ScoresAhead(ScoreCache):
    """Keeps nothing either. It gives the scores that this command has begun to work out, on each run's own cases."""

    def __init__(self, begun: dict[Hash, Callable[[], Scores | None]]) -> None:
        """`begun` has the function that waits for each run's."""
        self._begun = begun

    def pure_scores(self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> Scores | None:
        if dataset.hash != run.record.dataset or run.hash not in self._begun:
            return None
        scores = self._begun.pop(run.hash)()
        return scores if scores and _are_of(scores, run, dataset, scorers) else None


class StoredScoreCache(ScoreCache):
    def __init__(self, store: Store) -> None:
        self._store = store
        # The stored scores that results have been read from, which a gate must verify.
        self.used: set[Hash] = set()

    def pure_scores(self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> Scores | None:
        if name := self._store.scores.get(_key(run, dataset, scorers)):
            with suppress(MissingObject):
                scores = self._store.objects.load(name, "scores", Scores)
                if not _are_of(scores, run, dataset, scorers):
                    raise DamagedObject(name, f"these scores are stored for {run.id}, but are not its scores")
                self.used.add(name)
                return scores
        return None

    def keep_pure_scores(self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer], scores: Scores) -> None:
        with self._store.objects.writing() as writer:
            name = writer.save("scores", scores)
            writer.flush()
            self._store.scores.set(_key(run, dataset, scorers), name)
            self._store.mark_sound(name)

    def recorded_measure(
        self, run: Run, dataset: Dataset, checker: Checker, selected: list[bool], work: Callable[[], Measure]
    ) -> Measure:
        def inputs() -> list[Any]:
            logs = map(self._store.notes.log, self._store.notes.keys())
            notes = [entry.target for log in logs for entry in log if entry.reason != "look"]
            measure = checker.measure
            return ["recorded", run.hash, measure.name, measure.scorer, hash_of("flags", bytes(selected)), notes]

        return dataset.remembered(inputs, Measure, work, run.repeats * checker.work_per_trial)


def _are_of(scores: Scores, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> bool:
    found = {measure.name: measure.scorer for measure in scores.measures if measure.scorer is not None}
    return (scores.run, scores.dataset, found) == (run.hash, dataset.hash, _definitions(scorers))


def _definitions(scorers: Mapping[str, Scorer]) -> dict[str, Any]:
    return {name: scorer.definition() for name, scorer in scorers.items()}


def _key(run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> str:
    # Patterns and letter case follow the interpreter's Unicode tables.
    return Cache.key(run.hash, dataset.hash, _definitions(scorers), SCORERS_VERSION, unicodedata.unidata_version)
