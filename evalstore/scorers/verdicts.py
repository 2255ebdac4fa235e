"""The one lookup of verdicts: judges', commands', verifiers' and people's.

A verdict is kept in a note on a run, under a key that stands for all that its grader saw. A judge's or a person's
holds for the same key in any run. Notes travel with their run and are forgotten with it, so a run gets a copy of
what it relies on: of verdicts when it is scored, and of labels before it is sent or their run is forgotten.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from msgspec.structs import replace

from evalstore.runs.notes import (
    Judgement,
    Judgements,
    Label,
    Labels,
    Note,
    Verdicts,
    add_note,
    notes_on,
    notes_on_others,
)
from evalstore.runs.record import Run
from evalstore.scorers.checks import Check
from evalstore.scorers.crashes import lacks_a_library, may_be_a_crash
from evalstore.store.store import Store
from evalstore.systems.watching.reads import Reads
from evalstore_objects import Hash, canonical, hash_of

V = TypeVar("V")
ProgramVerdict: TypeAlias = tuple[int | float | None, str]
VERDICTS_IN_A_NOTE = 20_000
_FAILED = re.compile(r"exit status [1-9]")


class OnRecord(NamedTuple, Generic[V]):
    """A verdict, with the hash of the note that holds it. It `is_borrowed` if that note is on another run."""

    verdict: V
    note: Hash
    is_borrowed: bool
    author: str = ""
    time: str = ""


class Topic(Generic[V]):
    """One grader's verdicts. A subclass says how its notes hold them, and which of several for one key stands."""

    kind: str
    shape: Any
    # Whether its verdicts on other runs count too.
    is_shared = False

    def __init__(self, key: str) -> None:
        self.key = key

    @property
    def log_key(self) -> str:
        """What a run's log of notes says they are about."""
        return self.key

    def entries(self, note: Any, name: Hash, *, is_borrowed: bool) -> Iterator[tuple[str, OnRecord[V]]]:
        return ((key, OnRecord(verdict, name, is_borrowed)) for key, verdict in note.found.items())

    def is_final(self, verdict: V) -> bool:
        """Whether no other verdict can take its place."""
        raise NotImplementedError

    def standing(self, history: list[OnRecord[V]]) -> OnRecord[V]:
        """The final verdict; without one, the last error, and the run's own before another's."""
        if self.is_final(history[-1].verdict):
            return history[-1]
        return next((each for each in reversed(history) if not each.is_borrowed), history[-1])

    def copies(self, store: Store, run: Run, found: Mapping[str, list[OnRecord[V]]]) -> Iterator[Note]:
        """The notes that the run needs, so that it borrows nothing."""
        return iter(())


def look_up(
    store: Store, run: Run, topic: Topic[V], keys: Collection[str] | None
) -> Iterator[tuple[str, list[OnRecord[V]]]]:
    """What is on record for each of these keys, or for all: the run's own, oldest first, then other runs'.

    A key is given as soon as it has a final verdict, so that a million verdicts are never in memory at once.
    """
    still_open: dict[str, list[OnRecord[V]]] = {}
    wanted, given = set(keys or ()), set[str]()
    sources = [notes_on(store, run, topic.kind, topic.shape, topic.log_key)]
    if topic.is_shared:
        sources.append(notes_on_others(store, run, topic.kind, topic.shape, topic.log_key))
    for place, notes in enumerate(sources):
        while (keys is None or wanted) and (each := next(notes, None)):
            for key, entry in topic.entries(each[1], each[0], is_borrowed=place > 0):
                if key in given if keys is None else key not in wanted:
                    continue
                if not topic.is_final(entry.verdict):
                    still_open.setdefault(key, []).append(entry)
                    continue
                if keys is None:
                    given.add(key)
                wanted.discard(key)
                yield key, [*still_open.pop(key, ()), entry]
    yield from still_open.items()


def each_verdict(
    store: Store, run: Run, topic: Topic[V], keys: Collection[str] | None
) -> Iterator[tuple[str, OnRecord[V]]]:
    """The verdict that stands for each key that has one. It writes nothing."""
    return ((key, topic.standing(history)) for key, history in look_up(store, run, topic, keys))


def find_verdicts(store: Store, run: Run, topic: Topic[V], keys: Collection[str] | None) -> dict[str, OnRecord[V]]:
    return dict(each_verdict(store, run, topic, keys))


def rely_on_verdicts(
    store: Store, run: Run, topic: Topic[V], keys: Collection[str]
) -> Iterator[tuple[str, OnRecord[V]]]:
    """`each_verdict`, while the run is given a copy of each that it would borrow."""
    borrowed: dict[str, list[OnRecord[V]]] = {}
    for key, history in look_up(store, run, topic, keys):
        if history[-1].is_borrowed:
            borrowed[key] = history
        else:
            yield key, topic.standing(history)
    if borrowed:
        copy_verdicts(store, run, topic, borrowed)
        yield from each_verdict(store, run, topic, borrowed)


def copy_verdicts(store: Store, run: Run, topic: Topic[V], found: Mapping[str, list[OnRecord[V]]]) -> None:
    """Gives the run a copy of each of these that it borrows. A store that may only be read is left as it is."""
    with suppress(PermissionError):
        for note in list(topic.copies(store, run, found)):
            add_note(store, run, topic.kind, note, topic.log_key)


