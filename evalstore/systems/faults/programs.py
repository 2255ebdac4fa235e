"""What a program's own reports say of a server: its exit status, Claude Code's stream, Python's traceback."""

import re
from contextlib import suppress
from typing import Any

from evalstore.systems.calls import FaultKind
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.exceptions import read_class_names, source_of_class
from evalstore.systems.faults.replies import read_error
from evalstore.text import as_text, excerpt
from evalstore_objects import canonical

# EX_TEMPFAIL of sysexits.h, by which any program can say that it met a passing fault.
_TEMPORARY_FAILURE = 75

# A traceback, with the line that links it to the one before, and its exception's class and first line of text.
_TRACEBACK = (
    r"(?m)^(?:(?P<link>The above exception was the direct cause|During handling of the above exception).*\n\n)?"
    r"Traceback \(most recent call last\):\n(?: .*\n)+(?P<name>[\w.]+)(?:: (?P<text>.*))?"
)
# How OpenAI's and Anthropic's SDKs, Mistral's, urllib, httpx, requests and Google open the text of an error.
_STATUS = r"(?:Error code: |API error occurred: Status |HTTP Error |(?:Client|Server) error ')?([45]\d\d)\b"
_WITH_STATUS = ("urllib.", "httpx", "requests.", "google.", "aiohttp.")


def read_exit_status(status: int) -> FaultKind | None:
    return "network" if status == _TEMPORARY_FAILURE else None


def read_stream(stream: str) -> FailedAttempt | None:
    """The failure of the API that ended an agent's work, if any. One that the agent got over is none."""
    result: dict[str, Any] = {}
    last: dict[str, Any] = {}
    for text in reversed(stream.split("\n")):
        line = _line_of(text)
        if line.get("type") == "result":
            result = result or line
        elif line.get("type") in ("assistant", "user") or line.get("subtype") == "api_retry":
            last = line
            break
    if result and not result.get("is_error"):
        return None
    status = result.get("api_error_status") or last.get("error_status")
    if not (status or last.get("error") or result.get("terminal_reason") == "api_error"):
        return None
    said = as_text(result.get("result") or last.get("error") or "")
    body = ErrorBody({"error": {"code": last.get("error"), "message": said}})
    failed = read_error(status if isinstance(status, int) else None, {}, body, "model")
    return failed._replace(message=f"the agent's call to its model failed: {excerpt(said, 600)}")


def _line_of(text: str) -> dict[str, Any]:
    """A line of the main agent's, as a table. Any other line gives an empty one."""
    with suppress(ValueError, RecursionError):
        line = canonical.decode(text.encode()) if text.startswith("{") else None
        if isinstance(line, dict) and not line.get("parent_tool_use_id"):
            return line
    return {}


def read_traceback(stderr: str) -> FailedAttempt | None:
    """What the exception that ended a Python program says of a server.

    An exception's text may quote a case that holds a traceback. So every traceback must tell of a server's fault,
    and none stops the run.
    """
    chains: list[list[FailedAttempt]] = []
    for found in re.finditer(_TRACEBACK, stderr):
        if not found["link"] or not chains:
            chains.append([])
        failed = read_exception_line(found["name"], found["text"] or "")
        if failed and failed.fault == "network":
            chains[-1].append(failed)
    if not chains or not all(chains):
        return None
    failed = chains[-1][-1]
    return failed._replace(meaning="blocked", remedy=None) if failed.remedy else failed


def read_exception_line(name: str, text: str) -> FailedAttempt | None:
    """What an exception says of a server, by the name of its class and the start of its text."""
    source, status = source_of_class(name), re.match(_STATUS, text)
    if status and (source == "sdk" or name.startswith(_WITH_STATUS)):
        return read_error(int(status[1]), {}, ErrorBody(""), source)
    own_name = name.rpartition(".")[2]
    return read_class_names({own_name, f"{name.partition('.')[0]}.{own_name}"})
