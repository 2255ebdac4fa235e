"""Reads a file of outputs: a row for each trial."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import Fields, derived_id
from evalstore.formats.columns import BatchColumns, by_column, parse_id
from evalstore.formats.opening import file_source
from evalstore.formats.paths import structured
from evalstore.formats.source import Source, split_part
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import FaultKind, TrialResult
from evalstore.systems.faults.logged import fault_in
from evalstore.systems.transcripts.parsing import events_in, events_of
from evalstore.text import as_text, quoted, some
from evalstore_objects import Columns, InputError, canonical

_COLUMNS = ("id", "input", "output", "trial", "error", "cost", "latency", "scores")
_TOKEN_COLUMNS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
_TEXT_COLUMNS = ("model", "finish_reason", "refusal")
_SCORE_PREFIX = "scores."
_NO_ERROR = frozenset(("0", "0.0", "false", "no", "none", "null", "nan", "n/a", "na", "-", "{}", "[]"))


def outputs_source(path: Path, fields: Fields) -> Source:
    return file_source(path, str(path), (*_COLUMNS, fields.id))


def has_outputs(source: Source) -> bool:
    """Whether its first rows have a column of answers or of scores."""
    first = next(by_column(source), None)
    return first is None or any(name == "output" or name.startswith("scores") for name in first.spellings)


class OutputRows:
    """A file's rows, each with its case's id. A row that has none is matched to a case by its input."""

    def __init__(self, source: Source, dataset: Dataset, fields: Fields) -> None:
        self._source, self._dataset, self._fields = source, dataset, fields

    def __iter__(self) -> Iterator[Columns]:
        """Batches, with each row's place in the file as `place`."""
        for batch in by_column(self._source):
            inputs = {"input": batch.get("input")} if "input" in batch else {}
            yield {"id": self._ids(batch), "place": list(batch.places), **inputs, **result_columns(batch)}

    def _ids(self, batch: BatchColumns) -> list[Any]:
        ids = batch.ids("id" if "id" in batch else self._fields.id)
        if None not in ids:
            return ids
        for index, value in enumerate(batch.get("input")):
            if ids[index] is not None:
                continue
            if not batch.has(index, "input"):
                raise batch.error(index, f"the row has neither an id nor an input; it has {_columns(batch)}")
            cases = self._cases_by_input.get(derived_id(value), [])
            if len(cases) != 1:
                problem = f"the cases {some(cases)} all have" if cases else "no case has"
                raise batch.error(index, f"{problem} the input {quoted(value)}", "give the row its case's id")
            ids[index] = cases[0]
        return ids

    @cached_property
    def _cases_by_input(self) -> dict[str, list[str]]:
        cases: dict[str, list[str]] = {}
        for chunk in self._dataset.table.chunks(("id", "input")):
            for case, value in zip(chunk["id"], chunk["input"], strict=True):
                cases.setdefault(derived_id(value), []).append(case)
        return cases


def result_columns(batch: BatchColumns) -> Columns:
    """The columns of a batch that are fields of a `TrialResult`, and `trial`, parsed and checked."""
    columns = {"output": batch.get("output"), "scores": _scores(batch)}
    parsers: dict[str, Callable[[Any], Any]] = {
        "trial": parse_id,
        "error": parse_error,
        "events": _parse_events,
        "tool_calls": _parse_tool_calls,
        **dict.fromkeys(("cost", "latency", "model_calls", *_TOKEN_COLUMNS), _parse_amount),
        **dict.fromkeys(_TEXT_COLUMNS, as_text),
    }
    columns |= {name: batch.parsed(name, parse) for name, parse in parsers.items() if name in batch}
    _check_answered(batch, columns)
    if "error" in columns and any(faults := list(map(_fault, columns["error"], batch.get("fault")))):
        columns["fault"] = faults
    return {name: values for name, values in columns.items() if values}


def _columns(batch: BatchColumns) -> str:
    return some(list(map(quoted, batch.found())), 12)


