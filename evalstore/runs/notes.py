"""What comes after a run. A note is an object, and the run's log of them is only ever added to."""

from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.systems.snapshot import Tree
from evalstore.systems.watching.reads import Reads
from evalstore_objects import DamagedObject, Hash

# The looks at forgotten runs are noted under this name, which is no run's.
PAST_LOOKS = "past-looks"
# The kind of note that `decide` leaves. It names another run too, so it is no part of an export.
DECISION = "decision"


class Look(Struct, frozen=True):
    """Someone saw how a run did on the holdout."""

    run: Hash
    # Equal for runs of the very same system.
    candidate: Hash
    holdout: Hash


class PastLook(Struct, frozen=True):
    """A `Look` at a run that has been forgotten. It reaches no object, so the run can be collected."""

    candidate: Hash
    holdout: Hash


class Verdicts(Struct, frozen=True):
    """A program's value and its evidence, by the hash of all that it saw."""

    run: Hash
    scorer: Hash
    found: dict[str, tuple[int | float | None, str]]


class Judgement(Struct, frozen=True, omit_defaults=True):
    """Without a grade it is a judge error, and `reasoning` is the cause."""

    grade: int | None
    reasoning: str
    problem: Literal["call", "unreadable"] | None = None
    model: str | None = None
    cost: float | None = None


class Judgements(Struct, frozen=True, omit_defaults=True):
    """A judge's verdicts, by the hash of its prompt. `judge` is the hash of the four fields after it."""

    run: Hash
    judge: Hash
    definition: dict[str, Any]
    prompt: Tree
    code: Tree
    rubric: Tree
    time: str
    found: dict[str, Judgement]
    # What else the judge read. The verdicts hold only while that is unchanged.
    reads: Reads | None = None

    def files(self) -> dict[Hash, str]:
        return {name: path for tree in (self.prompt, self.code, self.rubric) for path, name in tree.stored().items()}


class Label(Struct, frozen=True, omit_defaults=True):
    case: str
    grade: int
    note: str = ""
    # It was asked for in the random order, and not picked by anyone.
    drawn: bool = False
    # When it was given, for one that was copied from a note on another run.
    time: str | None = None


class Labels(Struct, frozen=True):
    """A person's grades for one measure, by the hash of the case and the output."""

    run: Hash
    measure: str
    grades: tuple[int, int] | None
    author: str
    time: str
    found: dict[str, Label]


class Tagging(Struct, frozen=True, omit_defaults=True):
    """One change to what is said of an answer. An empty `note` or `failure_class` takes the earlier one back.

    A judge's has its `reasoning`, and its scorer's name for an `author`.
    """

    case: str
    author: str
    time: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$")]
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    note: str | None = None
    failure_class: str | None = None
    reasoning: str | None = None


class Tags(Struct, frozen=True):
    """Changes to tags, notes and classes, by the hash of the case and the output."""

    run: Hash
    found: dict[str, list[Tagging]]


class Evaluation(Struct, frozen=True):
    """The scorers given in Python, as `measures` on a `dataset`. A function's has a hash of its `code`."""

    run: Hash
    time: str
    dataset: Hash
    measures: list[dict[str, Any]]
    code: dict[str, Hash]


class SweepRecord(Struct, frozen=True, omit_defaults=True):
    """A sweep, noted on its first run. Each of `runs` has the `places` of its levels in the `factors`."""

    run: Hash
    system: str
    time: str
    split: str | None
    factors: list[tuple[str, list[Any]]]
    runs: list[str]
    places: list[tuple[int, ...]]
    # The variants' names, and what was asked of their frontier. A sweep that 0.1.0 noted has none of these.
    names: list[str] = []
    measure: str | None = None
    axes: list[str] = []
    limits: dict[str, float] = {}


Note: TypeAlias = Look | Verdicts | Judgements | Labels | Tags | Evaluation | SweepRecord
T = TypeVar("T", Look, Verdicts, Judgements, Labels, Tags, Evaluation)
SHAPES: dict[str, type[Note]] = {
    "look": Look,
    "verdicts": Verdicts,
    "judgements": Judgements,
    "labels": Labels,
    "overrulings": Labels,
    "tags": Tags,
    "evaluation": Evaluation,
    "sweep": SweepRecord,
}


def add_note(store: Store, run: Run, kind: str, note: Struct, topic: str = "") -> None:
    """The log holds the topic, so that notes on others need not be read."""
    with store.objects.writing() as writer:
        name = writer.save(kind, note)
        writer.flush()
        store.notes.append(run.id, name, _reason(kind, topic))


def hand_on_notes(store: Store, source: Run, run: Run, kinds: Collection[str]) -> None:
    """Gives the run a copy of the source's notes of these kinds."""
    for name, reason in notes_in(store, source.id):
        if (kind := kind_in(reason)) in kinds:
            note = replace(store.objects.load(name, kind, SHAPES[kind]), run=run.hash)
            add_note(store, run, kind, note, reason.partition(" ")[2])


def kind_in(reason: str) -> str:
    return reason.partition(" ")[0]


def _reason(kind: str, topic: str) -> str:
    return f"{kind} {topic[:16]}".strip()


def notes_in(store: Store, key: str) -> list[tuple[Hash, str]]:
    """Each with its reason, oldest first."""
    return list(dict.fromkeys((entry.target, entry.reason) for entry in reversed(store.notes.log(key))))


def _named(store: Store, run_id: str, reason: str) -> list[Hash]:
    return [name for name, own in notes_in(store, run_id) if own == reason]


def notes_of_kind(store: Store, kind: str) -> set[Hash]:
    """On any run, of a kind that has no topics."""
    return {name for key in store.notes.keys() for name in _named(store, key, kind)}  # noqa: SIM118


def notes_about(store: Store, kind: str, topic: str) -> list[Hash]:
    """On any run."""
    return sorted({name for key in store.notes.keys() for name in _named(store, key, _reason(kind, topic))})  # noqa: SIM118


def notes_on(store: Store, run: Run, kind: str, shape: type[T], topic: str = "") -> Iterator[tuple[Hash, T]]:
    """Oldest first."""
    for name in _named(store, run.id, _reason(kind, topic)):
        note = store.objects.load(name, kind, shape)
        if note.run != run.hash:
            raise DamagedObject(name, f"this note is kept with {run.id}, but is about another run")
        yield name, note


def notes_on_others(store: Store, run: Run, kind: str, shape: type[T], topic: str) -> Iterator[tuple[Hash, T]]:
    for other in store.notes.keys():  # noqa: SIM118
        if other != run.id.lower():
            for name in _named(store, other, _reason(kind, topic)):
                yield name, store.objects.load(name, kind, shape)


def topics_in(store: Store, kind: str, run_ids: Iterable[str]) -> dict[str, Hash]:
    """The start of each topic that these runs have notes of this kind on, with one such note. Newest first, by run."""
    found: dict[str, Hash] = {}
    for run_id in run_ids:
        for name, reason in reversed(notes_in(store, run_id)):
            if kind_in(reason) == kind:
                found.setdefault(reason.partition(" ")[2], name)
    return found


def has_notes(store: Store, kind: str, topic: str) -> bool:
    """Whether any run has a note of this kind on this topic."""
    return any(_named(store, key, _reason(kind, topic)) for key in store.notes.keys())  # noqa: SIM118
