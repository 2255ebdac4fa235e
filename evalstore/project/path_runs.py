"""A path as a run: another tool's log, or a plain table of outputs. The readers are imported at first use."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from evalstore.formats.source import split_part
from evalstore.project.current_cases import CurrentCases
from evalstore.runs.record import Run
from evalstore.secrets.redaction import Redactor
from evalstore.store.store import Store
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.importers.base import LoggedRun
    from evalstore.importers.pairing import NamedRun
    from evalstore.importers.production import RandomSample


class PathRuns:
    def __init__(
        self, store: Store, cases: CurrentCases, environment: Callable[[], AbstractContextManager[Redactor]]
    ) -> None:
        self._store, self._cases, self._environment = store, cases, environment
        self._logs: dict[Path, dict[Path, list[LoggedRun]]] = {}
        # What was guessed in reading files of outputs.
        self.notes: list[str] = []

    def import_run(self, given: Path, message: str | None = None, sample: "RandomSample | None" = None) -> Run:
        """`given` may end in #PART, which picks one of a log's runs or a workbook's sheets."""
        from evalstore.importers.chat_logs import read_chat_log
        from evalstore.importers.logs import import_log
        from evalstore.importers.output_files import has_outputs, outputs_source, table_as_log
        from evalstore.importers.outputs import import_outputs
        from evalstore.importers.pairing import pick
        from evalstore.importers.registry import reading

        path, part = split_part(given)
        runs, cases = self._runs_in(path), self._cases
        with self._environment() as redactor:
            source = outputs_source(given, cases.config.fields) if runs is None else None
            if source and not has_outputs(source) and (chats := read_chat_log(source)):
                runs, part = [chats.as_run(path, sample)], None
            elif source and cases.are_defined:
                if sample:
                    raise InputError(
                        f"{given} answers the project's cases, so it is imported whole", "leave out --sample"
                    )
                run = import_outputs(self._store, cases.dataset(), cases.config.fields, source, message, redactor)
                self.notes += source.notes()
                return run
            logged = table_as_log(given, cases.config.fields) if runs is None else pick(runs, path, part)
            with reading(str(given)):
                logged = sample.of_run(logged) if sample else logged
            run = import_log(self._store, cases.dataset_if_any, logged, str(given), message, redactor)
            self.notes += logged.notes
            return run

    def holds_logs(self, folder: Path) -> bool:
        from evalstore.importers.registry import holds_logs

        return bool(self._logs.get(folder)) or holds_logs(folder)

    def names_in(self, name: str) -> list[str]:
        """A name for each run of a log or of a folder of logs, the earliest first."""
        runs = self._named(name)
        if len(runs) > 1 and not runs[-1].has_samples():
            runs.pop()
        return [run.name for run in runs] or [name]

    def pairs_in(self, baseline: str | None, candidate: str) -> list[tuple[str, str]]:
        """The runs of two paths, or of one, that are to be compared: like with like, the earlier as the baseline."""
        from evalstore.importers.pairing import pairs_between, pairs_within

        after = self._named(candidate)
        pairs = pairs_within(after) if baseline is None else pairs_between(self._named(baseline), after)
        return [(first.name, second.name) for first, second in pairs]

    def only_pair(self, baseline: str | None, candidate: str) -> tuple[str, str]:
        """Of paths that hold several runs. Raises InputError unless one pair speaks for all of the latest log."""
        from evalstore.importers.pairing import latest_of_each

        pairs, runs = self.pairs_in(baseline, candidate), self._named(candidate)
        latest = latest_of_each(runs)
        if baseline is None:
            latest = [run for run in latest if run.logged.files == runs[-1].logged.files]
        if len(pairs) == 1 and {run.name for run in latest} <= set(pairs[0]):
            return pairs[0]
        given = [name for name in (baseline, candidate) if name is not None]
        subject = f"{baseline} and {candidate} hold" if baseline else f"{candidate} holds"
        if pairs:
            listed = "".join(f"\n  {shlex.join(pair)}" for pair in pairs)
            raise InputError(
                f"{subject} several runs, which pair like this:{listed}",
                f"give one pair, or see them all with: {shlex.join(['evalstore', 'view', *given])}",
            )
        listed = "".join(f"\n  {shlex.quote(own)}" for name in given for own in self.names_in(name))
        raise InputError(f"{subject} several runs, and no two are of one task:{listed}", "name the two to compare")

    def _named(self, name: str) -> "list[NamedRun]":
        """Empty for a plain table."""
        from evalstore.importers.pairing import NamedRun, pick, start_time

        path, part = split_part(Path(name))
        runs = self._runs_in(path) or []
        if len(runs) == 1 or (runs and part):
            return [NamedRun(name, pick(runs, path, part))]
        named = [
            NamedRun(own_name, run)
            for source, own in self._logs[path].items()
            for own_name, run in zip(self._names(name if source == path else str(source), own), own, strict=True)
        ]
        if not named or not path.is_dir():
            return named
        # A run that failed at its start leaves a log with no samples. The latest stays, so none ships in its place.
        *earlier, latest = sorted(named, key=lambda run: start_time(run.logged))
        return [*filter(NamedRun.has_samples, earlier), latest]

    def _names(self, log: str, runs: "list[LoggedRun]") -> list[str]:
        """By its task or its prompt; by its number where that name is not its alone, or would show a key."""
        from evalstore.importers.pairing import part_name

        if len(runs) == 1:
            return [log]
        parts, names = list(map(part_name, runs)), []
        with self._environment() as redactor:
            for number, (run, part) in enumerate(zip(runs, parts, strict=True), 1):
                redactor.without_credentials(run.settings)
                is_usable = part and not part.isdecimal() and parts.count(part) == 1 and redactor.redact(part) == part
                names.append(f"{log.rstrip('/')}#{part if is_usable else number}")
        return names

    def _runs_in(self, path: Path) -> "list[LoggedRun] | None":
        from evalstore.importers.registry import logs_at

        if path not in self._logs:
            logs = logs_at(path) if path.exists() else {}
            self._logs |= {source: {source: runs} for source, runs in logs.items()} | {path: logs}
        return [run for runs in self._logs[path].values() for run in runs] if self._logs[path] else None
