"""How good is one run?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from evalstore.analysis.figures import MeasureScore, measure_score
from evalstore.analysis.grades import awaited_commands, corrected_score
from evalstore.analysis.notebook import measures_frame, notebook_html, short_repr
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.analysis.scored import Coverage, Scored
from evalstore.analysis.tag_counts import TagCounts, failing_trials, fields_and_kinds, tag_counts
from evalstore.analysis.usage import Usage, usage_of
from evalstore.scorers.alignment import ANSWERED
from evalstore.scorers.measures import EXEMPT
from evalstore.stats.figures import figure, interval_text
from evalstore.text import counted, naturally
from evalstore.values import Row
from evalstore_objects import Hash

if TYPE_CHECKING:
    import pandas


class SliceScore(Struct, frozen=True):
    cases: int
    measures: dict[str, MeasureScore]


class Score(Struct, frozen=True, kw_only=True, dict=True):
    run: str
    cases: int
    split: str
    dataset_version: Hash
    left_out: Coverage
    measures: dict[str, MeasureScore]
    slices: dict[str, dict[str, SliceScore]]
    # The cases with a trial that was not answered, or that a scorer failed on.
    error_cases: list[str]
    # The commands that get missing verdicts and labels.
    awaited: list[str]
    usage: Usage
    info: RunInfo
    # Where `by` names `tag` or `class`.
    tags: TagCounts = {}
    # Where they were asked for: the cases with a trial that fails each measure. No unknown trial does.
    failing: dict[str, list[str]] | None = None

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def __repr__(self) -> str:
        return short_repr(f"Score of {self.run} on {counted(self.cases, 'case')}", mean_texts(self.measures))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each measure, and for each in each slice."""
        return measures_frame(self.measures, self.slices, _cells)


def mean_texts(measures: dict[str, MeasureScore]) -> list[str]:
    return [
        f"{name} {figure(own.mean)} {interval_text(own.interval)}".strip()
        + (f" ({counted(own.errors, 'error')})" if own.errors else "")
        for name, own in measures.items()
    ]


def _cells(own: MeasureScore) -> Row:
    low, high = own.interval or (None, None)
    counts = {"cases": own.cases, "passed": own.passed, "errors": own.errors, "unknown": own.unknown}
    return {"mean": own.mean, "low": low, "high": high, **counts}


def score(scored: Scored, by: Sequence[str] = (), *, failing: bool = False) -> Score:
    """Of one run."""
    scored.require_cases()
    [run] = scored.runs
    by, kinds = fields_and_kinds(scored, by)

    def measures_on(rows: Sequence[int] | None) -> dict[str, MeasureScore]:
        return {name: measure_score(taken, scored.basis) for name, [taken] in scored.applying(rows).items()}

    measures = {name: corrected_score(scored, name, own) for name, own in measures_on(None).items()}
    has_errors = scored.scores[0].has_unanswered or any(measure.errors for measure in measures.values())
    return Score(
        run=run.id,
        cases=len(scored.rows),
        split=scored.split,
        dataset_version=scored.dataset.version,
        left_out=scored.left_out[0],
        measures=measures,
        slices={
            field: {label: SliceScore(len(rows), measures_on(rows)) for label, rows in groups.items()}
            for field, groups in scored.slices(by).items()
        },
        error_cases=error_cases(scored, 0) if has_errors else [],
        awaited=awaited_commands(scored),
        usage=usage_of(scored, 0),
        info=run_info(run),
        tags=tag_counts(scored, kinds),
        failing=_failing_cases(scored) if failing else None,
    )


def _failing_cases(scored: Scored) -> dict[str, list[str]]:
    ids, repeats = scored.dataset.ids, scored.runs[0].repeats
    return {name: naturally({ids[trial // repeats] for trial in own}) for name, own in failing_trials(scored).items()}


def error_cases(scored: Scored, side: int) -> list[str]:
    return naturally(map(scored.dataset.ids.__getitem__, error_rows(scored, side)))


def error_rows(scored: Scored, side: int) -> list[int]:
    scores = scored.scores[side]
    rows = set()
    if scores.has_unanswered:
        rows = {trial // scores.repeats for trial, state in enumerate(scores.states) if state != ANSWERED}
    awaited = {trial for measure in scores.measures for trial in measure.awaited}
    for measure in scores.measures:
        if None not in measure.values:
            continue
        trials = {trial for trial, value in enumerate(measure.values) if value is None}
        # In scores that 0.1.0 stored, a combined measure does not say which of its trials await a verdict.
        empty = {
            trial // scores.repeats for trial in trials.difference(awaited if measure.is_combined else measure.awaited)
        }
        rows.update(row for row in empty if not measure.scope or measure.scope[row] != EXEMPT)
    return [row for row in rows if scored.shared[row]]
