"""lm-evaluation-harness's samples. Each task with each filter is a run."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.formats.json_rows import read_json
from evalstore.formats.opening import each_row
from evalstore.importers.base import LogFile, LoggedRun, LoggedTrial, number, without_label
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.values import Row
from evalstore_objects import InputError

_FILE = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+?)\.jsonl(?:\.gz)?")
_NOT_METRICS = frozenset(("doc_id", "target"))
# These are logged as a log-likelihood, or as that and a length, which is no perplexity and runs the other way.
# Each has the measure whose mean is its logarithm, and what a negated log-likelihood is divided by for that.
_PERPLEXITIES = {
    "perplexity": ("log_perplexity", 1.0),
    "word_perplexity": ("log_word_perplexity", 1.0),
    "byte_perplexity": ("log_byte_perplexity", 1.0),
    "bits_per_byte": ("bits_per_byte", math.log(2)),
}


class _TaskShare(NamedTuple):
    """A sample's part in a metric, whose figure is the sum of the amounts over the sum of the weights."""

    amount: float
    weight: float = 1


class _Survey:
    """What a pass over a file of samples finds. `kinds` names the way in which each metric is summed up."""

    def __init__(self, file: Path, kinds: dict[str, str]) -> None:
        self.kinds = kinds
        self.rows: Counter[str | None] = Counter()
        self._shares: dict[tuple[str | None, str], list[_TaskShare]] = defaultdict(list)
        ids, cases = set(), set()
        for row in each_row(file):
            self.rows[row.get("filter")] += 1
            cases.add(row["doc_id"])
            ids.add(own if isinstance(own := row["doc"].get("id"), str | int) else None)
            for name, share in _shares(row, kinds):
                self._shares[row.get("filter"), name].append(share)
        self.has_ids = None not in ids and len(ids) == len(cases)
        self.mean_weights = {key: sum(each.weight for each in own) / len(own) for key, own in self._shares.items()}

    def gives(self, filter_name: str | None, measure: str, figure: float) -> bool:
        """Whether the measure's mean is the figure."""
        shares = self._shares.get((filter_name, measure), [])
        weight = sum(each.weight for each in shares)
        return weight > 0 and math.isclose(sum(each.amount for each in shares) / weight, figure, abs_tol=1e-6)


def detect(log: LogFile) -> bool:
    """A folder that holds samples, a file of samples, or the file of results beside them."""
    if log.path.is_dir():
        return bool(_samples_files(log.path))
    if "configs" in log.document_keys:
        return isinstance(log.document.get("results"), dict)
    return {"doc_id", "resps"} <= log.row_keys


def has_only_totals(log: LogFile) -> bool:
    """Whether it is the results of a run that logged no samples."""
    return "configs" in log.document_keys and detect(log) and not _samples_files(log.path)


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
        metrics = results.get("configs", {}).get(task, {}).get("metric_list") or []
        survey = _Survey(file, {each["metric"]: each["aggregation"] for each in metrics if _is_perplexity(each)})
        planned = results.get("n-samples", {}).get(task, {}).get("effective")
        sources = [file, results_file] if results else [file]
        for name in survey.rows or [None]:
            part = f"{task} {name or ''}" if len(survey.rows) > 1 else task
            info = _info(results, task, name, f"{part} {stamp}" if has_many_dates else part, survey)
            samples = partial(_samples, file, name, survey)
            measured = f"{task if found else ''} {name}"
            runs.append(LoggedRun(info, samples, sources, planned, results.get("config"), task=measured))
    return runs


def _is_perplexity(metric: Row) -> bool:
    return isinstance(metric.get("metric"), str) and metric.get("aggregation") in ("perplexity", "bits_per_byte")


def _info(results: Row, task: str, filter_name: str | None, part: str, survey: _Survey) -> LogInfo:
    config = results.get("configs", {}).get(task, {})
    lower = [metric for metric, higher in results.get("higher_is_better", {}).get(task, {}).items() if higher is False]
    lower += [name for name, _ in _PERPLEXITIES.values() if (filter_name, name) in survey.mean_weights]
    is_whole = survey.rows[filter_name] >= results.get("n-samples", {}).get(task, {}).get("effective", 0)
    totals = {}
    for key, figure in results.get("results", {}).get(task, {}).items():
        metric, _, own_filter = key.partition(",")
        is_figure = own_filter == (filter_name or "none") and isinstance(figure, int | float) and math.isfinite(figure)
        if is_whole and is_figure and not metric.endswith("_stderr") and not survey.gives(filter_name, metric, figure):
            totals[metric] = figure
    return LogInfo(
        tool="lm-eval",
        part=part,
        model=results.get("model_name"),
        prompt="\n".join(str(config[key]) for key in ("description", "doc_to_text") if config.get(key)) or None,
        params={
            "filter": filter_name,
            "num_fewshot": config.get("num_fewshot"),
            **(config.get("generation_kwargs") or {}),
        },
        started=datetime.fromtimestamp(results["date"], UTC).isoformat() if "date" in results else None,
        lower_is_better=list(dict.fromkeys(lower)),
        totals=totals,
    )


