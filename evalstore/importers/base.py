"""What every reader of logs gives."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.runs.record import LogInfo
from evalstore.values import Row

_LABEL_NAMES = ("expected", "answer", "target", "label", "gold", "ideal")


class LoggedTrial(NamedTuple):
    """`id` is the log's own, or None where that is only a position. `result` is a row of outputs."""

    id: Any
    input: Any
    expected: Any
    fields: Row
    result: Row
    trial: Any = None
    # Equal for the trials of one case, where there is no id.
    position: Any = None


class LoggedRun(NamedTuple):
    info: LogInfo
    samples: Callable[[], Iterable[LoggedTrial]]
    files: list[Path]
    # How many samples the run was to have.
    planned: int | None = None
    # The parts of the log that may hold keys.
    settings: Any = None


def number(value: Any) -> float:
    """NaN, which is a scorer error, for what is no number."""
    words = {"true": 1, "yes": 1, "false": 0, "no": 0}
    try:
        found = float(words.get(value.lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return int(found) if found.is_integer() else found


def without_label(record: Row) -> tuple[Any, Any]:
    """A data set's row as an input and a label, so that a corrected label leaves the case the same."""
    given = {key: value for key, value in record.items() if key.lower() not in (*_LABEL_NAMES, "id")} or record
    label = next((value for name in _LABEL_NAMES for key, value in record.items() if key.lower() == name), None)
    return given["input"] if given.keys() == {"input"} else given, label


def message_text(content: Any) -> Any:
    """The text of a content that is a list of parts."""
    if not isinstance(content, list):
        return content
    return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("type") == "text")


def chat_input(messages: Any) -> Any:
    """Without the system message, which is prompt and not case."""
    if not isinstance(messages, list) or not all(isinstance(each, dict) and "role" in each for each in messages):
        return messages
    turns = [
        {"role": each["role"], "content": each.get("content")}
        for each in messages
        if each["role"] not in ("system", "developer")
    ]
    is_one_text = len(turns) == 1 and isinstance(turns[0]["content"], str)
    return turns[0]["content"] if is_one_text else turns
