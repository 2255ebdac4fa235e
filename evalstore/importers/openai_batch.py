"""The output of OpenAI's Batch API, for chat completions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from evalstore.formats.opening import each_row
from evalstore.importers.base import LoggedRun, LoggedTrial, chat_input
from evalstore.runs.record import LogInfo
from evalstore.systems.providers import openai as openai_format
from evalstore.text import as_text
from evalstore.values import Row
from evalstore_objects import canonical


def read_batch(path: Path) -> LoggedRun:
    """It holds no inputs. They come from a file beside it that has "input" for "output" in its name."""
    beside = path.with_name(path.name.replace("output", "input"))
    requests = (
        {row["custom_id"]: row["body"] for row in each_row(beside)} if beside != path and beside.is_file() else {}
    )
    info = LogInfo(tool="OpenAI Batch", model=next((body.get("model") for body in requests.values()), None))
    return LoggedRun(info, partial(_samples, path, requests), [path, *[beside] * bool(requests)])


def _samples(path: Path, requests: dict[str, Row]) -> Iterator[LoggedTrial]:
    # A request that failed is in another file, and still counts.
    results: dict[str, Row] = {name: {"error": "the batch has no answer to this request"} for name in requests}
    for row in each_row(path):
        reply = row.get("response") or {}
        if error := row.get("error") or (reply.get("body") or {}).get("error"):
            results[row["custom_id"]] = {
                "error": as_text(error.get("message", error) if isinstance(error, dict) else error)
            }
        else:
            results[row["custom_id"]] = msgspec.to_builtins(openai_format.response(canonical.encode(reply["body"])))
    return (
        LoggedTrial(name, chat_input(requests.get(name, {}).get("messages")), None, {}, result)
        for name, result in results.items()
    )
