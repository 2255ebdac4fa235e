"""lm-evaluation-harness's samples. Each task with each filter is a run."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.formats.json_rows import read_json
from evalstore.formats.opening import each_row
from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, number, without_label
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.values import Row
from evalstore_objects import InputError

_FILE = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+?)\.jsonl(?:\.gz)?")
_NOT_METRICS = frozenset(("doc_id", "target"))


def detect(log: LogFile) -> bool:
    """A folder that holds samples, a file of samples, or the file of results beside them."""
    if log.path.is_dir():
        return bool(_samples_files(log.path))
    if "configs" in log.document_keys:
        return isinstance(log.document.get("results"), dict)
    return {"doc_id", "resps"} <= log.row_keys


def read(log: LogFile) -> list[LoggedRun]:
    files = [log.path] if log.format == ".jsonl" else _samples_files(log.path)
    if not files:
        raise InputError(
            f"{log.name} has only totals, and there are no samples beside it", "run lm-eval with --log_samples"
        )
    return _read_samples(files)


def _samples_files(path: Path) -> list[Path]:
    """The files of samples in a folder, or those that go with a results file."""
    if path.is_dir():
        return sorted(file for pattern in ("", "*/", "*/*/") for file in path.glob(f"{pattern}samples_*.jsonl*"))
    stamp = path.stem.removeprefix("results_")
    return sorted(file for file in path.parent.glob("samples_*.jsonl*") if stamp in file.name)


def _read_samples(files: list[Path]) -> list[LoggedRun]:
    named = {file: _FILE.fullmatch(file.name) for file in files}
    has_many_dates = len({found[2] for found in named.values() if found}) > 1
    runs = []
    for file, found in named.items():
        task, stamp = found.groups() if found else (file.stem, "")
        results_file = file.with_name(f"results_{stamp}.json")
        results = read_json(results_file, str(results_file)) if results_file.is_file() else {}
        config = results.get("configs", {}).get(task, {})
        filters, ids, cases = _survey(file)
        for name in filters:
            part = task
            if len(filters) > 1:
                part += f" {name or ''}"
            if has_many_dates:
                part += f" {stamp}"
            info = LogInfo(
                tool="lm-eval",
                part=part,
                model=results.get("model_name"),
                prompt="\n".join(str(config[key]) for key in ("description", "doc_to_text") if config.get(key)) or None,
                params={
                    "filter": name,
                    "num_fewshot": config.get("num_fewshot"),
                    **(config.get("generation_kwargs") or {}),
                },
                started=datetime.fromtimestamp(results["date"], UTC).isoformat() if "date" in results else None,
                lower_is_better=[
                    metric
                    for metric, higher in results.get("higher_is_better", {}).get(task, {}).items()
                    if higher is False
                ],
            )
            planned = results.get("n-samples", {}).get(task, {}).get("effective")
            sources = [file, results_file] if results else [file]
            runs.append(
                LoggedRun(
                    info, partial(_samples, file, name, has_ids=ids == cases), sources, planned, results.get("config")
                )
            )
    return runs


def _survey(file: Path) -> tuple[list[str | None], int, int]:
    """A file's filters, its number of distinct ids (0 unless every case has one), and its number of cases."""
    filters: dict[str | None, None] = {}
    ids, cases = set(), set()
    for row in each_row(file):
        filters[row.get("filter")] = None
        cases.add(row["doc_id"])
        ids.add(own if isinstance(own := row["doc"].get("id"), str | int) else None)
    return list(filters) or [None], 0 if None in ids else len(ids), len(cases)


def _samples(file: Path, name: str | None, *, has_ids: bool) -> Iterator[LoggedTrial]:
    for row in each_row(file):
        if row.get("filter") == name:
            metrics = row.get("metrics") or [key for key in row if key not in _NOT_METRICS]
            # A metric of the whole corpus, such as BLEU, has no value for one sample.
            scores = {metric: number(value) for metric in metrics if isinstance(value := row.get(metric), int | float)}
            yield LoggedTrial(
                id=row["doc"]["id"] if has_ids else None,
                input=without_label(row["doc"])[0],
                expected=row.get("target"),
                fields={},
                result=TrialResult(output=_output(row), scores=scores or None),
                position=row["doc_id"],
            )


def _output(row: Row) -> Any:
    """The generated text; for a task of log-likelihoods, the likeliest choice."""
    replies = [each[0] for each in row["resps"]]
    if not isinstance(replies[0], list):
        return replies[0]
    arguments = row["arguments"]
    choices = (
        [each["arg_1"] for each in arguments.values()]
        if isinstance(arguments, dict)
        else [each[1] for each in arguments]
    )
    return max(zip(replies, choices, strict=True), key=lambda pair: float(pair[0][0]))[1]
