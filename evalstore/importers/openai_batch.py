"""The output of OpenAI's Batch API, for chat completions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from evalstore.formats.opening import each_row
from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, chat_input
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.providers import openai as openai_format
from evalstore.text import as_text
from evalstore.values import Row
from evalstore_objects import canonical


def detect(log: LogFile) -> bool:
    return "custom_id" in log.row_keys and ("response" in log.row_keys or "error" in log.row_keys)


def read(log: LogFile) -> list[LoggedRun]:
    """The output holds no inputs. They come from a file beside it that has "input" for "output" in its name."""
    path = log.path
    beside = path.with_name(path.name.replace("output", "input"))
    requests = {}
    if beside != path and beside.is_file():
        requests = {row["custom_id"]: row["body"] for row in each_row(beside)}
    info = LogInfo(tool="OpenAI Batch", model=next((body.get("model") for body in requests.values()), None))
    return [LoggedRun(info, partial(_samples, path, requests), [path, beside] if requests else [path])]


def _samples(path: Path, requests: dict[str, Row]) -> Iterator[LoggedTrial]:
    # A request that failed is in another file, and still counts.
    results = {name: TrialResult(error="the batch has no answer to this request") for name in requests}
    for row in each_row(path):
        results[row["custom_id"]] = _result(row)
    for name, result in results.items():
        given = chat_input(requests.get(name, {}).get("messages"))
        yield LoggedTrial(id=name, input=given, expected=None, fields={}, result=result)


def _result(row: Row) -> TrialResult:
    reply = row.get("response") or {}
    if error := row.get("error") or (reply.get("body") or {}).get("error"):
        return TrialResult(error=as_text(error.get("message", error) if isinstance(error, dict) else error))
    response = openai_format.response(canonical.encode(reply["body"]))
    return TrialResult(**msgspec.structs.asdict(response))
