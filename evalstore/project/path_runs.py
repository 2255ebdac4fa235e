"""A path as a run: another tool's log, or a plain table of outputs. The readers are imported at first use."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from evalstore.formats.source import split_part
from evalstore.project.current_cases import CurrentCases
from evalstore.runs.record import Run
from evalstore.secrets import Redactor
from evalstore.store.store import Store

if TYPE_CHECKING:
    from evalstore.importers.base import LoggedRun


class PathRuns:
    def __init__(
        self, store: Store, cases: CurrentCases, environment: Callable[[], AbstractContextManager[Redactor]]
    ) -> None:
        self._store, self._cases, self._environment = store, cases, environment
        self._logs: dict[Path, list[LoggedRun] | None] = {}

    def import_run(self, given: Path, message: str | None = None) -> Run:
        """`given` may end in #PART, which picks one of a log's runs or a workbook's sheets."""
        from evalstore.importers.logs import import_log
        from evalstore.importers.output_files import table_as_log
        from evalstore.importers.outputs import import_outputs
        from evalstore.importers.registry import pick

        path, part = split_part(given)
        runs, cases = self._runs_in(path), self._cases
        with self._environment() as redactor:
            if runs is None and cases.are_defined:
                return import_outputs(self._store, cases.dataset(), cases.config.fields, given, message, redactor)
            logged = table_as_log(given, cases.config.fields) if runs is None else pick(runs, path, part)
            return import_log(self._store, cases.dataset_if_any, logged, str(given), message, redactor)

    def names_in(self, name: str) -> list[str]:
        """A name for each of a log's runs."""
        path, part = split_part(Path(name))
        count = 1 if part else len(self._runs_in(path) or ())
        return [f"{name}#{number}" for number in range(1, count + 1)] if count > 1 else [name]

    def _runs_in(self, path: Path) -> "list[LoggedRun] | None":
        from evalstore.importers.registry import runs_in

        if path not in self._logs:
            self._logs[path] = runs_in(path) if path.exists() else None
        return self._logs[path]