def _check_answered(batch: BatchColumns, columns: Columns) -> None:
    outputs, errors, scores = columns["output"], columns.get("error"), columns["scores"]
    if not ("output" in batch or errors or scores):
        raise InputError(
            f'{batch.source.name} has no column "output"; it has {_columns(batch)}',
            "rename the column that holds the answers",
        )
    if not errors and None not in outputs:
        return
    for index, output in enumerate(outputs):
        if errors and errors[index]:
            outputs[index] = None if output == "" else output
        elif output is None and not batch.has(index, "output") and not (scores and scores[index]):
            raise batch.error(index, "the row has no output", 'give it an "output" or an "error", or remove it')


def parse_error(value: Any) -> str | None:
    """A column of errors may have a flag, or a word for nothing, where there was none."""
    text = as_text(value)
    return None if text.strip().lower() in _NO_ERROR else text


def _fault(error: str | None, stated: Any) -> FaultKind | None:
    """Our own `results` state it."""
    return "network" if error and stated == "network" else fault_in(error)


def _parse_events(value: Any) -> list[Any]:
    return events_of(value) if isinstance(value, list) else events_in(as_text(value))


def _parse_tool_calls(value: Any) -> list[Any] | None:
    """A column of this name may only count them."""
    return calls if isinstance(calls := structured(value), list) else None


def parse_number(value: Any) -> float:
    words = {"true": 1, "false": 0}
    # A decimal comma, where it cannot be a mark for thousands.
    if isinstance(value, str) and re.fullmatch(r"\s*-?(0,\d+|\d+,(\d{1,2}|\d{4,}))\s*", value):
        value = value.replace(",", ".")
    try:
        number = float(words.get(value.strip().lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{quoted(value)} is not a number: write it with a decimal point and no unit") from None
    return int(number) if number.is_integer() else number


def _parse_amount(value: Any) -> float:
    number = parse_number(value)
    if not 0 <= number < math.inf:
        raise ValueError(f"a cost, a latency or a count cannot be {quoted(value)}")
    return number


def _parse_scores(value: Any) -> dict[str, float] | None:
    try:
        scores = canonical.decode(value.encode()) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        scores = None
    if not isinstance(scores, dict):
        raise ValueError(f'scores must be names with values, as in {{"correct": 1}}, not {quoted(value)}')
    return {name: parse_number(score) for name, score in scores.items() if score is not None} or None


def _scores(batch: BatchColumns) -> list[Any]:
    """Each row's scores, from `scores` and from a table's `scores.NAME` columns."""
    scores: list[Any] = batch.parsed("scores", _parse_scores) if "scores" in batch else []
    for folded, (column, *_) in batch.spellings.items():
        if folded.startswith(_SCORE_PREFIX):
            name = column.strip()[len(_SCORE_PREFIX) :]
            pairs = zip(scores or [None] * len(batch.rows), batch.parsed(column, parse_number), strict=True)
            scores = [known if value is None else {**(known or {}), name: value} for known, value in pairs]
    return scores


def table_as_log(path: Path, fields: Fields) -> LoggedRun:
    """With no project, a table's own `input` and `expected` columns make its cases."""
    source = outputs_source(path, fields)

    def samples() -> Iterator[LoggedTrial]:
        for batch in by_column(source):
            results = result_columns(batch)
            trials = results.pop("trial", [None] * len(batch.rows))
            rows = zip(batch.ids("id"), batch.get("input"), batch.get("expected"), trials, strict=True)
            for index, (case, given, expected, trial) in enumerate(rows):
                if case is None and given in (None, ""):
                    raise batch.error(index, "the row has neither an id nor an input")
                result = TrialResult(**{name: values[index] for name, values in results.items()})
                yield LoggedTrial(case, None if given == "" else given, expected, {}, result, trial, derived_id(given))

    return LoggedRun(LogInfo(tool="a table"), samples, [split_part(path)[0]])
