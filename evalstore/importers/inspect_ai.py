"""Inspect AI's logs: `.eval` archives and `.json` files. Epochs are trials."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, chat_input, logged_error, message_text, number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore_objects import canonical

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
# The line of a traceback at which Inspect calls a task's scorer, once the answer is whole.
_IN_A_SCORER = "score_result = await scorer("
_MEANS = ("accuracy", "mean")
_SPREADS = ("stderr", "bootstrap_stderr", "bootstrap_std", "std", "var")


class _InspectSample(Struct):
    """A sample, without its messages and events, which are most of a log."""

    id: int | str
    input: Any
    epoch: int = 1
    target: Any = None
    choices: list[Any] | None = None
    metadata: dict[str, Any] | None = None
    output: dict[str, Any] = {}
    scores: dict[str, dict[str, Any]] | None = None
    error: dict[str, Any] | None = None
    model_usage: dict[str, dict[str, Any]] = {}
    working_time: float | None = None
    attachments: dict[str, str] = {}


class _InspectLog(Struct):
    eval: dict[str, Any]
    status: str = "started"
    plan: dict[str, Any] = {}
    stats: dict[str, Any] = {}
    results: dict[str, Any] | None = None
    # Each scorer's value for each sample, over its epochs.
    reductions: list[dict[str, Any]] | None = None
    samples: list[_InspectSample] | None = None


def detect(log: LogFile) -> bool:
    return log.format == ".eval" or {"eval", "plan"} <= log.document_keys


def read(log: LogFile) -> list[LoggedRun]:
    if log.format == ".eval":
        return [_read_archive(log.path, log.name)]
    document = canonical.decode_as(log.data, _InspectLog)
    return [_run(document, lambda: iter(document.samples or ()), log.path)]


def _read_archive(path: Path, name: str) -> LoggedRun:
    from evalstore.importers.archives import open_archive  # Slow to import.

    with open_archive(path, name) as archive:
        # A run that was killed has only its opening entry.
        first = "header.json" if "header.json" in archive.namelist() else "_journal/start.json"
        log = canonical.decode_as(archive.read(first), _InspectLog)
        if _has_other_reducers(log) and "reductions.json" in archive.namelist():
            log.reductions = canonical.decode(archive.read("reductions.json"))

    def samples() -> Iterator[_InspectSample]:
        with open_archive(path, name) as archive:
            # A sample that was tried again is in the archive twice, and its name gives the later one.
            for member in dict.fromkeys(archive.namelist()):
                if member.startswith("samples/") and member.endswith(".json"):
                    yield canonical.decode_as(archive.read(member), _InspectSample)

    return _run(log, samples, path)


def _run(log: _InspectLog, samples: Callable[[], Iterator[_InspectSample]], path: Path) -> LoggedRun:
    task, dataset, config = log.eval, log.eval.get("dataset") or {}, log.eval.get("config") or {}
    ids = dataset.get("sample_ids")
    limit = config.get("limit")
    count = limit if isinstance(limit, int) else None
    if ids:
        count = len(ids)
    size = dataset.get("samples") or 0
    # Where a data set has no ids, Inspect numbers its samples.
    is_numbered = all(type(each) is int and 1 <= each <= size for each in ids or [1])
    params = {
        **(task.get("task_args") or {}),
        **(log.plan.get("config") or {}),
        **(task.get("model_generate_config") or {}),
    }
    steps = [{"solver": step.get("solver"), **(step.get("params") or {})} for step in log.plan.get("steps") or ()]
    state = {"started": "was still running", "error": "ended in an error"}.get(log.status, f"was {log.status}")
    info = LogInfo(
        tool="Inspect AI",
        part=task.get("task"),
        model=task.get("model"),
        prompt=canonical.pretty(steps).decode() if steps else None,
        params=params,
        started=log.stats.get("started_at") or task.get("created"),
        finished=log.stats.get("completed_at") or None,
        incomplete=[] if log.status == "success" else [f"it {state}"],
        totals=dict(_totals(log.results or {})),
    )
    planned = count and min(count, size or count) * (config.get("epochs") or 1)
    reduced = _reduced_scores(log) if _has_other_reducers(log) else {}
    return LoggedRun(
        info,
        lambda: (_trial(each, task.get("model"), is_numbered, reduced.get(each.id, {})) for each in samples()),
        [path],
        planned,
        [task, log.plan],
        may_skip=True,
    )


def _has_other_reducers(log: _InspectLog) -> bool:
    config = log.eval.get("config") or {}
    return (config.get("epochs") or 1) > 1 and (config.get("epochs_reducer") or ["mean"]) != ["mean"]


def _reduced_scores(log: _InspectLog) -> dict[int | str, dict[str, dict[str, Any]]]:
    """By sample, the scores of reducers other than the mean. Each epoch gets them, so their mean is Inspect's."""
    reduced: dict[int | str, dict[str, dict[str, Any]]] = {}
    for reduction in log.reductions or ():
        if reduction.get("reducer") not in (None, "mean"):
            name = f"{reduction['scorer']} ({reduction['reducer']})"
            for score in reduction["samples"]:
                reduced.setdefault(score["sample_id"], {})[name] = score
    return reduced


