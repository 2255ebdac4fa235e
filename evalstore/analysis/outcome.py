"""What is said of a run that has just been made."""

from msgspec import Struct

from evalstore.analysis.diff import Diff
from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.notebook import notebook_html
from evalstore.analysis.run_info import RunInfo
from evalstore.analysis.score import Score
from evalstore.scorers.grader import Judging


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
