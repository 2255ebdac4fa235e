"""What is said of an answer beside its grades: people's tags and notes, and the class of its failure.

Like a label, it holds for the same answer to the same case in any run. None of it is a measure.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runs.notes import Labels, Note, Tagging, Tags, add_note, kind_in, notes_in
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, CHANGED, NOT_ASKED, align
from evalstore.scorers.batches import ANSWER_COLUMNS, Answer, answer_at
from evalstore.scorers.verdicts import LabelTopic, OnRecord, Topic, copy_verdicts, look_up
from evalstore.store.store import Store
from evalstore.text import naturally, printable, quoted, tidy
from evalstore_objects import Hash, InputError, canonical, hash_of
from evalstore_objects.partitions import chunk_of

_LONGEST_TAG = 60
# These mark the cases with no tag, a tag that is taken off, and a spreadsheet's formula.
_NO_START = "(-=+@"


class PersonNote(Struct, frozen=True, omit_defaults=True):
    """It has a `measure` if it came with a grade."""

    author: str
    time: str
    text: str
    measure: str | None = None


class Annotation(Struct, frozen=True, omit_defaults=True):
    """All that stands of one answer. `classed_by` is a scorer's name or a person's, and `reasoning` is a judge's."""

    tags: list[str] = []
    notes: list[PersonNote] = []
    failure_class: str | None = None
    classed_by: str | None = None
    reasoning: str | None = None

    def __bool__(self) -> bool:
        return bool(self.tags or self.notes or self.failure_class)


def tag_name(text: str, noun: str = "tag") -> str:
    """In one spelling, so that "Wrong  Unit" and "wrong unit" are counted together."""
    name = " ".join(tidy(text).lower().split())
    if not 0 < len(name) <= _LONGEST_TAG or "," in name or printable(name) != name or name[0] in _NO_START:
        raise InputError(
            f"{quoted(text)} cannot be a {noun}",
            f"use 1 to {_LONGEST_TAG} characters, with no comma, and none of {_NO_START} at the start",
        )
    return name


def tags_in(text: str) -> list[str]:
    """Those of a cell or a line, with commas between them."""
    return list(dict.fromkeys(tag_name(part) for part in text.split(",") if part.strip()))


def answer_key(answer: Answer, error: str | None) -> str:
    """An answer's is that of its labels. A trial that failed to give one is known by its error."""
    key = answer.label_key
    return key if error is None else hash_of("failed", canonical.encode([key, error]))[:32]


def answer_keys(run: Run, dataset: Dataset, cases: Collection[str]) -> dict[int, tuple[str, str]]:
    """The case and the key of each trial of these cases, by its place in a measure's values."""
    found = {}
    numbers = sorted({chunk_of(case, dataset.table.bits) for case in cases})
    for chunk in align(run, dataset, ANSWER_COLUMNS, numbers, bits=run.outputs.bits):
        first = chunk.rows.start * run.repeats
        columns = chunk.cases(("input", "expected"))
        for row in compress(range(len(chunk.ids)), map(cases.__contains__, chunk.ids)):
            case = {"id": chunk.ids[row], "input": columns["input"][row], "expected": columns["expected"][row]}
            for at in range(row * run.repeats, (row + 1) * run.repeats):
                if (state := chunk.states[at]) not in (NOT_ASKED, CHANGED):
                    error = None if state == ANSWERED else chunk.columns["error"][at]
                    answer = answer_at(chunk, at)._replace(case=case, labels_cover_steps=run.record.labels_cover_steps)
                    found[first + at] = case["id"], answer_key(answer, error)
    return found


class TagTopic(Topic[Tagging]):
    """Every change counts, so that those of two people merge."""

    kind, shape = "tags", Tags
    is_shared = True

    def __init__(self) -> None:
        super().__init__("")

    def entries(self, note: Tags, name: Hash, *, is_borrowed: bool) -> Iterator[tuple[str, OnRecord[Tagging]]]:
        for key, changes in note.found.items():
            for change in changes:
                yield key, OnRecord(change, name, is_borrowed)

    def is_final(self, verdict: Tagging) -> bool:
        return False

    def copies(self, store: Store, run: Run, found: Mapping[str, list[OnRecord[Tagging]]]) -> Iterator[Note]:
        lacking = {}
        for key, history in found.items():
            own = {each.verdict for each in history if not each.is_borrowed}
            if borrowed := _in_order({each.verdict for each in history} - own):
                lacking[key] = borrowed
        if lacking:
            yield Tags(run.hash, lacking)


