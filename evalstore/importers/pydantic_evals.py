"""pydantic-evals' reports, as `EvaluationReportAdapter` writes them."""

import math
import re
from collections.abc import Iterator
from functools import partial

from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, number
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.faults.logged import fault_in
from evalstore.values import Row


def detect(log: LogFile) -> bool:
    if not {"name", "cases"} <= log.document_keys:
        return False
    cases = log.document["cases"]
    return isinstance(cases, list) and (not cases or "task_duration" in cases[0])


def read(log: LogFile) -> list[LoggedRun]:
    report = log.document
    metadata = report.get("experiment_metadata") or {}
    info = LogInfo(tool="pydantic-evals", part=report.get("name"), params=metadata, scores_vary=True)
    cases = [*report["cases"], *(report.get("failures") or ())]
    return [LoggedRun(info, partial(_samples, cases), [log.path], settings=metadata)]


def _samples(cases: list[Row]) -> Iterator[LoggedTrial]:
    for case in cases:
        name = case.get("source_case_name") or case["name"]
        trial = re.search(r"\[(\d+)/\d+\]$", case["name"]) if case.get("source_case_name") else None
        found = {**(case.get("assertions") or {}), **(case.get("scores") or {})}
        scores = {failure["name"]: math.nan for failure in case.get("evaluator_failures") or ()}
        explanations = {each["name"]: each.get("error_message") for each in case.get("evaluator_failures") or ()}
        explanations |= {key: each.get("reason") for key, each in found.items()}
        metrics = case.get("metrics") or {}
        result = TrialResult(
            output=case.get("output"),
            error=case.get("error_message"),
            traceback=case.get("error_stacktrace"),
            fault=fault_in(case.get("error_message")),
            explanations={key: text for key, text in explanations.items() if text} or None,
            scores=scores | {key: number(each["value"]) for key, each in found.items()} or None,
            latency=case.get("task_duration"),
            input_tokens=metrics.get("input_tokens"),
            output_tokens=metrics.get("output_tokens"),
            cost=metrics.get("cost"),
        )
        fields = case["metadata"] if isinstance(case.get("metadata"), dict) else {}
        own_id = None if re.fullmatch(r"Case \d+", name) else name
        yield LoggedTrial(
            id=own_id,
            input=case["inputs"],
            expected=case.get("expected_output"),
            fields=fields,
            result=result,
            trial=trial[1] if trial else None,
            position=name,
        )
