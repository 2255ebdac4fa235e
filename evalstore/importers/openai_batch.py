"""The output of OpenAI's Batch API, for chat completions, responses and plain completions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from evalstore.formats.opening import each_row
from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, chat_input
from evalstore.runs.record import BATCH_TOOL, LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.finish_reasons import read_finish_reason
from evalstore.systems.faults.replies import read_error
from evalstore.systems.providers import openai as openai_format
from evalstore.systems.providers import responses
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
    info = LogInfo(tool=BATCH_TOOL, model=next((body.get("model") for body in requests.values()), None))
    return [LoggedRun(info, partial(_samples, path, requests), [path, beside] if requests else [path])]


def _samples(path: Path, requests: dict[str, Row]) -> Iterator[LoggedTrial]:
    # A request that failed is in another file, and still counts.
    results = {name: TrialResult(error="the batch has no answer to this request", fault="network") for name in requests}
    for row in each_row(path):
        results[row["custom_id"]] = _result(row)
    for name, result in results.items():
        request = requests.get(name, {})
        given = chat_input(request.get("messages") or request.get("input") or request.get("prompt"))
        yield LoggedTrial(id=name, input=given, expected=None, fields={}, result=result)


def _result(row: Row) -> TrialResult:
    reply = row.get("response") or {}
    body = reply.get("body") or {}
    if error := row.get("error") or body.get("error"):
        return _failure(error, reply.get("status_code"))
    is_response = body.get("object") == "response"
    if is_response and body.get("status") not in (None, "completed", "incomplete"):
        return TrialResult(error=f"the response is {body['status']}", fault="network")
    if body.get("object") == "list":
        raise ValueError("it is a batch of embeddings, which has no answers to score")
    if body.get("object") == "text_completion":
        body = body | {"choices": [choice | {"message": {"content": choice["text"]}} for choice in body["choices"]]}
    read_reply = responses.response if is_response else openai_format.response
    result = TrialResult(**msgspec.structs.asdict(read_reply(canonical.encode(body))))
    if failed := read_finish_reason(result):
        result.output, result.error, result.fault = None, failed.message, failed.fault
    return result


def _failure(error: Any, status: Any) -> TrialResult:
    """A request that the batch never got to, as when it expired, has no status."""
    body = ErrorBody({"error": error})
    failed = read_error(status if isinstance(status, int) and status >= 400 else None, {}, body, "model")
    if failed.meaning == "filtered":
        return TrialResult(output="", finish_reason="content_filter", refusal=body.messages[0])
    return TrialResult(error=body.messages[0], fault="network" if failed.fault == "network" else None)
