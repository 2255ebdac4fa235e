"""What the scorers that read verdicts or labels from the record share. Nobody is asked anything here."""

from typing import Generic, TypeVar

from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer, Answers
from evalstore.scorers.checks import Check
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import Checker, Scorer
from evalstore.scorers.verdicts import OnRecord, Topic, find_verdicts
from evalstore.store.store import Store

V = TypeVar("V")


class RecordedChecker(Checker, Generic[V]):
    """Gathers each answer's key, and looks all of them up at the end. A subclass has `key_of` and `check_of`."""

    def __init__(self, name: str, scorer: Scorer, store: Store, run: Run, topic: Topic[V]) -> None:
        super().__init__(name, scorer)
        self.store, self.run, self.topic = store, run, topic
        # For each answer: its trial, whether its case is critical, and its key.
        self.keyed: list[tuple[int, bool, str | Check]] = []
        self.found: dict[str, OnRecord[V]] = {}

    def key_of(self, answer: Answer) -> str | Check:
        """The key of its verdict; or its check, where it needs no verdict."""
        raise NotImplementedError

    def check_of(self, found: OnRecord[V]) -> Check:
        raise NotImplementedError

    def awaiting(self) -> str:
        """The evidence for an answer that has no verdict."""
        return f"no verdict yet; get it with: evalstore judge {self.run.id}"

    def look_up(self, keys: set[str]) -> dict[str, OnRecord[V]]:
        return find_verdicts(self.store, self.run, self.topic, keys)

    def add(self, answers: Answers) -> None:
        self.measure.values.extend([None] * len(answers.batch.wanted))
        self.keyed += ((each.trial, bool(each.case.get("critical")), self.key_of(each)) for each in answers)

    def finish(self) -> Measure:
        self.found = self.look_up({key for _, _, key in self.keyed if isinstance(key, str)})
        notes = set(self.measure.notes)
        for trial, is_critical, key in self.keyed:
            check = self._check(key)
            self.measure.values[trial] = check.value
            if isinstance(key, str) and key in self.found:
                notes.add(self.found[key].note)
            elif isinstance(key, str):
                self.measure.awaited.append(trial)
            if is_critical:
                self.keep_evidence(trial, check)
        return replace(self.measure, notes=sorted(notes))

    def explain(self, answers: Answers) -> list[str]:
        return [self._check(key).evidence for _, _, key in self.keyed[len(self.keyed) - len(answers) :]]

    def _check(self, key: str | Check) -> Check:
        if isinstance(key, Check):
            return key
        return self.check_of(self.found[key]) if key in self.found else Check(None, self.awaiting())
