"""How good is one run?"""

import shlex
from collections.abc import Sequence
from itertools import compress

from msgspec import Struct

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import HOLDOUT
from evalstore.cases.slices import group_rows, slice_column
from evalstore.results.about import RunInfo, run_info
from evalstore.results.figures import Coverage, MeasureScore, coverage, measure_score, sample
from evalstore.results.usage import Usage, usage_of
from evalstore.runs.record import Run
from evalstore.scoring.alignment import ANSWERED
from evalstore.scoring.scores import Scores, score_run
from evalstore.stats.intervals import Method
from evalstore.text import naturally
from evalstore.workspace import Workspace
from evalstore_objects import Hash, InputError


class SliceScore(Struct, frozen=True):
    cases: int
    measures: dict[str, MeasureScore]


class Score(Struct, frozen=True, kw_only=True):
    run: str
    cases: int
    split: str
    dataset_version: Hash
    left_out: Coverage
    measures: dict[str, MeasureScore]
    slices: dict[str, dict[str, SliceScore]]
    # The cases with a trial that was not answered, or that a scorer failed on.
    error_cases: list[str]
    usage: Usage
    info: RunInfo


class NothingCovered(InputError):
    """None of the selected cases has an answer to count."""


def nothing_covered(runs: Sequence[Run], split: str) -> NothingCovered:
    own = {run.record.split for run in runs}
    hint = "run again on the cases as they are now"
    if len(own) == 1 and split not in own and (name := own.pop()) not in ("all", f"all but {HOLDOUT}"):
        hint = f"add --split {shlex.quote(name)}"
    subject = " and ".join(f"{run.id} (run on {run.record.split})" for run in runs)
    return NothingCovered(f"{subject} {'covers no' if len(runs) == 1 else 'share no'} current case in {split}", hint)


def slice_groups(dataset: Dataset, by: Sequence[str], flags: list[bool]) -> dict[str, dict[str, list[int]]]:
    """For each field, the places among the flagged cases that are in each slice."""
    rows = list(compress(range(len(flags)), flags)) if by else []
    columns = [slice_column(dataset, field) for field in by]
    return {dataset.spelling(column): group_rows(dataset, column, rows) for column in columns}


def score(space: Workspace, run: Run, split: str | None, by: Sequence[str], method: Method) -> Score:
    dataset = space.dataset_or(run.record.dataset)
    splits = dataset.splits_for(split)
    selected = dataset.flags(splits)
    scores = score_run(space, run, dataset, selected)
    covered, left_out = coverage(scores, selected)
    if not any(covered):
        raise nothing_covered([run], dataset.describe(splits))
    samples = {measure.name: sample(scores, measure, covered) for measure in scores.measures}
    slices = {
        field: {
            label: SliceScore(
                len(places), {name: measure_score(taken.subset(places), method) for name, taken in samples.items()}
            )
            for label, places in groups.items()
        }
        for field, groups in slice_groups(dataset, by, covered).items()
    }
    measures = {name: measure_score(taken, method) for name, taken in samples.items()}
    has_errors = not measures or any(measure.errors for measure in measures.values())
    return Score(
        run=run.id,
        cases=sum(covered),
        split=dataset.describe(splits),
        dataset_version=dataset.version,
        left_out=left_out,
        measures=measures,
        slices=slices,
        error_cases=error_cases(dataset, scores, covered) if has_errors else [],
        usage=usage_of(run, dataset, covered),
        info=run_info(run),
    )


def error_cases(dataset: Dataset, scores: Scores, covered: list[bool]) -> list[str]:
    trials = {row for row, state in enumerate(scores.states) if state != ANSWERED}
    for measure in scores.measures:
        trials.update(row for row, value in enumerate(measure.values) if value is None)
    return naturally(dataset.ids[row] for row in {trial // scores.repeats for trial in trials} if covered[row])
