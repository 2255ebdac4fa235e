"""What `decide` finds, and the record of it that `verify` replays."""

from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from evalstore.gate.decision import GateInputs
from evalstore.gate.verdict import Gate, Verdict
from evalstore_objects import Hash

Stopped: TypeAlias = Literal["certain", "complete", "limit"]


class Noise(Struct, frozen=True):
    """How a system's values vary from trial to trial: for each measure, a sum of squares and its degrees of freedom."""

    squares: dict[str, tuple[float, int]]
    # The trials that each case would have in the end. None for a run that cannot be asked again.
    trials: int | None


class StoredUse(Struct, frozen=True):
    """The answers of one side that were in the store, and when the oldest run that gave any was started."""

    name: str
    answers: int
    since: str | None


class Decision(Gate, frozen=True, kw_only=True):
    """The gate's verdict, from no more calls than it took. The figures are those of the cases that were asked."""

    may_stop_early: ClassVar[bool] = True

    # Made by this command, apart from judges'.
    calls: int
    stopped: Stopped
    # The cases of the split, and the trials of each where a system was repeated.
    cases_in_split: int
    repeats: int
    is_unchanged: bool
    stored: list[StoredUse]
    # The commands that would ask the other cases, for a pin or a promotion.
    finish: list[str]
    notes: list[str]


class DecisionRecord(Struct, frozen=True, kw_only=True):
    """A note on the candidate's `run`. `first` and `latest` name each side's scores, the baseline's first."""

    run: Hash
    first: list[Hash]
    latest: list[Hash]
    noises: list[Noise | None]
    splits: list[str]
    cluster: str | None
    terms: GateInputs
    # The version of the stopping rule.
    stopping: int
    stopped: Stopped
    verdict: Verdict