def _totals(results: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Metrics other than the mean; and the mean too where Inspect has left failed samples out of it."""
    has_failures = results.get("completed_samples") != results.get("total_samples")
    for score in results.get("scores") or ():
        scorer = (
            f"{score['name']} ({score['reducer']})" if score.get("reducer") not in (None, "mean") else score["name"]
        )
        for metric, found in (score.get("metrics") or {}).items():
            value = number(found.get("value"))
            if math.isfinite(value) and metric not in _SPREADS and (has_failures or metric not in _MEANS):
                yield f"{scorer} {metric}", value


def _trial(
    sample: _InspectSample, model: str | None, is_numbered: bool, reduced: dict[str, dict[str, Any]]
) -> LoggedTrial:
    choice = (sample.output.get("choices") or [{}])[0]
    text = sample.output.get("completion") or message_text((choice.get("message") or {}).get("content"))
    usage = sample.model_usage.get(model or "") or sample.output.get("usage") or {}
    cached, stored = usage.get("input_tokens_cache_read"), usage.get("input_tokens_cache_write")
    scores = list(_scores((sample.scores or {}) | reduced))
    # Simple scorers give the whole output as their explanation.
    explanations = {name: why for name, _, why in scores if why and why != text}
    result = TrialResult(
        output=_with_attachments(text or "", sample.attachments),
        finish_reason=choice.get("stop_reason"),
        model=sample.output.get("model") or None,
        input_tokens=usage["input_tokens"] + (cached or 0) + (stored or 0) if "input_tokens" in usage else None,
        cached_tokens=cached,
        output_tokens=usage.get("output_tokens"),
        reasoning_tokens=usage.get("reasoning_tokens"),
        cost=usage.get("total_cost"),
        latency=sample.working_time or sample.output.get("time"),
        scores={name: value for name, value, _ in scores} or None,
        explanations=_with_attachments(explanations, sample.attachments) or None,
    )
    if sample.error:
        result.traceback = sample.error.get("traceback")
        is_graders = _IN_A_SCORER in (result.traceback or "")
        result.error, result.fault = logged_error(sample.error.get("message") or "an error", is_graders=is_graders)
    given = _with_attachments(chat_input(sample.input), sample.attachments)
    return LoggedTrial(
        id=None if is_numbered and type(sample.id) is int else sample.id,
        input={"question": given, "choices": sample.choices} if sample.choices else given,
        expected=sample.target,
        fields=sample.metadata or {},
        result=result,
        trial=sample.epoch,
        position=sample.id,
    )


def _with_attachments(value: Any, attachments: dict[str, str]) -> Any:
    """Puts back the long texts that Inspect has moved out of a value, and drops its null fields."""
    if isinstance(value, list):
        return [_with_attachments(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _with_attachments(item, attachments) for key, item in value.items() if item is not None}
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    return value


def _scores(scores: dict[str, dict[str, Any]]) -> Iterator[tuple[str, float, str | None]]:
    """Each one's name, value and explanation. NaN is how a scorer skips a sample; JSON may have null for it."""
    for name, score in scores.items():
        value = score.get("value")
        parts = {f"{name}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {name: value}
        for key, part in parts.items():
            if part is not None and not (isinstance(part, float) and math.isnan(part)):
                yield key, number(_GRADES.get(part, part) if isinstance(part, str) else part), score.get("explanation")
