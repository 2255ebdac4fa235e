"""What is said of a run that has just been made."""

from msgspec import Struct

from evalstore.analysis.diff import Diff, diff
from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.analysis.score import Score, score
from evalstore.analysis.scored import NothingCovered, Scored
from evalstore.project.run_names import BASELINE
from evalstore.project.workspace import Workspace
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.record import Run
from evalstore_objects import InputError


class Judging(Struct, frozen=True):
    """What getting one judge's verdicts took. `reused` were on record already."""

    calls: int
    reused: int
    errors: int
    cost: float | None
    first_error: str | None

    @classmethod
    def of(cls, calls: int, reused: int, errors: list[str], cost: float = 0) -> "Judging":
        return cls(calls, reused, len(errors), cost or None, next(iter(errors), None))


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
        return "".join(part._repr_html_() for part in (self.score, self.diff) if part) or None


def outcome(space: Workspace, run: Run, ref: str | None, split: str | None, *, compare: bool = False) -> Outcome:
    result, against, change, notes = None, None, None, []
    try:
        result = score(Scored.of(space, [run], split))
    except InputError as error:
        notes.append(f"not scored: {error.message}")
    for name, earlier in _earlier_runs(space, run, ref) if compare and result else ():
        try:
            against, change = name, diff(Scored.of(space, [earlier, run], split, is_glance=True))
            break
        except NothingCovered:
            continue
    errors = (row.get("error") for case in (result.error_cases[:1] if result else ()) for row in run.outputs.find(case))
    return Outcome(
        run=run.id,
        ref=ref,
        cases=result.cases if result else run.record.cases,
        measures=result.measures if result else {},
        score=result,
        against=against,
        diff=change,
        first_error=next(filter(None, errors), None),
        invalid=benchmark_fault(run),
        notes=notes,
        info=run_info(run),
    )


def _earlier_runs(space: Workspace, run: Run, ref: str | None) -> list[tuple[str, Run]]:
    refs = space.store.refs
    own = ref or run.settings.system
    last = (f"{own}~1", refs.log(own)[1:2]) if ref else (own, refs.log(own)[:1])
    options = ((BASELINE, refs.log(BASELINE)[:1]), last)
    earlier = ((name, Run(run.objects, entry.target)) for name, entries in options for entry in entries)
    return [
        (name, other) for name, other in earlier if other.hash != run.hash and other.is_benchmark == run.is_benchmark
    ]
