"""People's labels and overrulings, as scores see them."""

from collections.abc import Callable, Collection, Iterable, Iterator

from evalstore.cases.dataset import Dataset
from evalstore.runs.notes import Label, Labels, kind_in, notes_in
from evalstore.runs.record import Run
from evalstore.scorers.batches import TrialBatch
from evalstore.scorers.grades import value_of
from evalstore.scorers.measures import Measure, Overruling
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.verdicts import (
    LabelTopic,
    OnRecord,
    OverrulingTopic,
    copy_verdicts,
    find_verdicts,
    look_up,
)
from evalstore.store.store import Store
from evalstore_objects import hash_of


def labels_by(
    store: Store, run: Run, topic: LabelTopic, keys: Collection[str] | None, author: str | None
) -> dict[str, OnRecord[Label]]:
    """The label that stands for each key: the newest of this author's, or with None, of anyone's."""
    found = {}
    for key, history in look_up(store, run, topic, keys):
        if theirs := [each for each in history if author is None or each.author.casefold() == author.casefold()]:
            found[key] = topic.standing(theirs)
    return found


def _label_notes(store: Store) -> Iterator[Labels]:
    for run_id in store.notes.keys():  # noqa: SIM118
        for name, reason in notes_in(store, run_id):
            if kind_in(reason) == LabelTopic.kind:
                yield store.objects.load(name, LabelTopic.kind, Labels)


def runs_labelled_by(store: Store, author: str) -> list[tuple[Run, str]]:
    """Each run that has a label of theirs, with each such label's measure."""
    found = {(note.measure, note.run) for note in _label_notes(store) if note.author.casefold() == author.casefold()}
    return [(Run(store.objects, run), measure) for measure, run in sorted(found)]


def label_text(author: str, time: str, message: str) -> str:
    """Who gave a label, on which day, and what they said."""
    given = f"{author}, {time[:10]}"
    return f"{given}: {message}" if message else given


def with_overruling(evidence: str, measure: Measure, trial: int) -> str:
    """A scorer's evidence for a trial, after the word of whoever overruled it."""
    for each in measure.overruled:
        if each.trial == trial:
            return f"overruled by {label_text(each.author, each.time, each.note)}; the scorer said: {evidence}"
    return evidence


def draw_rank(case: str) -> str:
    """Sorts cases into one random order, which nothing about their answers can sway."""
    return hash_of("draw", case.encode())


def with_overrulings(
    store: Store, run: Run, scorer: Scorer, measure: Measure, batches_with: Callable[[set[str]], Iterable[TrialBatch]]
) -> Measure:
    """`batches_with` gives the batches that hold some cases, by their ids."""
    given = find_verdicts(store, run, OverrulingTopic(measure.name, scorer.grades), None)
    if not given:
        return measure
    overrulings = []
    for batch in batches_with({each.verdict.case for each in given.values()}):
        for answer in scorer.whole_outputs_in(batch):
            if own := given.get(answer.label_key):
                before, after = measure.values[answer.trial], value_of(scorer, own.verdict.grade)
                case, message = answer.case["id"], own.verdict.note
                overrulings.append(Overruling(answer.trial, case, before, after, own.author, own.time, message))
    return measure.with_overrulings(overrulings)


class StoredLabels:
    """All labels in a store, whichever scorers a project has today."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._topics: dict[str, LabelTopic] = {}
        self._cases: set[str] = set()
        for note in _label_notes(store):
            topic = LabelTopic(note.measure, note.grades)
            self._topics.setdefault(topic.key, topic)
            self._cases.update(label.case for label in note.found.values())

    def __bool__(self) -> bool:
        return bool(self._topics)

    def copy_to(self, run: Run, dataset: Dataset) -> None:
        """Gives the run a copy of each that is about one of its answers to these cases."""
        selected = [case in self._cases for case in dataset.ids]
        keys = {answer.label_key for answer in Scorer().each_answer(run, dataset, selected)}
        for topic in self._topics.values():
            copy_verdicts(self._store, run, topic, dict(look_up(self._store, run, topic, keys)))
