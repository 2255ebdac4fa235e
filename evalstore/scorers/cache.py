"""Keeps a run's scores, so that they are worked out once."""

import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.measures import Measure, Scores
from evalstore.scorers.protocol import SCORERS_VERSION, Checker, Scorer
from evalstore.store.store import Store
from evalstore_objects import DamagedObject, Hash, hash_of
from evalstore_objects.errors import MissingObject


class ScoreCache:
    """This one keeps nothing, for work that must rest on the outputs alone."""

    def pure_scores(
        self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer], work: Callable[[], Scores]
    ) -> Scores:
        return work()

    def recorded_measure(
        self, run: Run, dataset: Dataset, checker: Checker, selected: list[bool], work: Callable[[], Measure]
    ) -> Measure:
        return work()


class StoredScoreCache(ScoreCache):
    def __init__(self, store: Store) -> None:
        self._store = store
        # The stored scores that results have been read from, which a gate must verify.
        self.used: set[Hash] = set()

    def pure_scores(
        self, run: Run, dataset: Dataset, scorers: Mapping[str, Scorer], work: Callable[[], Scores]
    ) -> Scores:
        store = self._store
        definitions = {name: scorer.definition() for name, scorer in scorers.items()}
        # Patterns and letter case follow the interpreter's Unicode tables.
        key = store.scores.key(run.hash, dataset.hash, definitions, SCORERS_VERSION, unicodedata.unidata_version)
        if name := store.scores.get(key):
            with suppress(MissingObject):
                scores = store.objects.load(name, "scores", Scores)
                found = {measure.name: measure.scorer for measure in scores.measures if measure.scorer is not None}
                if (scores.run, scores.dataset, found) != (run.hash, dataset.hash, definitions):
                    raise DamagedObject(name, f"these scores are stored for {run.id}, but are not its scores")
                self.used.add(name)
                return scores
        scores = work()
        with store.objects.writing() as writer:
            name = writer.save("scores", scores)
            writer.flush()
            store.scores.set(key, name)
            store.mark_sound(name)
        return scores

    def recorded_measure(
        self, run: Run, dataset: Dataset, checker: Checker, selected: list[bool], work: Callable[[], Measure]
    ) -> Measure:
        def inputs() -> list[Any]:
            logs = map(self._store.notes.log, self._store.notes.keys())
            notes = [entry.target for log in logs for entry in log if entry.reason != "look"]
            measure = checker.measure
            return ["recorded", run.hash, measure.name, measure.scorer, hash_of("flags", bytes(selected)), notes]

        return dataset.remembered(inputs, Measure, work, run.repeats * checker.work_per_trial)
