"""A person's review: the answers that are open, in a random order that hides their runs, and the labels given."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

from msgspec import Struct

from evalstore.analysis.holdout import record_first_look
from evalstore.cases.fields import HOLDOUT
from evalstore.formats.spool import Spool
from evalstore.project.opened import OpenProject
from evalstore.project.tagging import TagChange, author_or_user, save_tags
from evalstore.runs.notes import Label
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.scorers.grades import grades_text, read_grade
from evalstore.scorers.labels import draw_rank, labels_by
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.selection import applicable_scorers, output_scorers
from evalstore.scorers.tags import Annotation, StoredAnnotations
from evalstore.scorers.verdicts import LabelTopic, OverrulingTopic
from evalstore.text import as_names, as_text, quoted, some, suggestion, tidy
from evalstore_objects import InputError, hash_of


class ReviewItem(Struct, frozen=True):
    """Nothing in it tells which run wrote the output. `context` has the case's field of that name."""

    key: str
    case: str
    input: Any
    expected: Any
    context: Any
    output: Any


class ReviewItems(Sequence[ReviewItem]):
    """Each is read when it is asked for."""

    def __init__(self, keys: list[str], read: Callable[[str], ReviewItem]) -> None:
        self.keys, self._read = keys, read

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, place: int) -> ReviewItem: ...
    @overload
    def __getitem__(self, place: slice) -> "ReviewItems": ...
    def __getitem__(self, place: int | slice) -> "ReviewItem | ReviewItems":
        return ReviewItems(self.keys[place], self._read) if isinstance(place, slice) else self._read(self.keys[place])


class _AnswerToReview(NamedTuple):
    case: str
    label_key: str
    # In the spool of texts.
    place: int
    runs: tuple[Run, ...]


def gradable_scorers(project: OpenProject, run: Run) -> dict[str, Scorer]:
    return output_scorers(applicable_scorers(run, project.cases.for_run(run), project.config.scorers))


