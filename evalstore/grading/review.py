"""A person's review: the answers that are open, in a random order that hides their runs, and the labels given."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from evalstore.cases.fields import HOLDOUT
from evalstore.judging.rubric import rubric_source
from evalstore.results.holdout import note_look
from evalstore.runs.notes import Label, Labels, add_note
from evalstore.runs.provenance import git, now
from evalstore.runs.record import Run
from evalstore.scorers import All, Human, Judge, Reported
from evalstore.scorers.base import Scorer
from evalstore.scorers.graded import Graded, grades_of, grades_text, read_grade
from evalstore.scoring.answers import Answer, answers_for
from evalstore.scoring.labels import draw_rank, labels_for, topic_of
from evalstore.scoring.scores import scorers_for
from evalstore.text import as_text, quoted, some, suggestion, tidy
from evalstore.workspace import Workspace
from evalstore_objects import InputError, hash_of


class Item(Struct, frozen=True):
    """Nothing in it tells which run wrote the output. `context` has the case's field of that name."""

    key: str
    case: str
    input: Any
    expected: Any
    context: Any
    output: Any


class _Entry(NamedTuple):
    answer: Answer
    runs: list[Run]
    is_drawn: bool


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
            raise InputError("a sample is drawn at random, so it cannot be of picked cases")
        self._entries: dict[str, _Entry] = {}
        picked = set(map(tidy, ids))
        for run in runs:
            self._add(run, split or ("all" if picked else None), picked)
        cases = sorted({entry.answer.case["id"] for entry in self._entries.values()}, key=draw_rank)
        if absent := picked.difference(cases):
            raise InputError(f"{self.measure} has no answer to grade for {some(sorted(absent))}")
        ranks = {case: rank for rank, case in enumerate(cases[:sample])}
        labels = labels_for(space.store, runs[-1], self.measure, self._scorer, author)
        order = sorted(
            (ranks[case], key) for key, entry in self._entries.items() if (case := entry.answer.case["id"]) in ranks
        )
        self.total = len(order)
        # A picked label is no part of a judge's sample, so that answer is asked about again when it is drawn.
        closed = {key for key, given in labels.items() if given.label.drawn or isinstance(self._scorer, Human)}
        self.items = [
            _item(key, answer)
            for _, key in order
            if (answer := self._entries[key].answer).label_key not in closed or picked
        ]

    def _add(self, run: Run, split: str | None, picked: set[str]) -> None:
        dataset = run.cases_in(self._space)
        selected = dataset.flags(dataset.splits_for(split))
        if picked:
            selected = [flag and case in picked for flag, case in zip(selected, dataset.ids, strict=True)]
        has_holdout = False
        for answer in answers_for(self._scorer, run, dataset, selected):
            key = self._key(answer, is_drawn=not picked)
            self._entries.setdefault(key, _Entry(answer, [], not picked)).runs.append(run)
            has_holdout |= answer.case.get("split") == HOLDOUT
        if has_holdout:
            note_look(self._space.store, run, dataset, once=True)

    def _key(self, answer: Answer, *, is_drawn: bool) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return "k" + hash_of("item", f"{answer.label_key} {self.measure} {is_drawn}".encode())[:15]

    def place_of(self, key: str) -> int | None:
        return next((place for place, item in enumerate(self.items) if item.key == key), None)

    def picked_key(self, key: str) -> str:
        return self._key(self._entries[key].answer, is_drawn=False)

    def keys_by_case(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, entry in self._entries.items():
            found.setdefault(entry.answer.case["id"], []).append(key)
        return found

    def read(self, grade: object) -> int:
        if (found := read_grade(as_text(grade), self.grades)) is None:
            raise InputError(f"{quoted(grade)} is not {grades_text(self.grades)}")
        return found

    def label(self, item: Item, grade: object, note: str = "") -> None:
        """It is on disk when this returns. A later label for the same item takes its place."""
        self.save({item.key: (self.read(grade), note)})

    def save(self, grades: Mapping[str, tuple[int, str]], kind: str = "labels", picked: Iterable[str] = ()) -> None:
        chosen = set(picked)
        with self._space.environment() as redactor:
            for run in {run.hash: run for run in self.runs}.values():
                found = {
                    entry.answer.label_key: Label(
                        entry.answer.case["id"], grade, redactor.redact(note), entry.is_drawn and key not in chosen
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
            raise InputError("an overruling needs a note that says why")
        keys = list(self._entries)
        if trial is not None:
            if str(trial) not in run.trial_labels:
                raise InputError(f"{run.id} has no trial {trial}", f"its trials are {some(run.trial_labels)}")
            row = run.outputs.find(self.items[0].case)[run.trial_labels.index(str(trial))]
            keys = [
                key
                for key in keys
                if row.get("error") is None and self._entries[key].answer.output == row.get("output")
            ]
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


def _item(key: str, answer: Answer) -> Item:
    case = answer.case
    return Item(key, case["id"], case["input"], case.get("expected"), case.get("context"), answer.output)