def _shares(row: Row, kinds: dict[str, str]) -> Iterator[tuple[str, _TaskShare]]:
    """By measure. A metric of the whole corpus, such as BLEU, has no value for one sample."""
    for metric in row.get("metrics") or [key for key in row if key not in _NOT_METRICS]:
        value = row.get(metric)
        is_list = isinstance(value, list) and all(isinstance(each, int | float) for each in value)
        if perplexity := _PERPLEXITIES.get(kinds.get(metric, metric)):
            name, unit = perplexity
            if isinstance(value, int | float):
                yield name, _TaskShare(-value / unit)
            elif isinstance(value, list) and is_list and len(value) == 2:
                yield name, _TaskShare(-value[0] / unit, value[1])
        elif isinstance(value, int | float):
            yield metric, _TaskShare(value)
        elif value and is_list and all(isinstance(each, bool) for each in value):
            yield metric, _TaskShare(sum(value), len(value))  # As for each instruction of IFEval's.


def _samples(file: Path, filter_name: str | None, survey: _Survey) -> Iterator[LoggedTrial]:
    for row in each_row(file):
        if row.get("filter") == filter_name:
            # Over the mean weight, so that the mean of the samples is the figure of the task.
            scores = {
                name: number(share.amount / (survey.mean_weights[filter_name, name] or 1))
                for name, share in _shares(row, survey.kinds)
            }
            output, expected = _output_and_label(row)
            yield LoggedTrial(
                id=row["doc"]["id"] if survey.has_ids else None,
                input=without_label(row["doc"])[0],
                expected=expected,
                fields={},
                result=TrialResult(output=output, scores=scores or None),
                position=row["doc_id"],
            )


def _output_and_label(row: Row) -> tuple[Any, Any]:
    """The generated text and the target. For multiple choice, the likeliest choice and the right one, both as text."""
    replies, target = [each[0] for each in row["resps"]], row.get("target")
    if not isinstance(replies[0], list):
        return replies[0], target
    arguments = row["arguments"]
    requests = (
        [(each["arg_0"], each["arg_1"]) for each in arguments.values()] if isinstance(arguments, dict) else arguments
    )
    # For mutual information, each choice is asked about again, with no question before it.
    requests = requests[: len(requests) // 2] if "acc_mutual_info" in row else requests
    if len(requests) == 1:
        # Nothing was chosen: the log only says whether the model would have written the target.
        return requests[0][1] if str(replies[0][1]) == "True" else "", target
    likeliest = max(range(len(requests)), key=lambda at: float(replies[at][0]))
    if len({request[1] for request in requests}) == 1:
        # The choices are beginnings, as in WinoGrande, and the target is their common end.
        # Only the sample's score tells which is right.
        chosen = requests[likeliest][0].strip()
        others = [request[0].strip() for at, request in enumerate(requests) if at != likeliest]
        if row.get("acc") == 0 and len(others) == 1:
            return chosen, others[0]
        return chosen, chosen if row.get("acc") == 1 else None
    choices = [request[1].strip() for request in requests]
    return choices[likeliest], _right_choice(row, choices, likeliest)


def _right_choice(row: Row, choices: list[str], likeliest: int) -> Any:
    """The target is a choice's text, its index or a list of indexes, and is logged as text in each case."""
    target = str(row.get("target")).strip()
    if not re.fullmatch(r"\d+|\[\d+(, \d+)*\]", target):
        return target
    indexes = list(map(int, re.findall(r"\d+", target)))
    # Where the choices are numbers too, the sample's score tells which is meant.
    is_text = target in choices and "acc" in row and (likeliest in indexes) != bool(row["acc"])
    if is_text or max(indexes) >= len(choices):
        return target
    return choices[indexes[0]] if len(indexes) == 1 else [choices[at] for at in indexes]
