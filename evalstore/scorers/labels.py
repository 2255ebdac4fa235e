"""People's labels and overrulings, as scores see them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from evalstore.cases.dataset import Dataset
from evalstore.runs.notes import Label, Labels, notes_about, notes_on
from evalstore.runs.record import Run
from evalstore.scorers.answers import answers_for
from evalstore.scorers.base import Scorer
from evalstore.scorers.grades import grades_of, value_of
from evalstore.scorers.measures import Measure, Overruling
from evalstore.store.store import Store
from evalstore_objects import Hash, canonical, hash_of


class Given(NamedTuple):
    label: Label
    author: str
    time: str
    note: Hash

    def text(self) -> str:
        return f"{self.author}, {self.time[:10]}" + f": {self.label.note}" * bool(self.label.note)


def topic_of(name: str, scorer: Scorer) -> str:
    return hash_of("topic", canonical.encode([name, grades_of(scorer)]))


def labels_for(store: Store, run: Run, name: str, scorer: Scorer, author: str | None = None) -> dict[str, Given]:
    """From reviews of any run. The newest stands."""
    notes = notes_about(store, run, "labels", topic_of(name, scorer), Labels)
    return _newest((key, note) for key, note in notes if author is None or note.author.casefold() == author.casefold())


def overrulings_for(store: Store, run: Run, name: str, scorer: Scorer) -> dict[str, Given]:
    return _newest(notes_on(store, run, "overrulings", Labels, topic_of(name, scorer)))


def _newest(notes: Iterable[tuple[Hash, Labels]]) -> dict[str, Given]:
    found: dict[str, Given] = {}
    for name, note in sorted(notes, key=lambda each: (each[1].time, each[0])):
        for key, label in note.found.items():
            # A correction of a drawn label keeps its place in the sample.
            drawn = label.drawn or (key in found and found[key].label.drawn)
            found[key] = Given(replace(label, drawn=drawn), note.author, note.time, name)
    return found


def draw_rank(case: str) -> str:
    """Sorts cases into one random order, which nothing about their answers can sway."""
    return hash_of("draw", case.encode())


def with_overrulings(store: Store, run: Run, dataset: Dataset, scorer: Scorer, measure: Measure) -> Measure:
    given = overrulings_for(store, run, measure.name, scorer)
    if not given:
        return measure
    cases = {each.label.case for each in given.values()}
    found = [
        Overruling(
            answer.trial,
            answer.case["id"],
            measure.values[answer.trial],
            value_of(scorer, own.label.grade),
            own.author,
            own.time,
            own.label.note,
        )
        for answer in answers_for(scorer, run, dataset, [case in cases for case in dataset.ids])
        if (own := given.get(answer.label_key))
    ]
    return overruled(measure, found)


def overruled(measure: Measure, overrulings: Sequence[Overruling]) -> Measure:
    values, changed = list(measure.values), {each.trial: each.after for each in overrulings}
    for trial, value in changed.items():
        values[trial] = value
    return replace(
        measure,
        values=values,
        overruled=list(overrulings),
        broken=[trial for trial in measure.broken if changed.get(trial) != measure.scale.best],
        awaited=[trial for trial in measure.awaited if trial not in changed],
    )
