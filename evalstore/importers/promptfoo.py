"""promptfoo's results, in formats 1 to 3. Each prompt with each provider is a run, and a repeated test is a trial."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, number, without_label
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.text import as_text, excerpt
from evalstore.values import Row
from evalstore_objects import canonical

_FAILED_TO_ANSWER = 2


def detect(log: LogFile) -> bool:
    if "results" not in log.document_keys:
        return {"testIdx", "success"} <= log.row_keys
    results = log.document["results"]
    if isinstance(results, dict):
        return "stats" in results
    return results is not None and "stats" in log.document_keys


def read(log: LogFile) -> list[LoggedRun]:
    document: Row = {"results": list(log.rows())} if log.format == ".jsonl" else log.document
    summary = document["results"] if isinstance(document["results"], dict) else document
    config = document.get("config") or {}
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in sorted(summary["results"], key=lambda row: (row.get("promptIdx", 0), row.get("testIdx", 0))):
        provider, prompt = row.get("provider") or {}, row.get("prompt") or {}
        key = (
            provider.get("label") or provider.get("id"),
            prompt.get("label") or prompt.get("display"),
            row.get("promptIdx"),
        )
        groups.setdefault(key, []).append(row)
    providers = config.get("providers")
    only_provider = None
    if isinstance(providers, list) and len(providers) == 1 and isinstance(providers[0], str):
        only_provider = providers[0]
    templates = summary.get("prompts") or []
    runs = []
    for (provider, label, place), rows in groups.items():
        name = " ".join(filter(None, (provider, label and excerpt(label, 50))))
        template = templates[place].get("raw") if isinstance(place, int) and place < len(templates) else label
        info = LogInfo(
            tool="promptfoo",
            part=name,
            model=provider or only_provider,
            prompt=template,
            started=summary.get("timestamp"),
            scores_vary=True,
        )
        settings = [{key: value for key, value in config.items() if key != "tests"}, rows[0].get("provider")]
        runs.append(LoggedRun(info, partial(_samples, rows), [log.path], max(map(len, groups.values())), settings))
    return runs


def _samples(rows: list[Row]) -> Iterator[LoggedTrial]:
    tests = [row.get("testCase") or {} for row in rows]
    keys = [
        canonical.encode([row.get("vars"), test.get("assert"), test.get("description")])
        for row, test in zip(rows, tests, strict=True)
    ]
    names = {key: test.get("description") for key, test in zip(keys, tests, strict=True)}
    is_named = all(names.values()) and len(set(names.values())) == len(names)
    # A test that is merely listed twice is two cases; with --repeat, every test comes as often.
    is_repeated = len(set(Counter(keys).values())) == 1
    is_graded = any(row.get("score", 0) not in (0, 1) for row in rows)
    places = {key: place for place, key in reversed(list(enumerate(keys)))}
    seen: Counter[bytes] = Counter()
    for place, (row, test, key) in enumerate(zip(rows, tests, keys, strict=True)):
        seen[key] += 1
        given, expected = without_label(row.get("vars") or {})
        yield LoggedTrial(
            id=names[key] if is_named and is_repeated else None,
            input=given,
            expected=expected,
            fields=test.get("metadata") or {},
            result=_result(row, is_graded=is_graded),
            trial=seen[key] if is_repeated else 1,
            position=places[key] if is_repeated else place,
        )


def _result(row: Row, *, is_graded: bool) -> TrialResult:
    response = row.get("response") or {}
    usage = response.get("tokenUsage") or {}
    scores = {"pass": number(row["success"])}
    if is_graded:
        scores["score"] = number(row.get("score"))
    for name, value in (row.get("namedScores") or {}).items():
        scores[f"{name} (named)" if name in ("pass", "score") else name] = number(value)
    # `error` also holds the reason why an assertion failed.
    is_error = row.get("failureReason") == _FAILED_TO_ANSWER or response.get("error") or response.get("output") is None
    error = None
    if is_error and not row.get("success"):
        error = as_text(response.get("error") or row.get("error") or "no output")
    return TrialResult(
        output=response.get("output"),
        error=error,
        scores=scores,
        finish_reason=response.get("finishReason"),
        input_tokens=usage.get("prompt"),
        output_tokens=usage.get("completion"),
        reasoning_tokens=(usage.get("completionDetails") or {}).get("reasoning"),
        # It writes 0 for a cost that it does not know, and a cache's latency is not the model's.
        cost=row.get("cost") or None,
        latency=None if response.get("cached") or row.get("latencyMs") is None else row["latencyMs"] / 1000,
    )
