"""Cases with a run's trials of them, a chunk at a time: what the engine hands to scorers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, repeat
from operator import and_
from typing import Any, NamedTuple, TypeVar

from evalstore.cases.dataset import Dataset
from evalstore.formats.source import fold
from evalstore.runs.record import STEP_COLUMNS, Run
from evalstore.scorers.alignment import ANSWERED, Aligned, align
from evalstore.scorers.measures import per_trial
from evalstore.systems.calls import TrialResult
from evalstore.systems.transcripts.events import whole_answer
from evalstore.values import Row
from evalstore_objects import Columns, canonical, hash_of

T = TypeVar("T")

# Those of a run that `Answer.label_key` needs.
ANSWER_COLUMNS = ("output", *STEP_COLUMNS)


class TrialBatch:
    """Some cases, by column, and their trials, by column. `first_trial` is the first one's place in a measure.

    Only the trials that are `wanted` are to be scored. A log's cases, and an old run's, `may_lack_labels`.
    """

    def __init__(
        self,
        cases: Columns,
        trials: Columns,
        wanted: list[bool],
        first_trial: int,
        as_rows: Callable[[Columns], Iterable[Row]],
        *,
        may_lack_labels: bool,
        labels_cover_steps: bool,
        read_field: Callable[[str], list[Any]] | None = None,
    ) -> None:
        self.cases, self.trials, self.wanted, self.first_trial = cases, trials, wanted, first_trial
        self.may_lack_labels, self.labels_cover_steps = may_lack_labels, labels_cover_steps
        self.repeats = len(wanted) // len(self) if wanted else 1
        self._as_rows, self._read_field = as_rows, read_field

    def __len__(self) -> int:
        return len(self.cases["id"])

    def with_others(self, cases: Columns, trials: Columns, wanted: list[bool]) -> "TrialBatch":
        """A batch of other trials of the same run, whose places count from 0."""
        return TrialBatch(
            cases,
            trials,
            wanted,
            0,
            self._as_rows,
            may_lack_labels=self.may_lack_labels,
            labels_cover_steps=self.labels_cover_steps,
        )

    @cached_property
    def rows(self) -> list[Row]:
        """Each case as its file spells it."""
        return list(self._as_rows(self.cases))

    @property
    def inputs(self) -> list[Any]:
        """Few scorers need them, and only for some outputs, so they may be read as late as this."""
        return self._read_field("input") if self._read_field else self.cases["input"]


class Answer(NamedTuple):
    """`trial` is its place in a measure's values. `part` is what `field` and `extract` leave of the output."""

    trial: int
    case: Row
    output: Any
    part: Any
    # Those of the trial, if its scorer reads these columns.
    events: list[Row] | None = None
    tool_calls: list[Any] | None = None
    ending: str | None = None
    # As its run's record says.
    labels_cover_steps: bool = False

    @property
    def whole(self) -> Any:
        """The output, or all of the conversation that it ends."""
        return whole_answer(self.output, self.ending, self.events)

    @property
    def label_key(self) -> str:
        """A label holds for the same answer to the same case, in any run.

        "Done." is another answer after other tool calls, or with other documents retrieved.
        """
        seen = [self.case["id"], self.case["input"], self.case.get("expected"), self.whole]
        if self.labels_cover_steps and not self.ending:
            from evalstore.scorers.steps import actions_in  # Most runs have no steps.

            seen += actions_in(self.events, self.tool_calls)
        return hash_of("labelled", canonical.encode(seen))[:32]


class Answers:
    """The wanted trials of a batch whose cases are in a scorer's `scope`. A scope of None is every case."""

    def __init__(
        self,
        batch: TrialBatch,
        scope: list[bool] | None,
        outputs: list[Any],
        parts_of: Callable[[Sequence[Any]], Sequence[Any]],
    ) -> None:
        self.batch, self.scope, self._parts_of = batch, scope, parts_of
        self._due = batch.wanted if scope is None else list(map(and_, batch.wanted, per_trial(scope, batch.repeats)))
        self.outputs = list(compress(outputs, self._due))

    def __len__(self) -> int:
        return len(self.outputs)

    def __iter__(self) -> Iterator[Answer]:
        columns = self.batch.trials
        steps = (compress(columns.get(name) or repeat(None), self._due) for name in ("events", "tool_calls", "ending"))
        cases, covers = self.for_each(self.batch.rows), repeat(self.batch.labels_cover_steps)
        return map(Answer, self.trials, cases, self.outputs, self.parts, *steps, covers)

    @cached_property
    def trials(self) -> list[int]:
        return list(compress(count(self.batch.first_trial), self._due))

    @cached_property
    def parts(self) -> Sequence[Any]:
        return self._parts_of(self.outputs)

    def for_each(self, per_case: list[T]) -> list[T]:
        """From a value for each case of the batch to one for each answer."""
        return list(compress(per_trial(per_case, self.batch.repeats), self._due))

    def spread(self, per_answer: list[Any]) -> list[Any]:
        """From a value for each answer to one for each trial of the batch, with None for the others."""
        if len(per_answer) == len(self._due):
            return per_answer
        remaining = iter(per_answer)
        return [next(remaining) if is_due else None for is_due in self._due]


def batch_of(
    run: Run, dataset: Dataset, chunk: Aligned, fields: Iterable[str], selected: list[bool] | None = None
) -> TrialBatch:
    """With these fields of the cases. The answered trials of the `selected` cases are wanted, or of all."""
    rows = chunk.rows
    wanted = list(map(ANSWERED.__eq__, chunk.states))
    if selected is not None:
        wanted = list(map(and_, wanted, per_trial(selected[rows.start : rows.stop], run.repeats)))
    cases = chunk.cases(["id", *fields])
    first = rows.start * run.repeats
    return TrialBatch(
        cases,
        chunk.columns,
        wanted,
        first,
        dataset.cases_in,
        may_lack_labels=run.has_own_cases,
        labels_cover_steps=run.record.labels_cover_steps,
        read_field=chunk.read_field,
    )


def answer_at(chunk: Aligned, trial: int) -> Answer:
    """Without its case, and with what the chunk has of ANSWER_COLUMNS."""
    columns, names = chunk.columns, (*ANSWER_COLUMNS, "ending")
    output, events, tool_calls, ending = (columns[name][trial] if name in columns else None for name in names)
    return Answer(0, {}, output, output, events, tool_calls, ending)


def selected_batches(run: Run, dataset: Dataset, columns: Iterable[str], selected: list[bool]) -> Iterator[TrialBatch]:
    """Those that hold a selected case, with all fields of the cases and these columns of the run."""
    table = dataset.table
    numbers = [number for number in table.chunk_numbers if any(map(selected.__getitem__, table.rows_in(number)))]
    for chunk in align(run, dataset, columns, numbers, bits=run.outputs.bits):
        yield batch_of(run, dataset, chunk, dataset.columns, selected)


def batch_of_case(run: Run, case: Row, trials: Sequence[TrialResult]) -> TrialBatch:
    cases = {fold(name): [value] for name, value in case.items()}
    columns = {name: [getattr(trial, name) for trial in trials] for name in TrialResult.__struct_fields__}
    wanted = [trial.error is None for trial in trials]
    return TrialBatch(
        cases,
        columns,
        wanted,
        0,
        lambda _: [case],
        may_lack_labels=True,
        labels_cover_steps=run.record.labels_cover_steps,
    )
