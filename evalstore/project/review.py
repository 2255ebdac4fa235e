"""A person's review: the answers that are open, in a random order that hides their runs, and the labels given."""

import getpass
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

from msgspec import Struct

from evalstore.analysis.holdout import note_look
from evalstore.cases.fields import HOLDOUT
from evalstore.formats.spool import Spool
from evalstore.process.git import git
from evalstore.project.workspace import Workspace
from evalstore.runs.notes import Label, Labels, add_note
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.answers import Answer, answers_for
from evalstore.scorers.base import Scorer
from evalstore.scorers.derived import All, Reported
from evalstore.scorers.engine import scorers_for
from evalstore.scorers.grades import Graded, Human, Judge, grades_of, grades_text, read_grade
from evalstore.scorers.judge.rubric import rubric_source
from evalstore.scorers.labels import draw_rank, labels_for, topic_of
from evalstore.text import as_text, quoted, some, suggestion, tidy
from evalstore_objects import InputError, hash_of


class Item(Struct, frozen=True):
    """Nothing in it tells which run wrote the output. `context` has the case's field of that name."""

    key: str
    case: str
    input: Any
    expected: Any
    context: Any
    output: Any


class Items(Sequence[Item]):
    """Each is read when it is asked for."""

    def __init__(self, keys: list[str], read: Callable[[str], Item]) -> None:
        self.keys, self._read = keys, read

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> "Items": ...
    def __getitem__(self, place: int | slice) -> "Item | Items":
        return Items(self.keys[place], self._read) if isinstance(place, slice) else self._read(self.keys[place])


class _Entry(NamedTuple):
    case: str
    label_key: str
    # In the spool of texts.
    place: int
    runs: tuple[Run, ...]


def gradable_scorers(space: Workspace, run: Run) -> dict[str, Scorer]:
    every = scorers_for(run, run.cases_in(space), space.config.scorers)
    return {key: scorer for key, scorer in every.items() if not isinstance(scorer, All | Reported)}


def choose_scorer(space: Workspace, run: Run, name: str | None) -> tuple[str, Scorer]:
    """The named one, or the only one that needs a person, or the only judge, or the only one."""
    scorers = gradable_scorers(space, run)
    if name is None:
        kinds = (Human, Graded, Scorer)
        names = next(filter(None, ([key for key in scorers if isinstance(scorers[key], kind)] for kind in kinds)), [])
        if not names:
            raise InputError(
                "there is no scorer to grade for", 'add [scorers.NAME] with type = "human", a reason and a risk'
            )
        if len(names) > 1:
            raise InputError(f"there are several scorers: {some(names)}", "name one with --scorer")
        name = names[0]
    if name not in scorers:
        raise InputError(f"there is no scorer {quoted(name)} that reads outputs", suggestion(name, scorers, "scorers"))
    return name, scorers[name]


