"""A person's review: the answers that are open, in a random order that hides their runs, and the labels given."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from evalstore.analysis.filters import CaseFilter
from evalstore.analysis.holdout import record_first_look
from evalstore.cases.fields import HOLDOUT
from evalstore.project.case_names import trial_place
from evalstore.project.opened import OpenProject
from evalstore.project.review_items import ReviewItem, ReviewItems, SpooledAnswers
from evalstore.project.tagging import TagChange, author_or_user, save_tags
from evalstore.runs.notes import Label
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.batches import ANSWER_COLUMNS, Answer, selected_batches
from evalstore.scorers.grades import grades_meaning, grades_text, read_grade
from evalstore.scorers.labels import draw_rank, labels_by
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.selection import applicable_scorers, output_scorers
from evalstore.scorers.tags import Annotation, StoredAnnotations
from evalstore.scorers.verdicts import LabelTopic, OnRecord, OverrulingTopic
from evalstore.text import as_names, as_text, naturally, quoted, some, suggestion, tidy
from evalstore_objects import InputError, hash_of


class _AnswerToReview(NamedTuple):
    case: str
    label_key: str
    # Among the spooled answers: one for each trial whose steps may differ.
    places: tuple[int, ...]
    runs: tuple[Run, ...]


def gradable_scorers(project: OpenProject, run: Run) -> dict[str, Scorer]:
    return output_scorers(applicable_scorers(run, project.cases.for_run(run), project.config.scorers))


def likely_scorers(project: OpenProject, run: Run, where: CaseFilter | None = None) -> list[str]:
    """The one whose failures a filter selects, or else those that need a person, or the judges, or all."""
    scorers = gradable_scorers(project, run)
    conditions = where.conditions if where else ()
    named = {value for each in conditions if each.name in ("failing", "worse") for value in each.values}
    if len(named) == 1 and named <= scorers.keys():
        return list(named)
    by_people = [key for key, scorer in scorers.items() if scorer.found_by == "person"]
    return by_people or [key for key, scorer in scorers.items() if scorer.found_by == "judge"] or list(scorers)


def choose_scorer(project: OpenProject, run: Run, name: str | None) -> tuple[str, Scorer]:
    """The named one, or the only likely one."""
    scorers = gradable_scorers(project, run)
    if name is None:
        names = likely_scorers(project, run)
        if not names:
            raise _no_scorer()
        if len(names) > 1:
            raise InputError(f"there are several scorers to grade for: {some(names)}", "name one with --scorer")
        name = names[0]
    if name not in scorers:
        raise InputError(f"there is no scorer {quoted(name)} that reads outputs", suggestion(name, scorers, "scorers"))
    return name, scorers[name]


def _no_scorer() -> InputError:
    return InputError("there is no scorer to grade for", 'add [scorers.NAME] with type = "human", a reason and a risk')


class Review:
    """With `ids`, those cases are picked. Otherwise cases are drawn: all of the split, or the first `sample`.

    With `answers`, the label keys that a filter selected and their cases, only those are shown. They count as picked,
    since a sample that was chosen by its outcome says nothing of the rest.

    With `mine`, the answers that the author has graded are picked, so that they can change a grade.

    Without an `author`, anyone's label closes an item; with one, only theirs does. `items` are the open answers, and
    `keys` stand for all of them. In a project with no scorer, nobody `can_grade`, but answers can be tagged.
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
        answers: Mapping[str, str] | None = None,
        mine: bool = False,
    ) -> None:
        self._project, self.runs, self.is_of_own_grades = project, runs, mine
        self.can_grade = bool(scorer or gradable_scorers(project, runs[-1]))
        self.measure, self._scorer = choose_scorer(project, runs[-1], scorer) if self.can_grade else ("", Scorer())
        self.grades, self.is_judged = self._scorer.grades, self._scorer.found_by == "judge"
        self.author, self._topic = author_or_user(project, author), LabelTopic(self.measure, self.grades)
        self.question = self._scorer.review_question(self.measure, project.root)
        self.meaning = grades_meaning(self._scorer)
        if (ids or mine) and sample:
            raise InputError(
                "a sample is drawn at random, so it cannot be combined with chosen cases", "leave out --sample"
            )
        self._entries: dict[str, _AnswerToReview] = {}
        self._spooled = SpooledAnswers(self.measure, self._scorer, project.suite.context())
        self._split = split or ("all" if ids or mine else None)
        self._selected: Collection[str] | None = answers
        among = set(map(tidy, ids)) or None
        if mine:
            own = labels_by(project.store, runs[-1], self._topic, answers, self.author)
            self._selected, among = own.keys(), among or {label.verdict.case for label in own.values()}
        self.is_drawn = self.can_grade and not ids and self._selected is None
        gradable: dict[str, str] = {}
        if sample:
            gradable = {answer.label_key: answer.case["id"] for run in runs for answer in self._answers(run, None)}
            among = set(heapq.nsmallest(sample, set(gradable.values()), key=draw_rank))
        for run in runs:
            self._add(run, among)
        absent = (among or set()).difference(entry.case for entry in self._entries.values())
        if absent and self._selected is None:
            raise InputError(
                f"{self.measure} has no answer to grade for {some(sorted(absent))}", "check the id with `show`"
            )
        self.keys = sorted(self._entries, key=lambda key: (draw_rank(self._entries[key].case), key))
        self.total = len(self.keys)
        # Selected, but with no output that the scorer grades, as after a crash.
        lacking = []
        if answers and not mine:
            gradable |= {entry.label_key: entry.case for entry in self._entries.values()}
            lacking = [case for key, case in answers.items() if key not in gradable]
        self.left_out, self.left_out_cases = len(lacking), naturally(set(lacking))
        # A picked label is no part of a judge's sample, so that answer is asked about again when it is drawn.
        labels = self._labels_by(author, self.keys) if self.is_drawn else {}
        self._closed = {
            key for key, given in labels.items() if given.verdict.drawn or self._scorer.found_by == "person"
        }
        self.items = ReviewItems([key for key in self.keys if key not in self._closed], self.item)

    def still_open(self) -> list[str]:
        """The keys of those without a label by now. A picked answer is done once it has a tag or a note, too."""
        if self.is_drawn:
            return [key for key in self.keys if key not in self._closed]
        labels, annotations = self.own_labels(), self.annotations(self.keys)
        return [key for key, said in annotations.items() if not (key in labels or said.tags or said.notes)]

    def own_labels(self) -> dict[str, OnRecord[Label]]:
        """The author's newest for each item's key, as the store has them now."""
        return self._labels_by(self.author, self.keys)

    def _labels_by(self, author: str | None, keys: Iterable[str]) -> dict[str, OnRecord[Label]]:
        by_label = {self._entries[key].label_key: key for key in keys}
        found = labels_by(self._project.store, self.runs[-1], self._topic, by_label, author)
        return {by_label[label_key]: label for label_key, label in found.items()}

    def own_note(self, key: str) -> str:
        """The author's note on their grade or, without one, on the answer."""
        if (label := self._labels_by(self.author, [key]).get(key)) and label.verdict.note:
            return label.verdict.note
        notes = self.annotations([key])[key].notes
        return next((each.text for each in notes if each.author == self.author and not each.measure), "")

    def rewrite_note(self, item: ReviewItem, note: str) -> None:
        """The one that `own_note` gives. No grade changes."""
        label = self._labels_by(self.author, [item.key]).get(item.key)
        if label and label.verdict.note:
            self.save({item.key: (label.verdict.grade, note)}, picked=[item.key])
        else:
            self.tag(item, note=note)

    def _answers(self, run: Run, among: set[str] | None) -> Iterator[Answer]:
        dataset = self._project.cases.for_run(run)
        selected = dataset.flags(dataset.splits_for(self._split))
        if among is not None:
            selected = [flag and case in among for flag, case in zip(selected, dataset.ids, strict=True)]
        batches = selected_batches(run, dataset, ANSWER_COLUMNS, selected)
        every = chain.from_iterable(map(self._scorer.whole_outputs_in, batches))
        return every if self._selected is None else (each for each in every if each.label_key in self._selected)

    def _add(self, run: Run, among: set[str] | None) -> None:
        has_holdout, alone = False, (run,)
        for answer in self._answers(run, among):
            case, label_key = answer.case, answer.label_key
            key = self._key(label_key, is_drawn=self.is_drawn)
            entry = self._entries.get(key) or _AnswerToReview(case["id"], label_key, (), alone)
            if answer.events or answer.tool_calls or not entry.places:
                entry = entry._replace(places=(*entry.places, self._spooled.add(answer)))
            self._entries[key] = entry if run in entry.runs else entry._replace(runs=(*entry.runs, run))
            has_holdout |= case.get("split") == HOLDOUT
        if has_holdout:
            record_first_look(self._project.store, run, self._project.cases.for_run(run))

    def _key(self, label_key: str, *, is_drawn: bool) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return "k" + hash_of("item", f"{label_key} {self.measure} {is_drawn}".encode())[:15]

    def item(self, key: str) -> ReviewItem:
        """Open or not."""
        return self._spooled.item(key, self._entries[key].places)

    def picked_key(self, key: str) -> str:
        return self._key(self._entries[key].label_key, is_drawn=False)

    def keys_by_case(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, entry in self._entries.items():
            found.setdefault(entry.case, []).append(key)
        return found

    def read(self, grade: object) -> int:
        if not self.can_grade:
            raise _no_scorer()
        if (found := read_grade(as_text(grade), self.grades)) is None:
            raise InputError(f"{quoted(grade)} is not {grades_text(self.grades)}", "give a grade on that scale")
        return found

    def label(self, item: ReviewItem, grade: object, note: str | None = None) -> None:
        """It is on disk when this returns. It takes the place of the author's earlier label, whose note None keeps."""
        self.save({item.key: (self.read(grade), note)})

    def save(self, grades: Mapping[str, tuple[int, str | None]], picked: Iterable[str] = ()) -> None:
        """A grade and a note for each item's key. Those that were `picked` are no part of the random sample."""
        earlier = self._labels_by(self.author, (key for key, (_, note) in grades.items() if note is None))
        kept, picked = {key: label.verdict.note for key, label in earlier.items()}, set(picked)
        self._save(
            self._topic, {key: (grade, note or kept.get(key, "")) for key, (grade, note) in grades.items()}, picked
        )
        self._closed |= grades.keys() - picked

    def _save(self, topic: LabelTopic, grades: Mapping[str, tuple[int, str]], picked: set[str]) -> None:
        time = now()
        with self._project.environment() as redactor:
            for run in {run.hash: run for run in self.runs}.values():
                labels = {}
                for key, (grade, message) in grades.items():
                    entry, is_drawn = self._entries[key], self.is_drawn and key not in picked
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
            raise InputError("overruling a grade needs a note that says why", "add -m and the reason")
        keys = list(self._entries)
        if trial is not None:
            place, answers = trial_place(run, trial), self._answers(run, {self.items[0].case})
            given = {answer.label_key for answer in answers if answer.trial % run.repeats == place}
            keys = [key for key in keys if self._entries[key].label_key in given]
        if len(keys) != 1:
            raise InputError(
                f"the case has {len(keys)} different answers", "use --trial to name a trial that has an answer"
            )
        self._save(OverrulingTopic(self.measure, self.grades), {keys[0]: (self.read(grade), note)}, set())


def runs_to_review(project: OpenProject, names: Sequence[str]) -> list[Run]:
    """Without `names`, the two that a bare `diff` would compare."""
    return project.runs.resolve_all(names or project.runs.usual() or [project.runs.default_candidate()])
