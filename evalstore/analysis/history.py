"""The runs so far, and the names that point at them."""

from msgspec import Struct

from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.run_info import RunInfo


class LogEntry(Struct, frozen=True, kw_only=True):
    """Scored on the current cases, with the current scorers."""

    run: str
    time: str
    refs: list[str]
    split: str
    # The --split that gives these scores.
    selection: str | None
    cases: int
    measures: dict[str, MeasureScore]
    branch: str | None
    note: str | None
    info: RunInfo


class Log(Struct, frozen=True):
    runs: list[LogEntry]
    total: int
    notes: list[str]


class Ref(Struct, frozen=True):
    name: str
    run: str
