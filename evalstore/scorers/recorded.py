"""What the scorers that read verdicts or labels from the record share. Nobody is asked anything here."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import compress
from typing import Generic, TypeVar

from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer, Answers
from evalstore.scorers.checks import Check
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import Checker, Scorer
from evalstore.scorers.verdicts import OnRecord, Topic, each_verdict
from evalstore.store.store import Store
from evalstore_objects import Hash

V = TypeVar("V")


class RecordedChecker(Checker, Generic[V]):
    """Gathers each answer's key, and looks all of them up at the end. A subclass has `key_of` and `check_of`."""

    def __init__(self, name: str, scorer: Scorer, store: Store, run: Run, topic: Topic[V]) -> None:
        super().__init__(name, scorer)
        self.store, self.run, self.topic = store, run, topic
        # For each trial: its key, its check, or None where it is not scored.
        self.keys: list[str | Check | None] = []
        # By key. Only those that can be asked to explain themselves keep their evidence.
        self.checks: dict[str, Check] = {}
        self._critical: list[int] = []
        self._latest: list[str | Check] = []

    def key_of(self, answer: Answer) -> str | Check:
        """The key of its verdict; or its check, where it needs no verdict."""
        raise NotImplementedError

    def check_of(self, found: OnRecord[V]) -> Check:
        raise NotImplementedError

    def awaiting(self) -> str:
        """The evidence for an answer that has no verdict."""
        return f"no verdict yet; get it with: evalstore judge {self.run.id}"

    def look_up(self, keys: set[str]) -> Iterator[tuple[str, OnRecord[V]]]:
        return each_verdict(self.store, self.run, self.topic, keys)

    def add(self, answers: Answers) -> None:
        self._latest = list(map(self.key_of, answers))
        self.keys += answers.spread(self._latest)
        if "critical" in answers.batch.cases:
            self._critical += compress(answers.trials, answers.for_each(answers.batch.cases["critical"]))

    def finish(self) -> Measure:
        notes = self._find_checks()
        for trial, key in enumerate(self.keys):
            self.measure.values.append(None if key is None else self._check(key).value)
            if isinstance(key, str) and key not in self.checks:
                self.measure.awaited.append(trial)
        for trial in self._critical:
            self.keep_evidence(trial, self._check(self.keys[trial]))
        return replace(self.measure, notes=sorted(notes.union(self.measure.notes)))

    def _find_checks(self) -> set[Hash]:
        """Gives the notes that the answers' verdicts are in."""
        keys = {key for key in self.keys if isinstance(key, str)}
        explained = {*self._latest, *(self.keys[trial] for trial in self._critical)}
        notes, bare = set(), lru_cache(None, typed=True)(partial(Check, evidence=""))
        for key, found in self.look_up(keys):
            check = self.check_of(found)
            self.checks[key] = check if key in explained else bare(check.value)
            if key in keys:
                notes.add(found.note)
        return notes

    def explain(self, answers: Answers) -> list[str]:
        return [self._check(key).evidence for key in self._latest]

    def _check(self, key: str | Check | None) -> Check:
        if isinstance(key, Check):
            return key
        return self.checks.get(key or "") or Check(None, self.awaiting())
