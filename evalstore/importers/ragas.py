"""Ragas' results, as `result.to_pandas()` is saved: the samples' columns, and then one for each metric."""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial
from evalstore.importers.output_files import parse_number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.values import Row
from evalstore_objects import InputError

# Each part of a sample, as it is named now and as it was before version 0.2.
_INPUT, _OUTPUT, _LABEL = ("user_input", "question"), ("response", "answer"), ("reference", "ground_truth")
_OTHER_PARTS = re.compile(
    r"(retrieved_|reference_)?contexts|(retrieved|reference)_context_ids|multi_responses|rubrics|ground_truths"
    r"|reference_(tool_calls|topics)"
)
_METRICS = re.compile(
    r"(\w+_)?(faithfulness|answer_(relevancy|correctness|similarity|accuracy)|semantic_similarity|factual_correctness"
    r"|context_(precision|recall|entity_recall|relevanc[ey]|utilization)|noise_sensitivity|response_groundedness"
    r"|string_similarity|agent_goal_accuracy|tool_call_(accuracy|f1)|topic_adherence|rubrics_score)(_\w+)?(\(.*\))?"
)
# pandas writes its index first, with no name.
_INDEX = re.compile(r"|column \d+|Unnamed: \d+|index|__index_level_0__")
_ROWS_TO_DETECT = 100


def detect(log: LogFile) -> bool:
    if log.format in (".csv", ".tsv", ".json", ".jsonl"):
        if not any(name.encode() in log.head for name in _INPUT):
            return False
    elif log.format not in (".xlsx", ".parquet"):
        return False
    if log.document_keys and log.document_keys.isdisjoint(_INPUT):
        return False
    try:
        rows = list(islice(_rows(log), _ROWS_TO_DETECT))
    except InputError:  # Reading it as a table of outputs says why, or has the sheet or the columns that it takes.
        return False
    columns = set[str]().union(*rows)
    if "output" in columns or columns.isdisjoint(_INPUT):
        return False
    metrics = _metric_columns(rows)
    if any(map(_METRICS.fullmatch, metrics)):
        return True
    # Metrics of one's own look like any other column, so nothing else may be there.
    values = [_score(row[name]) for row in rows for name in metrics if not _is_blank(row.get(name))]
    is_plain = {"user_input", "response"} <= columns and not _field_columns(rows, metrics)
    return is_plain and bool(values) and not any(value < 0 or value > 1 for value in values)


def read(log: LogFile) -> list[LoggedRun]:
    rows = list(_rows(log))
    metrics = _metric_columns(rows)
    info = LogInfo(tool="Ragas", lower_is_better=[name for name in metrics if "noise_sensitivity" in name])
    return [LoggedRun(info, partial(_samples, rows, metrics), [log.path], may_skip=True)]


def _rows(log: LogFile) -> Iterator[Row]:
    if not log.document_keys:
        return log.rows()
    # By default, pandas writes an object for each column.
    columns = {name: cells for name, cells in log.document.items() if isinstance(cells, dict)}
    indexes = next(iter(columns.values()), {})
    return ({name: cells.get(index) for name, cells in columns.items()} for index in indexes)


def _is_blank(value: Any) -> bool:
    return value in (None, "", "nan", "NaN") or (isinstance(value, float) and math.isnan(value))


def _score(cell: Any) -> float:
    """What is no number is a scorer error."""
    try:
        return parse_number(cell)
    except ValueError:
        return math.nan


def _holds_numbers(cells: list[Any]) -> bool:
    """One spoilt cell does not make a column of scores a column of text."""
    scores = [_score(cell) for cell in cells if not _is_blank(cell)]
    return 2 * sum(map(math.isnan, scores)) <= len(scores)


def _field_columns(rows: list[Row], metrics: list[str]) -> list[str]:
    """Those that the user has added to the samples."""
    taken = {*_INPUT, *_OUTPUT, *_LABEL, *metrics}
    columns = dict.fromkeys(name for row in rows for name in row)
    return [name for name in columns if not (name in taken or _OTHER_PARTS.fullmatch(name) or _INDEX.fullmatch(name))]


def _metric_columns(rows: list[Row]) -> list[str]:
    """Those that hold numbers, and are Ragas' own metrics or come after all of the samples' columns."""
    columns, fields = list(rows[0]) if rows else [], _field_columns(rows, [])
    last = max((at for at, name in enumerate(columns) if name not in fields and not _INDEX.fullmatch(name)), default=0)
    return [
        name
        for name in fields
        if (_METRICS.fullmatch(name) or (name in columns[last:] and name != "id"))
        and _holds_numbers([row.get(name) for row in rows])
    ]


def _samples(rows: list[Row], metrics: list[str]) -> Iterator[LoggedTrial]:
    fields = [name for name in _field_columns(rows, metrics) if name != "id"]
    ids = [row.get("id") for row in rows]
    has_ids = all(isinstance(each, str | int) and each != "" for each in ids) and len(set(ids)) == len(ids)
    # Ragas' mean leaves out the samples that a metric failed on. Where that is all of them, they are scorer errors.
    failed = {name for name in metrics if all(_is_blank(row.get(name)) for row in rows)}
    for place, row in enumerate(rows):
        given, output, label = (
            next((row[name] for name in names if name in row), None) for names in (_INPUT, _OUTPUT, _LABEL)
        )
        if isinstance(given, list):  # A conversation, which holds the system's replies too.
            said = {kind: [each["content"] for each in given if each.get("type") == kind] for kind in ("human", "ai")}
            given, output = said["human"], said["ai"][-1] if said["ai"] else None
        scores = {name: _score(row.get(name)) for name in metrics if name in failed or not _is_blank(row.get(name))}
        result = TrialResult(output=output, scores=scores or None)
        own = {name: row.get(name) for name in fields}
        yield LoggedTrial(ids[place] if has_ids else None, given, label, own, result, position=place)
