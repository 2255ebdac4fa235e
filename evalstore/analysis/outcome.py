"""What is said of a run that has just been made."""

from typing import TYPE_CHECKING

from msgspec import Struct

from evalstore.analysis.diff import Diff
from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.kept_scores import KeptScores
from evalstore.analysis.notebook import notebook_html, short_repr
from evalstore.analysis.run_info import RunInfo
from evalstore.analysis.score import Score, mean_texts
from evalstore.scorers.grader import Judging
from evalstore.text import counted
from evalstore_objects import InputError

if TYPE_CHECKING:
    import pandas


class Outcome(Struct, frozen=True, kw_only=True):
    """The run is stored even where it could not be scored; `notes` then says why."""

    run: str
    ref: str | None
    cases: int
    measures: dict[str, MeasureScore]
    score: Score | None
    # The change against the baseline or, without one, against the ref's run before this one.
    against: str | None
    diff: Diff | None
    # How many answers were taken over from an unfinished run.
    resumed: int | None = None
    judging: dict[str, Judging] = {}
    first_error: str | None
    # Why a benchmark's run cannot be relied on. It then moves no ref.
    invalid: str | None
    notes: list[str]
    info: RunInfo

    def _repr_html_(self) -> str | None:
        return "".join(notebook_html(part) or "" for part in (self.score, self.diff) if part) or None

    def __repr__(self) -> str:
        figures = mean_texts(self.measures) if self.score else self.notes[:1]
        return short_repr(f"Outcome of {self.run} on {counted(self.cases, 'case')}", figures)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each trial, as `results` has them."""
        if not (kept := kept_scores(self)):
            raise InputError(f"this outcome has no scored trials of {self.run}", "ask for them with Project.results")
        return kept.results().to_pandas()


def with_kept_scores(score: Score, kept: KeptScores) -> Score:
    """They are in no field, so they are never printed or compared."""
    vars(score)["kept"] = kept
    return score


def kept_scores(outcome: Outcome) -> KeptScores | None:
    return getattr(outcome.score, "kept", None)