def add_taggings(store: Store, run: Run, changes: Mapping[str, Tagging]) -> None:
    """Notes these on the run. Each is timed after all that it follows, even those from a clock that is ahead."""
    earlier, time = dict(look_up(store, run, TagTopic(), changes)), now()
    found = {}
    for key, change in changes.items():
        last = max((each.verdict.time for each in earlier.get(key, ())), default="")
        found[key] = [replace(change, time=time if time > last else _just_after(last))]
    if found:
        add_note(store, run, TagTopic.kind, Tags(run.hash, found))


def _just_after(time: str) -> str:
    return (datetime.fromisoformat(time) + timedelta(microseconds=1)).isoformat(timespec="microseconds")


def _in_order(changes: Iterable[Tagging]) -> list[Tagging]:
    """Oldest first, and the same in every store that has them."""
    return sorted(changes, key=lambda change: (change.time, canonical.encode(change)))


class StoredAnnotations:
    """All tags, classes and notes in a store, with the notes that came with grades."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes: dict[str, set[Tagging]] = {}
        # For each answer, each person's newest label for each measure.
        self._labels: dict[str, dict[tuple[str, str], PersonNote]] = {}
        self.cases: set[str] = set()
        for run_id in store.notes.keys():  # noqa: SIM118
            for name, reason in notes_in(store, run_id):
                if reason == TagTopic.kind:
                    self._add_tags(store.objects.load(name, TagTopic.kind, Tags))
                elif kind_in(reason) == LabelTopic.kind:
                    self._add_labels(store.objects.load(name, LabelTopic.kind, Labels))

    def _add_tags(self, note: Tags) -> None:
        for key, changes in note.found.items():
            self._changes.setdefault(key, set()).update(changes)
            self.cases.update(change.case for change in changes)

    def _add_labels(self, note: Labels) -> None:
        whose = note.author.casefold(), note.measure
        for key, label in note.found.items():
            own, time = self._labels.setdefault(key, {}), label.time or note.time
            if whose not in own or (own[whose].time, own[whose].text) < (time, label.note):
                own[whose] = PersonNote(note.author, time, label.note, note.measure)
            if label.note:
                self.cases.add(label.case)

    def of_run(self, run: Run, dataset: Dataset) -> dict[int, Annotation]:
        """For each trial that has any, by its place in a measure's values."""
        keys = answer_keys(run, dataset, self.cases)
        return {trial: found for trial, (_, key) in keys.items() if (found := self.of(key))}

    def copy_to(self, run: Run, dataset: Dataset) -> None:
        """Gives the run a copy of each change that is about one of its answers to these cases."""
        keys = {key for _, key in answer_keys(run, dataset, self.cases).values()}
        found = dict(look_up(self._store, run, TagTopic(), keys & self._changes.keys()))
        copy_verdicts(self._store, run, TagTopic(), found)

    def of(self, key: str) -> Annotation:
        """The last word on each tag stands, and each person's last note. A person's class comes before a judge's."""
        changes = _in_order(self._changes.get(key, ()))
        tags: set[str] = set()
        written = {}
        for change in changes:
            tags = tags.difference(change.removed).union(change.added)
            if change.note is not None:
                written[change.author.casefold()] = PersonNote(change.author, change.time, change.note)
        notes = [note for note in (*written.values(), *self._labels.get(key, {}).values()) if note.text]
        found = Annotation(naturally(tags), sorted(notes, key=lambda note: (note.time, note.author, note.text)))
        classed = [change for change in changes if change.failure_class is not None]
        last = next(reversed([change for change in classed if change.reasoning is None] or classed), None)
        if last is None or not last.failure_class:
            return found
        return replace(found, failure_class=last.failure_class, classed_by=last.author, reasoning=last.reasoning)

    def judged_class(self, key: str) -> str | None:
        """The last that a judge gave, even where a person has given another."""
        judged = _in_order(change for change in self._changes.get(key, ()) if change.reasoning is not None)
        return (judged[-1].failure_class or None) if judged else None