class Review:
    """With `ids`, those cases are picked. Otherwise cases are drawn: all of the split, or the first `sample`.

    Without an `author`, anyone's label closes an item; with one, only theirs does.
    """

    def __init__(
        self,
        space: Workspace,
        runs: Sequence[Run],
        scorer: str | None = None,
        *,
        split: str | None = None,
        sample: int | None = None,
        ids: Sequence[str] = (),
        author: str | None = None,
    ) -> None:
        self._space, self.runs = space, runs
        self.measure, self._scorer = choose_scorer(space, runs[-1], scorer)
        self.grades = grades_of(self._scorer)
        self.author = author or (git(space.root, "config", "user.name") or "").strip() or getpass.getuser()
        self.question = _question(space, self.measure, self._scorer)
        if ids and sample:
            raise InputError(
                "a sample is drawn at random, so it cannot be of picked cases", "give either --sample or --cases"
            )
        self._entries: dict[str, _Entry] = {}
        self._texts, self._is_drawn, self._split = Spool(), not ids, split or ("all" if ids else None)
        among = set(map(tidy, ids)) or None
        if sample:
            cases = {answer.case["id"] for run in runs for answer in self._answers(run, None)}
            among = set(heapq.nsmallest(sample, cases, key=draw_rank))
        for run in runs:
            self._add(run, among)
        if absent := (among or set()).difference(entry.case for entry in self._entries.values()):
            raise InputError(
                f"{self.measure} has no answer to grade for {some(sorted(absent))}", "check the id with `show`"
            )
        labels = labels_for(space.store, runs[-1], self.measure, self._scorer, author)
        self.total = len(self._entries)
        # A picked label is no part of a judge's sample, so that answer is asked about again when it is drawn.
        closed = {key for key, given in labels.items() if given.label.drawn or isinstance(self._scorer, Human)}
        keys = sorted(key for key, entry in self._entries.items() if ids or entry.label_key not in closed)
        keys.sort(key=lambda key: draw_rank(self._entries[key].case))
        self.items = Items(keys, self._item)

    def _answers(self, run: Run, among: set[str] | None) -> Iterator[Answer]:
        dataset = run.cases_in(self._space)
        selected = dataset.flags(dataset.splits_for(self._split))
        if among is not None:
            selected = [flag and case in among for flag, case in zip(selected, dataset.ids, strict=True)]
        return answers_for(self._scorer, run, dataset, selected)

    def _add(self, run: Run, among: set[str] | None) -> None:
        has_holdout, alone = False, (run,)
        for answer in self._answers(run, among):
            case, label_key = answer.case, answer.label_key
            if entry := self._entries.get(key := self._key(label_key, is_drawn=self._is_drawn)):
                self._entries[key] = entry if run in entry.runs else entry._replace(runs=(*entry.runs, run))
            else:
                place = self._texts.append((case["input"], case.get("expected"), case.get("context"), answer.output))
                self._entries[key] = _Entry(case["id"], label_key, place, alone)
            has_holdout |= case.get("split") == HOLDOUT
        if has_holdout:
            note_look(self._space.store, run, run.cases_in(self._space), once=True)

    def _key(self, label_key: str, *, is_drawn: bool) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return "k" + hash_of("item", f"{label_key} {self.measure} {is_drawn}".encode())[:15]

    def _item(self, key: str) -> Item:
        return Item(key, self._entries[key].case, *self._texts[self._entries[key].place])

    def picked_key(self, key: str) -> str:
        return self._key(self._entries[key].label_key, is_drawn=False)

    def keys_by_case(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, entry in self._entries.items():
            found.setdefault(entry.case, []).append(key)
        return found

    def read(self, grade: object) -> int:
        if (found := read_grade(as_text(grade), self.grades)) is None:
            raise InputError(f"{quoted(grade)} is not {grades_text(self.grades)}", "give a grade on that scale")
        return found

    def label(self, item: Item, grade: object, note: str = "") -> None:
        """It is on disk when this returns. A later label for the same item takes its place."""
        self.save({item.key: (self.read(grade), note)})

    def save(self, grades: Mapping[str, tuple[int, str]], kind: str = "labels", picked: Iterable[str] = ()) -> None:
        chosen = set(picked)
        with self._space.environment() as redactor:
            for run in {run.hash: run for run in self.runs}.values():
                found = {
                    entry.label_key: Label(
                        entry.case, grade, redactor.redact(note), self._is_drawn and key not in chosen
                    )
                    for key, (grade, note) in grades.items()
                    if run in (entry := self._entries[key]).runs
                }
                if found:
                    labels = Labels(run.hash, self.measure, self.grades, self.author, now(), found)
                    add_note(self._space.store, run, kind, labels, topic_of(self.measure, self._scorer))

    def overrule(self, grade: object, note: str, trial: str | int | None) -> None:
        """Of one run and one picked case: every trial, or the one with this label."""
        [run] = self.runs
        if not note.strip():
            raise InputError("an overruling needs a note that says why", "add -m and the reason")
        keys = list(self._entries)
        if trial is not None:
            if str(trial) not in run.trial_labels:
                raise InputError(f"{run.id} has no trial {trial}", f"its trials are {some(run.trial_labels)}")
            row = run.outputs.find(self.items[0].case)[run.trial_labels.index(str(trial))]
            keys = [key for key in keys if row.get("error") is None and self._item(key).output == row.get("output")]
        if len(keys) != 1:
            raise InputError(f"the case has {len(keys)} different answers", "name one that was given with --trial")
        self.save({keys[0]: (self.read(grade), note)}, "overrulings")


def _question(space: Workspace, name: str, scorer: Scorer) -> str:
    """A person who checks a judge is told what the judge is."""
    if isinstance(scorer, Judge):
        paragraphs = (
            rubric_source(space.root, scorer.rubric).decode("utf-8-sig", "replace").replace("\r", "").split("\n\n")
        )
        return "\n".join(each.strip() for each in paragraphs if "{{" not in each and "{%" not in each) or name
    return scorer.reason if isinstance(scorer, Human) else name
