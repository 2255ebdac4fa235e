"""tau-bench's results, with their transcripts."""

from collections.abc import Iterator

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.faults.logged import fault_in
from evalstore.systems.transcripts.events import last_words
from evalstore.systems.transcripts.parsing import events_of
from evalstore.values import Row

_KEYS = frozenset(("task_id", "reward", "traj"))


def detect(log: LogFile) -> bool:
    if log.format != ".json":
        return log.row_keys >= _KEYS
    # The search spares a large table of outputs from being parsed twice.
    if log.document_keys or b'"traj"' not in log.data:
        return False
    rows = log.document
    return isinstance(rows, list) and isinstance(rows[0], dict) and rows[0].keys() >= _KEYS


def read(log: LogFile) -> list[LoggedRun]:
    def samples() -> Iterator[LoggedTrial]:
        return map(_trial, log.document if log.format == ".json" else log.rows())

    return [LoggedRun(LogInfo(tool="tau-bench"), samples, [log.path])]


def _trial(row: Row) -> LoggedTrial:
    """It has no input: the user is simulated, and opens each trial in other words."""
    events = events_of(row["traj"])
    # An attempt that raised is logged with a reward of 0.
    info = row.get("info") or {}
    error = (info["error"] or "an error") if "error" in info and not row["traj"] else None
    result = TrialResult(
        error=error,
        fault=fault_in(error),
        output=last_words(events),
        events=events,
        model_calls=sum(message["role"] == "assistant" for message in row["traj"]),
        scores={"reward": number(row["reward"])},
    )
    return LoggedTrial(id=row["task_id"], input=None, expected=None, fields={}, result=result, trial=row.get("trial"))
