"""What an importer is given, what it gives, and the parts that importers share."""

import codecs
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from evalstore.formats.columns import parse_id
from evalstore.formats.json_rows import parse_json
from evalstore.formats.limits import format_of, read_whole, unpacked
from evalstore.formats.opening import each_row
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import FaultKind, TrialResult
from evalstore.systems.faults.logged import fault_in
from evalstore.values import Row

_LABEL_NAMES = ("expected", "answer", "target", "label", "gold", "ideal")
_HEAD_BYTES = 64 << 10


class LogFile:
    """A file or a folder that may be a log. Each view of it is read once, however many importers look.

    `format` is its ending in lower case, before any .gz, and is empty for a folder.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self.format = "" if path.is_dir() else format_of(path)

    @cached_property
    def data(self) -> bytes:
        """All of the file, unpacked and without a byte order mark."""
        with unpacked(self.path, self.name) as plain:
            return read_whole(plain, self.name).removeprefix(codecs.BOM_UTF8)

    @cached_property
    def document(self) -> Any:
        """The file as one JSON value."""
        document = parse_json(self.data, self.name)
        del self.data  # A large log is not held twice.
        return document

    @cached_property
    def document_keys(self) -> frozenset[str]:
        """The keys of a .json file's object, found without building its values. Empty for any other file."""
        if self.format != ".json" or not self.data.lstrip().startswith(b"{"):
            return frozenset()
        try:
            return frozenset(msgspec.json.decode(self.data, type=dict[str, msgspec.Raw]))
        except msgspec.DecodeError:
            return frozenset(self.document)  # It has a NaN, or an error that this explains.

    @cached_property
    def row_keys(self) -> frozenset[str]:
        """The keys of a .jsonl file's first row. Empty for any other file."""
        if self.format != ".jsonl":
            return frozenset()
        return frozenset(next(self.rows(), {}))

    @cached_property
    def head(self) -> bytes:
        """The start of the file, unpacked."""
        with unpacked(self.path, self.name) as plain, open(plain, "rb") as file:
            return file.read(_HEAD_BYTES)

    def rows(self) -> Iterator[Row]:
        """The rows of a table in any format that cases can have, read afresh."""
        return each_row(self.path)


class LoggedTrial(NamedTuple):
    """One answer to one case, as a log has it."""

    # The log's own id for the case, or None where it only numbers them.
    id: Any
    input: Any
    expected: Any
    # The case's other fields, such as its category.
    fields: Row
    result: TrialResult
    # Tells the repeats of a case apart.
    trial: Any = None
    # Equal for the trials of one case, where there is no id.
    position: Any = None
    # Other forms in which a project's case may have the same input.
    other_inputs: Sequence[Any] = ()

    @property
    def case_key(self) -> tuple[bool, Any]:
        """What the trials of one case share: its id, or else its position."""
        return self.id is None, self.position if self.id is None else parse_id(self.id)


class LoggedRun(NamedTuple):
    """One run in a log. `samples` gives its trials each time it is called, and `files` are kept with the run."""

    info: LogInfo
    samples: Callable[[], Iterable[LoggedTrial]]
    files: list[Path]
    # How many samples the run was to have.
    planned: int | None = None
    # The parts of the log that may hold keys.
    settings: Any = None
    # Whether the tool leaves an answer that lacks a score out of that score's mean.
    may_skip: bool = False
    # What it measures, where runs of another task are not to be compared with it.
    task: str | None = None
    keeps_files: bool = True
    # What was left out in reading it. They are known once `samples` has been gone through.
    notes: Sequence[str] = ()
    # The files that its inputs name, by their paths in a project. These too are known only then.
    attachments: Mapping[str, bytes] = {}


class Importer(Protocol):
    """A module or an object that reads one tool's logs."""

    def detect(self, log: LogFile) -> bool:
        """Whether the log is this tool's. It is asked about every file, so it should look at little."""

    def read(self, log: LogFile) -> list[LoggedRun]:
        """The runs in a log that it has detected."""


def number(value: Any) -> float:
    """A logged score as a number. What is no number gives NaN, which is a scorer error."""
    words = {"true": 1, "yes": 1, "false": 0, "no": 0}
    try:
        found = float(words.get(value.lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return int(found) if found.is_integer() else found


def logged_error(error: str | None, *, is_graders: bool) -> tuple[str | None, FaultKind | None]:
    """A trial's error and its fault. A grader that raised says nothing of the system, so that trial is unknown."""
    if error and is_graders:
        return f"its grader failed: {error}", "network"
    return error, fault_in(error)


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
    """A chat as a case's input: without the system message, which is prompt, and as text if that is all it is."""
    if not isinstance(messages, list) or not all(isinstance(each, dict) and "role" in each for each in messages):
        return messages
    turns = [
        {"role": each["role"], "content": each.get("content")}
        for each in messages
        if each["role"] not in ("system", "developer")
    ]
    is_one_text = len(turns) == 1 and isinstance(turns[0]["content"], str)
    return turns[0]["content"] if is_one_text else turns
