"""DeepEval's test runs."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, chat_input, number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.transcripts.parsing import events_of
from evalstore.values import Row

# The key that the run is under in .deepeval/.latest_test_run.json.
_WRAPPER = "testRunData"
_NUMBERED = re.compile(r"test_case_?\d+\]?$")
# Older versions score these as a share of violations, and pass them at or below the threshold.
_ONCE_LOWER_IS_BETTER = ("Bias", "Toxicity", "Hallucination", "Misuse")


def detect(log: LogFile) -> bool:
    keys = log.document_keys
    return _WRAPPER in keys or ("testCases" in keys and not keys.isdisjoint(("metricsScores", "testPassed")))


def read(log: LogFile) -> list[LoggedRun]:
    run = log.document.get(_WRAPPER, log.document)
    cases = [*run["testCases"], *(run.get("conversationalTestCases") or ())]
    params = dict(run.get("hyperparameters") or {})
    model = params.pop("model") if isinstance(params.get("model"), str) else None
    metrics = [metric for case in cases for metric in _metrics(case).items()]
    info = LogInfo(
        tool="DeepEval",
        part=run.get("identifier"),
        model=model,
        params=params,
        lower_is_better=sorted({name for name, metric in metrics if _is_lower_better(metric)}),
        scores_vary=True,
        skipped=dict(sorted(Counter(name for name, metric in metrics if metric.get("error")).items())),
    )
    return [LoggedRun(info, partial(_samples, cases), [log.path], settings=params)]


def _metrics(case: Row) -> dict[str, Row]:
    """By name. One that the case has twice, or that is named like the verdict, is numbered."""
    named: dict[str, Row] = {}
    for metric in case.get("metricsData") or ():
        name, copy = metric["name"], 1
        while name in named or name == "pass":
            copy += 1
            name = f"{metric['name']} {copy}"
        named[name] = metric
    return named


def _is_lower_better(metric: Row) -> bool:
    """A run states no direction, but a verdict shows on which side of the threshold a score passes."""
    score, threshold, success = metric.get("score"), metric.get("threshold"), metric.get("success")
    if score is None or threshold is None or success is None or metric.get("error"):
        return False
    if score == threshold:
        return threshold == 0 and metric["name"] in _ONCE_LOWER_IS_BETTER
    return bool(success == (score < threshold))


def _samples(cases: list[Row]) -> Iterator[LoggedTrial]:
    names = [case.get("name") or "" for case in cases]
    is_named = len(set(names)) == len(names) and all(name and not _NUMBERED.search(name) for name in names)
    for place, case in enumerate(cases):
        result, given = _result(case), case.get("input")
        if turns := [
            {"role": turn["role"], "content": turn["content"]} for turn in case.get("turns") or () if "role" in turn
        ]:
            # The replies are the system's, and a simulated user's later turns depend on them.
            given = case.get("scenario") or chat_input([turn for turn in turns if turn["role"] == "user"])
            result.output = next((turn["content"] for turn in reversed(turns) if turn["role"] == "assistant"), None)
            result.events = events_of(turns)
        yield LoggedTrial(
            id=names[place] if is_named else None,
            input=given,
            expected=case.get("expectedOutput", case.get("expectedOutcome")),
            fields=(case.get("metadata") or case.get("additionalMetadata") or {}) | {"context": case.get("context")},
            result=result,
            position=place,
        )


def _result(case: Row) -> TrialResult:
    metrics = _metrics(case)
    # DeepEval's mean of a metric leaves out the cases that it failed on.
    scores = {name: number(each.get("score")) for name, each in metrics.items() if not each.get("error")}
    explanations = {name: each.get("error") or each.get("reason") for name, each in metrics.items()}
    if case.get("success") is not None:
        failed = [name for name, each in metrics.items() if each.get("success") is False and not each.get("flaky")]
        # A grader that broke has not failed the answer.
        is_unknown = bool(failed) and all(metrics[name].get("error") for name in failed)
        scores["pass"] = math.nan if is_unknown else number(case["success"])
        explanations["pass"] = "; ".join(f"{name}: {explanations[name] or 'failed'}" for name in failed)
    return TrialResult(
        output=case.get("actualOutput"),
        tool_calls=_tool_calls(case) or None,
        scores=scores or None,
        explanations={name: text for name, text in explanations.items() if text} or None,
        input_tokens=case.get("inputTokenCount"),
        output_tokens=case.get("outputTokenCount"),
        cost=case.get("tokenCost"),
        latency=case.get("completionTime"),
    )


def _tool_calls(case: Row) -> list[Row]:
    calls = (call for part in (case, *(case.get("turns") or ())) for call in part.get("toolsCalled") or ())
    # Older versions list only their names.
    named = (call if isinstance(call, dict) else {"name": call} for call in calls)
    return [{"name": call.get("name"), "arguments": call.get("inputParameters")} for call in named]
