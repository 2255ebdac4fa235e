"""tau-bench's results, with their transcripts."""

from collections.abc import Callable, Iterable
from pathlib import Path

from evalstore.importers.base import LoggedRun, LoggedTrial, number
from evalstore.runs.record import LogInfo
from evalstore.systems.transcripts import events_of, last_words
from evalstore.values import Row

KEYS = frozenset(("task_id", "reward", "traj"))


def read_results(rows: Callable[[], Iterable[Row]], path: Path) -> LoggedRun:
    return LoggedRun(LogInfo(tool="tau-bench"), lambda: map(_sample, rows()), [path])


def _sample(row: Row) -> LoggedTrial:
    """It has no input: the user is simulated, and opens each trial in other words."""
    events = events_of(row["traj"])
    result = {
        "output": last_words(events),
        "events": events,
        "model_calls": sum(message["role"] == "assistant" for message in row["traj"]),
        "scores": {"reward": number(row["reward"])},
    }
    return LoggedTrial(row["task_id"], None, None, {}, result, row.get("trial"))
