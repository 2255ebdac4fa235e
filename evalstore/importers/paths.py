"""A path as a run: another tool's log, or a plain table of outputs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evalstore.cases.fields import derived_id
from evalstore.formats.columns import by_column
from evalstore.formats.source import split_part
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.importers.logs import import_log
from evalstore.importers.output_files import outputs_source, result_columns
from evalstore.importers.outputs import import_outputs
from evalstore.importers.registry import pick, runs_in
from evalstore.project.workspace import Workspace
from evalstore.runs.record import LogInfo, Run
from evalstore.systems.calls import TrialResult


def run_from_path(space: Workspace, given: Path, note: str | None = None) -> Run:
    path, part = split_part(given)
    runs = _runs(space, path)
    with space.environment() as redactor:
        if runs is None and space.has_cases:
            return import_outputs(space, given, note, redactor)
        logged = _table(space, given) if runs is None else pick(runs, path, part)
        current_cases = lambda: space.dataset() if space.has_cases and space.cases_exist() else None  # noqa: E731
        return import_log(space.store, current_cases, logged, str(given), note, redactor)


def each_run(space: Workspace, name: str) -> Sequence[str]:
    """A name for each of a log's runs."""
    path, part = split_part(Path(name))
    runs = [] if part else _runs(space, path) or []
    return [f"{name}#{number}" for number in range(1, len(runs) + 1)] if len(runs) > 1 else [name]


def _runs(space: Workspace, path: Path) -> list[LoggedRun] | None:
    if path not in space.logs:
        space.logs[path] = runs_in(path) if path.exists() else None
    runs: list[LoggedRun] | None = space.logs[path]
    return runs


def _table(space: Workspace, path: Path) -> LoggedRun:
    """With no project, a table's own `input` and `expected` columns make its cases."""
    source = outputs_source(path, space.cases.fields)

    def samples() -> Iterator[LoggedTrial]:
        for batch in by_column(source):
            results = result_columns(batch)
            trials = results.pop("trial", [None] * len(batch.rows))
            rows = zip(batch.ids("id"), batch.get("input"), batch.get("expected"), trials, strict=True)
            for index, (case, given, expected, trial) in enumerate(rows):
                if case is None and given in (None, ""):
                    raise batch.error(index, "the row has neither an id nor an input")
                result = TrialResult(**{name: values[index] for name, values in results.items()})
                yield LoggedTrial(case, None if given == "" else given, expected, {}, result, trial, derived_id(given))

    return LoggedRun(LogInfo(tool="a table"), samples, [split_part(path)[0]])
