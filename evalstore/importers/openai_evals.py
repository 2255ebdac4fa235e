"""OpenAI Evals' event logs."""

from collections.abc import Iterator
from functools import partial

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, chat_input, number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.faults.logged import fault_in
from evalstore.values import Row


def detect(log: LogFile) -> bool:
    return log.row_keys == {"spec"}


def read(log: LogFile) -> list[LoggedRun]:
    spec: Row = {}
    is_finished = False
    events: dict[str, list[Row]] = {}
    for row in log.rows():
        spec = row.get("spec", spec)
        is_finished |= "final_report" in row
        if row.get("sample_id"):
            events.setdefault(row["sample_id"], []).append(row)
    info = LogInfo(
        tool="OpenAI Evals",
        part=spec.get("eval_name"),
        model=next(iter(spec.get("completion_fns") or ()), None),
        started=spec.get("created_at"),
        incomplete=[] if is_finished else ["it has no final report"],
    )
    return [LoggedRun(info, partial(_samples, events), [log.path], settings=_run_settings(spec))]


def _run_settings(spec: Row) -> Row:
    """The spec without the eval's `key`, which is its name and would pass for a secret."""
    config = dict(spec.get("run_config") or {})
    config["eval_spec"] = {name: value for name, value in (config.get("eval_spec") or {}).items() if name != "key"}
    return spec | {"run_config": config}


def _samples(events: dict[str, list[Row]]) -> Iterator[LoggedTrial]:
    for position, own in events.items():
        # A later sampling is a grader's.
        first = {event["type"]: event["data"] for event in reversed(own)}
        asked, match = first.get("sampling") or first.get("raw_sample") or {}, first.get("match", {})
        given, sampled = chat_input(asked.get("prompt")), asked.get("sampled", match.get("sampled"))
        scores = {"accuracy": number(match["correct"])} if "correct" in match else {}
        scores |= {
            name: number(value) for name, value in first.get("metrics", {}).items() if isinstance(value, int | float)
        }
        result = TrialResult(
            output=sampled[0] if isinstance(sampled, list) and sampled else sampled,
            error=first["error"].get("message") or "an error" if "error" in first else None,
            scores=scores or None,
            model=asked.get("model"),
            input_tokens=(asked.get("usage") or {}).get("prompt_tokens"),
            output_tokens=(asked.get("usage") or {}).get("completion_tokens"),
        )
        result.fault = fault_in(result.error)
        yield LoggedTrial(
            id=None, input=given, expected=match.get("expected"), fields={}, result=result, position=position
        )