def choose_scorer(project: OpenProject, run: Run, name: str | None) -> tuple[str, Scorer]:
    """The named one, or the only one that needs a person, or the only judge, or the only one."""
    scorers = gradable_scorers(project, run)
    if name is None:
        by_people = [key for key, scorer in scorers.items() if scorer.found_by == "person"]
        by_judges = [key for key, scorer in scorers.items() if scorer.found_by == "judge"]
        names = by_people or by_judges or list(scorers)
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

    With `answers`, the label keys that a filter selected, only those are shown. They count as picked, since a sample
    that was chosen by its outcome says nothing of the rest.

    Without an `author`, anyone's label closes an item; with one, only theirs does.
    """

    def __init__(
        self,
        project: OpenProject,
        runs: Sequence[Run],
        scorer: str | None = None,
        *,
        split: str | None = None,
        sample: int | None = None,
        ids: Sequence[str] = (),
        author: str | None = None,
        answers: Collection[str] | None = None,
    ) -> None:
        self._project, self.runs = project, runs
        self.measure, self._scorer = choose_scorer(project, runs[-1], scorer)
        self.grades = self._scorer.grades
        self.author = author_or_user(project, author)
        self.question = self._scorer.review_question(self.measure, project.root)
        if ids and sample:
            raise InputError(
                "a sample is drawn at random, so it cannot be of picked cases", "give either --sample or --cases"
            )
        self._entries: dict[str, _AnswerToReview] = {}
        self._texts, self._is_drawn, self._split = (
            Spool(),
            not ids and answers is None,
            split or ("all" if ids else None),
        )
        self._selected = answers
        among = set(map(tidy, ids)) or None
        if sample:
            cases = {answer.case["id"] for run in runs for answer in self._answers(run, None)}
            among = set(heapq.nsmallest(sample, cases, key=draw_rank))
        for run in runs:
            self._add(run, among)
        absent = (among or set()).difference(entry.case for entry in self._entries.values())
        if absent and answers is None:
            raise InputError(
                f"{self.measure} has no answer to grade for {some(sorted(absent))}", "check the id with `show`"
            )
        self._topic = LabelTopic(self.measure, self.grades)
        label_keys = {entry.label_key for entry in self._entries.values()}
        labels = labels_by(project.store, runs[-1], self._topic, label_keys, author)
        self.total = len(self._entries)
        # A picked label is no part of a judge's sample, so that answer is asked about again when it is drawn.
        closed = {key for key, given in labels.items() if given.verdict.drawn or self._scorer.found_by == "person"}
        keys = sorted(
            key for key, entry in self._entries.items() if not self._is_drawn or entry.label_key not in closed
        )
        keys.sort(key=lambda key: draw_rank(self._entries[key].case))
        self.items = ReviewItems(keys, self._item)

    def _answers(self, run: Run, among: set[str] | None) -> Iterator[Answer]:
        dataset = self._project.cases.for_run(run)
        selected = dataset.flags(dataset.splits_for(self._split))
        if among is not None:
            selected = [flag and case in among for flag, case in zip(selected, dataset.ids, strict=True)]
        every = self._scorer.each_answer(run, dataset, selected)
        return every if self._selected is None else (each for each in every if each.label_key in self._selected)

    def _add(self, run: Run, among: set[str] | None) -> None:
        has_holdout, alone = False, (run,)
        for answer in self._answers(run, among):
            case, label_key = answer.case, answer.label_key
            if entry := self._entries.get(key := self._key(label_key, is_drawn=self._is_drawn)):
                self._entries[key] = entry if run in entry.runs else entry._replace(runs=(*entry.runs, run))
            else:
                place = self._texts.append((case["input"], case.get("expected"), case.get("context"), answer.output))
                self._entries[key] = _AnswerToReview(case["id"], label_key, place, alone)
            has_holdout |= case.get("split") == HOLDOUT
        if has_holdout:
            record_first_look(self._project.store, run, self._project.cases.for_run(run))

    def _key(self, label_key: str, *, is_drawn: bool) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return "k" + hash_of("item", f"{label_key} {self.measure} {is_drawn}".encode())[:15]

    def _item(self, key: str) -> ReviewItem:
        return ReviewItem(key, self._entries[key].case, *self._texts[self._entries[key].place])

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

    def label(self, item: ReviewItem, grade: object, note: str = "") -> None:
        """It is on disk when this returns. A later label for the same item takes its place."""
        self.save({item.key: (self.read(grade), note)})

    def save(self, grades: Mapping[str, tuple[int, str]], picked: Iterable[str] = ()) -> None:
        """A grade and a message for each item's key. Those that were `picked` are no part of the random sample."""
        self._save(self._topic, grades, set(picked))

    def _save(self, topic: LabelTopic, grades: Mapping[str, tuple[int, str]], picked: set[str]) -> None:
        time = now()
        with self._project.environment() as redactor:
            for run in {run.hash: run for run in self.runs}.values():
                labels = {}
                for key, (grade, message) in grades.items():
                    entry, is_drawn = self._entries[key], self._is_drawn and key not in picked
                    if run in entry.runs:
                        labels[entry.label_key] = Label(entry.case, grade, redactor.redact(message), is_drawn)
                if labels:
                    topic.add(self._project.store, run, self.author, time, labels)

    def annotations(self, keys: Iterable[str]) -> dict[str, Annotation]:
        """The tags, the class and the notes of each of these items."""
        stored = StoredAnnotations(self._project.store)
        return {key: stored.of(self._entries[key].label_key) for key in keys}

    def tag(
        self, item: ReviewItem, tags: Sequence[str] = (), *, remove: Sequence[str] = (), note: str | None = None
    ) -> None:
        """It needs no grade, and changes none."""
        self.save_tags({item.key: TagChange(as_names(tags), as_names(remove), note)})

    def save_tags(self, changes: Mapping[str, TagChange]) -> None:
        """A change for each item's key."""
        entries = [(self._entries[key], change) for key, change in changes.items()]
        for run in {run.hash: run for run in self.runs}.values():
            own = {(entry.case, entry.label_key): change for entry, change in entries if run in entry.runs}
            save_tags(self._project, run, own, self.author)

    def overrule(self, grade: object, note: str, trial: str | int | None) -> None:
        """Of one run and one picked case: every trial, or the one with this label."""
        [run] = self.runs
        if not note.strip():
            raise InputError("an overruling needs a note that says why", "add -m and the reason")
        keys = list(self._entries)
        if trial is not None:
            if str(trial) not in run.trial_labels:
                raise InputError(f"{run.id} has no trial {trial}", f"its trials are {some(run.trial_labels)}")
            result = run.trials_of(self.items[0].case)[run.trial_labels.index(str(trial))]
            keys = [key for key in keys if result.error is None and self._item(key).output == result.output]
        if len(keys) != 1:
            raise InputError(f"the case has {len(keys)} different answers", "name one that was given with --trial")
        self._save(OverrulingTopic(self.measure, self.grades), {keys[0]: (self.read(grade), note)}, set())


def runs_to_review(project: OpenProject, names: Sequence[str]) -> list[Run]:
    """Without `names`, the two that a bare `diff` would compare."""
    return project.runs.resolve_all(names or project.runs.usual() or [project.runs.default_candidate()])