class ProgramTopic(Topic[ProgramVerdict]):
    """No hash covers all that a program depends on, so its verdicts hold only for the run that they were given on."""

    kind, shape = "verdicts", Verdicts

    def entries(self, note: Verdicts, name: Hash, *, is_borrowed: bool) -> Iterator[tuple[str, OnRecord[Any]]]:
        return super().entries(note, name, is_borrowed=is_borrowed) if note.scorer == self.key else iter(())

    def is_final(self, verdict: ProgramVerdict) -> bool:
        """A failure for want of a library stands only until it is tried again."""
        value, evidence = verdict
        return value is not None and not (value == 0 and lacks_a_library(evidence))

    def add(self, store: Store, run: Run, checks: Mapping[str, Check]) -> None:
        """Notes these on the run."""
        # What a program printed is kept too, which makes each of them far larger than a judge's.
        for part in _in_parts(checks, VERDICTS_IN_A_NOTE // 10):
            found = {key: (check.value, check.evidence) for key, check in part.items()}
            add_note(store, run, self.kind, Verdicts(run.hash, self.key, found), self.log_key)


class CommandTopic(ProgramTopic):
    def is_final(self, verdict: ProgramVerdict) -> bool:
        value, evidence = verdict
        return value is not None and not (_FAILED.match(evidence) and may_be_a_crash(evidence))

    @property
    def log_key(self) -> str:
        """In store format 1, the log does not say which command a note is from."""
        return ""


class JudgeTopic(Topic[Judgement]):
    kind, shape = "judgements", Judgements
    is_shared = True

    @property
    def reads(self) -> Reads | None:
        """All else that the judge is known to read, as it is now."""
        return None

    @property
    def judge_hash(self) -> Hash:
        """Stands for the judge and all that it reads."""
        return self.key

    def holds(self, reads: Reads | None) -> bool:
        """Whether verdicts count, for which the judge read this."""
        return True

    def is_final(self, verdict: Judgement) -> bool:
        return verdict.grade is not None

    def copies(self, store: Store, run: Run, found: Mapping[str, list[OnRecord[Judgement]]]) -> Iterator[Note]:
        borrowed = {key: entry for key, history in found.items() if (entry := self.standing(history)).is_borrowed}
        for part in _in_parts(borrowed, VERDICTS_IN_A_NOTE):
            # Every note on this topic describes the same judge.
            source = store.objects.load(next(iter(part.values())).note, self.kind, Judgements)
            yield replace(source, run=run.hash, found={key: entry.verdict for key, entry in part.items()})


class LabelTopic(Topic[Label]):
    """People's labels for one measure. The newest stands."""

    kind, shape = "labels", Labels
    is_shared = True

    def __init__(self, measure: str, grades: tuple[int, int] | None) -> None:
        super().__init__(hash_of("topic", canonical.encode([measure, grades])))
        self.measure, self.grades = measure, grades

    def entries(self, note: Labels, name: Hash, *, is_borrowed: bool) -> Iterator[tuple[str, OnRecord[Label]]]:
        for key, label in note.found.items():
            yield key, OnRecord(label, name, is_borrowed, note.author, label.time or note.time)

    def is_final(self, verdict: Label) -> bool:
        return False

    def standing(self, history: list[OnRecord[Label]]) -> OnRecord[Label]:
        # An original comes before its copy, so that making the copy changes no report.
        newest = max(history, key=lambda each: (each.time, each.verdict.time is None, not each.is_borrowed, each.note))
        # A correction of a drawn label keeps its place in the sample.
        is_drawn = any(each.verdict.drawn for each in history)
        return newest._replace(verdict=replace(newest.verdict, drawn=is_drawn, time=newest.time))

    def copies(self, store: Store, run: Run, found: Mapping[str, list[OnRecord[Label]]]) -> Iterator[Note]:
        """Each person's newest label, and not only the one that stands, since `agree` compares people."""
        by_author: dict[str, dict[str, Label]] = {}
        for key, history in found.items():
            for author in {each.author for each in history if each.is_borrowed}:
                theirs = [each for each in history if each.author == author]
                label, own = self.standing(theirs).verdict, [each for each in theirs if not each.is_borrowed]
                if not own or self.standing(own).verdict != label:
                    by_author.setdefault(author, {})[key] = label
        for author, labels in sorted(by_author.items()):
            newest = max(label.time or "" for label in labels.values())
            yield Labels(run.hash, self.measure, self.grades, author, newest, labels)

    def add(self, store: Store, run: Run, author: str, time: str, labels: dict[str, Label]) -> None:
        """Notes these on the run."""
        note = Labels(run.hash, self.measure, self.grades, author, time, labels)
        add_note(store, run, self.kind, note, self.log_key)


class OverrulingTopic(LabelTopic):
    """An overruling is of one run's score. A run that is made from that one is given a copy."""

    kind = "overrulings"
    is_shared = False


def _in_parts(items: Mapping[str, V], size: int) -> Iterator[dict[str, V]]:
    remaining = iter(items.items())
    while part := dict(islice(remaining, size)):
        yield part
