"""Where and why `decide` stopped, from the records that it left."""

from functools import cached_property

from msgspec import Struct

from evalstore.cases.fields import HOLDOUT
from evalstore.gate.stopped import DecisionRecord
from evalstore.gate.verdict import Gate
from evalstore.project.contender import PARTIAL_NOTE
from evalstore.render.decision import stopping_text
from evalstore.runs.notes import DECISION, notes_of_kind
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.verify.decisions import replayed
from evalstore_objects import Hash


class _ScoresOf(Struct):
    run: Hash


class Stop:
    """One decision. `runs` are those that it ended with, the baseline first."""

    def __init__(self, store: Store, name: Hash) -> None:
        objects = self._objects = store.objects
        self.record = record = objects.load(name, DECISION, DecisionRecord)
        runs = {each: objects.load(each, "scores", _ScoresOf).run for each in {*record.first, *record.latest}}
        self.runs = [Run(objects, runs[each]) for each in record.latest]
        self.hashes = set(runs.values())
        self.candidates = {runs[record.first[-1]], record.run}
        self.time = next(entry.time for entry in store.notes.log(self.runs[-1].id) if entry.target == name)
        self.has_holdout = HOLDOUT in record.splits

    @property
    def split(self) -> str | None:
        """As an address has it."""
        first, *others = self.record.splits
        return ("all" if self.has_holdout else None) if others or not first else first

    def is_about(self, run: Run) -> bool:
        """A whole run is the baseline of many decisions, and none of them stopped it."""
        if run.hash in self.hashes:
            return run.hash in self.candidates or run.record.partial
        # The record does not name the runs that only tried whether a system's answers vary.
        return run.record.note == PARTIAL_NOTE and any(
            own.settings.system == run.settings.system
            and (own.settings.started or "") <= (run.settings.started or "") <= self.time
            for own in self.runs
        )

    @cached_property
    def explanation(self) -> tuple[str, Gate | None]:
        """Where it stopped, and the gate as it stood there, if this version can replay it."""
        record, outlook = self.record, replayed(self._objects, self.record)
        if outlook is None:
            return stopping_text(record.stopped, 0, 0, 1), None
        scored, gate = outlook.look.latest, outlook.gate()
        where = stopping_text(record.stopped, gate.cases, sum(scored.dataset.flags(scored.splits)), outlook.look.rounds)
        if record.stopped == "limit":
            where += " (" + ("--max-repeats" if outlook.is_last_round else "--max-cost") + ")"
        return where, gate


def stops_in(store: Store) -> list[Stop]:
    """Newest first."""
    stops = (Stop(store, name) for name in notes_of_kind(store, DECISION))
    return sorted(stops, key=lambda stop: stop.time, reverse=True)
