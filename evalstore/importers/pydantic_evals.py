"""pydantic-evals' reports, as `EvaluationReportAdapter` writes them."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evalstore.importers.base import LoggedRun, LoggedTrial, number
from evalstore.runs.record import LogInfo
from evalstore.values import Row


def read_report(report: Row, path: Path) -> LoggedRun:
    about = report.get("experiment_metadata") or {}
    info = LogInfo(tool="pydantic-evals", part=report.get("name"), params=about, scores_vary=True)
    return LoggedRun(
        info, partial(_samples, [*report["cases"], *(report.get("failures") or ())]), [path], settings=about
    )


def _samples(cases: list[Row]) -> Iterator[LoggedTrial]:
    for case in cases:
        name = case.get("source_case_name") or case["name"]
        trial = re.search(r"\[(\d+)/\d+\]$", case["name"]) if case.get("source_case_name") else None
        found = {**(case.get("assertions") or {}), **(case.get("scores") or {})}
        scores = {failure["name"]: math.nan for failure in case.get("evaluator_failures") or ()}
        metrics = case.get("metrics") or {}
        result = {
            "output": case.get("output"),
            "error": case.get("error_message"),
            "traceback": case.get("error_stacktrace"),
            "scores": scores | {key: number(each["value"]) for key, each in found.items()} or None,
            "latency": case.get("task_duration"),
            **{key: metrics.get(key) for key in ("input_tokens", "output_tokens", "cost")},
        }
        fields = case["metadata"] if isinstance(case.get("metadata"), dict) else {}
        own_id = None if re.fullmatch(r"Case \d+", name) else name
        yield LoggedTrial(own_id, case["inputs"], case.get("expected_output"), fields, result, trial and trial[1], name)
