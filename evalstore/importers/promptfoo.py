"""promptfoo's results, in formats 1 to 3. Each prompt with each provider is a run, and a repeated test is a trial."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, logged_error, number, without_label
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.text import as_text, excerpt
from evalstore.values import Row
from evalstore_objects import InputError, canonical

_ENDED_IN_AN_ERROR = 2
# A column is headed [PROVIDER] PROMPT. Its verdicts are in the next column, or, in older versions, before each output.
_TABLE = re.compile(rb'(?:^|,)"?\[[^\]\n]+\] .*?(?:,Status,Score,|,"?\[(?:PASS|FAIL|ERROR)\])', re.DOTALL)


def detect(log: LogFile) -> bool:
    if "results" not in log.document_keys:
        return {"testIdx", "success"} <= log.row_keys
    results = log.document["results"]
    if isinstance(results, dict):
        return "stats" in results
    return results is not None and "stats" in log.document_keys


def refuse_table(log: LogFile) -> None:
    """Raises InputError for promptfoo's CSV, which is laid out for reading, and rounds its scores."""
    if log.format == ".csv" and b"[" in log.head.partition(b"\n")[0] and _TABLE.search(log.head[:8000]):
        raise InputError(
            f"{log.name} is promptfoo's table of results, which lacks the tests and the exact scores",
            "have promptfoo write JSON: `promptfoo eval -o results.json`, or, for a run that is over, "
            "`promptfoo export eval latest -o results.json`",
        )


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
    most_for_all = max(map(_count_for_all, groups.values()), default=0)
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
        planned = len(rows) + most_for_all - _count_for_all(rows)
        runs.append(LoggedRun(info, partial(_samples, rows), [log.path], planned, settings))
    return runs


def _count_for_all(rows: list[Row]) -> int:
    """The rows whose tests are for every run. A test can name the only prompts or providers that it is for."""
    tests = (row.get("testCase") or {} for row in rows)
    return sum(test.get("prompts") is None and test.get("providers") is None for test in tests)


def _only_metric(rows: list[Row]) -> str | None:
    """The name of a metric that only repeats the verdict or the score, since it is every test's one assertion."""
    names = set()
    for row in rows:
        assertions = (row.get("testCase") or {}).get("assert") or []
        named = row.get("namedScores") or {}
        if len(assertions) != 1 or any(value != row.get("score") for value in named.values()):
            return None
        names.add(assertions[0].get("metric"))
    return names.pop() if len(names) == 1 else None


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
    only_metric = _only_metric(rows)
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
            result=_result(row, only_metric, is_graded=is_graded),
            trial=seen[key] if is_repeated else 1,
            position=places[key] if is_repeated else place,
        )


def _scores(row: Row, only_metric: str | None, *, is_graded: bool) -> tuple[dict[str, float], dict[str, str]]:
    """The row's scores, and the reasons why its assertions failed, by the same names."""
    grading = row.get("gradingResult") or {}
    parts = [part for part in grading.get("componentResults") or [grading] if part]
    failed = [part for part in parts if not part.get("pass")]
    # A grader that broke has not failed the answer.
    broken = [part for part in failed if (part.get("metadata") or {}).get("graderError")]
    scores = {"pass": math.nan if broken and broken == failed and not row["success"] else number(row["success"])}
    if is_graded:
        scores["score"] = math.nan if broken else number(row.get("score"))
    whole = [*failed, grading] if not row["success"] or failed else []
    explanations = dict.fromkeys(scores, _reasons(whole) or as_text(row.get("error") or ""))
    for metric, value in (row.get("namedScores") or {}).items():
        if metric != only_metric:
            name = f"{metric} (named)" if metric in ("pass", "score") else metric
            own = [part for part in failed if (part.get("assertion") or {}).get("metric") == metric]
            scores[name] = math.nan if any(part in broken for part in own) else number(value)
            explanations[name] = _reasons(own)
    return scores, {name: text for name, text in explanations.items() if text}


def _reasons(results: list[Row]) -> str:
    return "; ".join(dict.fromkeys(as_text(each["reason"]) for each in results if each.get("reason")))


def _result(row: Row, only_metric: str | None, *, is_graded: bool) -> TrialResult:
    response = row.get("response") or {}
    usage = response.get("tokenUsage") or {}
    scores, explanations = _scores(row, only_metric, is_graded=is_graded)
    # `error` also holds the reason why an assertion failed.
    has_answer = response.get("output") is not None and not response.get("error")
    error, fault = None, None
    if (row.get("failureReason") == _ENDED_IN_AN_ERROR or not has_answer) and not row.get("success"):
        cause = as_text(response.get("error") or row.get("error") or "no output")
        error, fault = logged_error(cause, is_graders=has_answer)
    return TrialResult(
        output=response.get("output"),
        error=error,
        fault=fault,
        scores=scores,
        explanations=None if error else explanations or None,
        finish_reason=response.get("finishReason"),
        input_tokens=usage.get("prompt"),
        output_tokens=usage.get("completion"),
        reasoning_tokens=(usage.get("completionDetails") or {}).get("reasoning"),
        # It writes 0 for a cost that it does not know, and a cache's latency is not the model's.
        cost=row.get("cost") or None,
        latency=None if response.get("cached") or row.get("latencyMs") is None else row["latencyMs"] / 1000,
    )
