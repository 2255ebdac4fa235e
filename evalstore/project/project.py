"""The Python API. Each command of the CLI is one method here.

A stage is imported when it is first used, because start-up is most of a small job's time.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalstore.project.project_running import ProjectRunning
from evalstore.project.project_setup import PathLike, checked_method, scored_runs
from evalstore.project.project_sharing import ProjectSharing
from evalstore.project.run_names import default_candidate, default_pair, each_named, gated_runs, resolve_run, usual_runs
from evalstore.stats.intervals import Method
from evalstore.text import as_names
from evalstore_objects import InputError, canonical

if TYPE_CHECKING:
    from evalstore.analysis.blame import Blame
    from evalstore.analysis.case_view import CaseView
    from evalstore.analysis.cases import CaseSet
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.frontier import Frontier
    from evalstore.analysis.history import Log, Ref
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.power import Power
    from evalstore.analysis.repeats import Repeats
    from evalstore.analysis.results import Results
    from evalstore.analysis.score import Score
    from evalstore.analysis.standings import Standings
    from evalstore.analysis.status import Status
    from evalstore.gate.spec import Spec
    from evalstore.gate.verdict import Gate
    from evalstore.reports.report import Format, Report


class Project(ProjectRunning, ProjectSharing):
    """Cases, systems and scorers, with a store. Every call reads the files anew, as a new command would."""

    def cases(self, *files: PathLike, by: Sequence[str] = ()) -> CaseSet:
        """Checks the project's cases, or those in other files, and counts them. It stores nothing."""
        from evalstore.analysis.cases import describe_cases

        return describe_cases(self._space(files).scratch(), as_names(by))

    def dump_cases(self, *files: PathLike) -> Iterator[bytes]:
        """The cases as they are read, as lines of JSON, in the natural order of their ids."""
        from evalstore.formats.writing import json_lines

        return json_lines(self._space(files).scratch().dataset().cases())

    def read_cases(self, *files: PathLike) -> list[dict[str, Any]]:
        return list(map(canonical.decode, self.dump_cases(*files)))

    def import_run(self, path: PathLike, ref: str | None = None, *, note: str | None = None) -> Outcome:
        """Takes in a file of outputs, another tool's log, or an export."""
        from evalstore.analysis.outcome import outcome
        from evalstore.importers.paths import run_from_path
        from evalstore.runs.exporting import is_export

        space, path = self._space(), Path(path)
        if ref is not None:
            space.store.check_ref_name(ref)
        if is_export(path):
            from evalstore.verify.targets import import_export

            run = import_export(space.store, path)
        else:
            run = run_from_path(space, path, note)
        if ref is not None:
            space.store.refs.move(ref, run.hash, f"import {path.name}")
        return outcome(space, run, ref, None)

    def export(self, run: str, out: PathLike) -> str:
        """Writes a run and all that it reaches as plain files. Gives the run's ID."""
        from evalstore.runs.exporting import export_run

        space = self._reading(run)
        found = resolve_run(space, run)
        export_run(space.store, found, Path(out))
        return found.id

    def amend(
        self,
        run: str,
        outputs: Mapping[str, Any] | PathLike,
        *,
        note: str,
        trial: str | int | None = None,
        ref: str | None = None,
    ) -> Outcome:
        """A new run with corrected outputs: by case id, or in an outputs file. A ref given as `run` moves to it."""
        from evalstore.analysis.outcome import outcome
        from evalstore.project.amending import read_corrections
        from evalstore.runs.amending import amend_run

        space = self._space()
        parent = resolve_run(space, run)
        moved = ref or (run if space.store.refs.get(run) else None)
        if moved:
            space.store.check_ref_name(moved)
        with space.environment() as redactor:
            changes = [
                (case, label, redactor.redact(new))
                for case, label, new in read_corrections(space, parent, outputs, trial)
            ]
            amended = amend_run(space.store, parent, changes, redactor.redact(note))
        if moved:
            space.store.refs.move(moved, amended.hash, "amend", expect=... if ref else parent.hash)
        return outcome(space, amended, moved, None)

    def score(
        self, run: str | None = None, *, split: str | None = None, by: Sequence[str] = (), method: Method = "default"
    ) -> Score:
        """Each measure's mean and interval, on the current cases with the current scorers. It calls no system."""
        from evalstore.analysis.score import score

        space = self._reading(run)
        return score(scored_runs(space, [run or default_candidate(space)], split, method), as_names(by))

    def standings(
        self, runs: Sequence[str], *, split: str | None = None, by: Sequence[str] = (), method: Method = "default"
    ) -> Standings:
        """The scores of several runs, with each one's paired gap to the best in each measure."""
        from evalstore.analysis.standings import standings

        space = self._reading(*as_names(runs))
        names = each_named(space, as_names(runs) or [default_candidate(space)])
        if any(resolve_run(space, name).has_own_cases for name in names):
            # Each is scored on its own cases, which may be another task's altogether.
            return standings(
                lambda places: scored_runs(space, [names[at] for at in places], split, method), names, as_names(by)
            )
        every = scored_runs(space, names, split, method)
        return standings(lambda places: every.only(*places), names, as_names(by))

    def frontier(
        self,
        runs: Sequence[str],
        *,
        measure: str | None = None,
        axes: Sequence[str] = (),
        limits: Mapping[str, float] = {},
        split: str | None = None,
    ) -> Frontier:
        """Success against what it took. `limits` are the least success, and the most on any other axis."""
        from evalstore.analysis.frontier import frontier

        space = self._reading(*as_names(runs))
        names = each_named(space, as_names(runs) or [default_candidate(space)])
        return frontier(scored_runs(space, names, split), names, measure, as_names(axes), limits)

    def results(self, run: str | None = None, *, split: str | None = None) -> Results:
        """A row for each trial, to be written as a file or made a frame."""
        from evalstore.analysis.results import Results

        space = self._reading(run)
        return Results(scored_runs(space, [run or default_candidate(space)], split))

    def repeats(self, run: str | None = None, *, split: str | None = None, by: Sequence[str] = ()) -> Repeats:
        """pass@k and pass^k for every k up to the run's trials, and the unstable cases."""
        from evalstore.analysis.repeats import repeats

        space = self._reading(run)
        return repeats(scored_runs(space, [run or default_candidate(space)], split), as_names(by))

    def power(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        split: str | None = None,
        effect: float | None = None,
        variance: float | None = None,
        within: float | None = None,
        cases: int | None = None,
        alpha: float = 0.05,
        power: float = 0.8,
    ) -> Power:
        """How many cases or repeats show an effect: from two runs, or from the `variance` of one case's difference."""
        from evalstore.analysis.power import power_from_figures, power_from_runs

        if variance is not None and not (baseline or candidate):
            return power_from_figures(variance, within, cases, effect, alpha, power)
        if (variance, within, cases) != (None, None, None):
            raise InputError(
                "give either runs, or a variance with the figures that go with it",
                "leave out the runs, or --variance, --within and --size",
            )
        space = self._reading(baseline, candidate)
        return power_from_runs(
            scored_runs(space, default_pair(space, baseline, candidate), split), effect, alpha, power
        )

    def gate(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        promote: bool = False,
    ) -> Gate:
        """Whether the candidate may ship. A lone run is held to the rules that need no baseline."""
        from evalstore.project.gating import gate

        space = self._space() if promote else self._reading(baseline, candidate)
        return gate(space, gated_runs(space, baseline, candidate), split, as_names(by), promote=promote)

    def spec(self, file: PathLike | None = None, *, template: bool = False) -> Spec:
        """Checks acceptance criteria: the gate's, or those in `file`. With `template`, it first writes that file."""
        from evalstore.gate.spec import describe_spec

        return describe_spec(self._space(), None if file is None else Path(file), template=template)

    def diff(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        patch: bool = False,
        outputs: bool | int = False,
    ) -> Diff:
        """`patch` adds the changed lines of files. `outputs` adds the changed replies: all, or that many."""
        from evalstore.analysis.diff import diff, with_outputs, working_copy_notes

        space = self._reading(baseline, candidate)
        names = default_pair(space, baseline, candidate)
        pair = scored_runs(space, names, split, method)
        notes = working_copy_notes(space, list(zip(names, pair.runs, strict=True)))
        found = msgspec.structs.replace(diff(pair, as_names(by), patch=patch), names=names, notes=notes)
        return with_outputs(pair, found, None if outputs is True else outputs) if outputs else found

    def show(self, case: str | int, runs: Sequence[str] = ()) -> CaseView:
        """Without `runs`, the two that a bare `diff` would compare."""
        from evalstore.analysis.case_view import show

        space = self._reading(*as_names(runs))
        return show(
            space, str(case), [(name, resolve_run(space, name)) for name in as_names(runs) or usual_runs(space)]
        )

    def blame(self, case: str | int, run: str | None = None) -> Blame:
        """Goes back through a ref's log to the run in which the case's reply last changed."""
        from evalstore.analysis.blame import blame

        space = self._reading(run)
        return blame(space, str(case), run or default_candidate(space))

    def status(self) -> Status:
        from evalstore.analysis.status import status

        space = self._space()
        return status(space if space.store.objects.exists() else space.scratch())

    def log(self, ref: str | None = None, *, split: str | None = None, limit: int | None = None) -> Log:
        """Every run, or each value that a ref has had. Newest first."""
        from evalstore.analysis.history import log

        return log(self._space(), ref, split, limit)

    def refs(self) -> list[Ref]:
        from evalstore.analysis.history import refs

        return refs(self._space())

    def ref(self, name: str, run: str | None = None) -> Ref:
        """Where a name points; with `run`, after moving it there."""
        from evalstore.analysis.history import Ref

        space = self._space() if run else self._reading(name)
        target = resolve_run(space, run or name)
        if run is not None:
            space.store.check_ref_name(name)
            space.store.refs.move(name, target.hash, f"ref {run}")
        return Ref(name, target.id)

    def cat(self, name: str) -> bytes:
        """A pinned report, a run's record, a run's file (`RUN:PATH`), or any object by its hash."""
        from evalstore.project.cat import contents

        return contents(self._reading(name.partition(":")[0]) if ":" in name else self._space(), name)

    def report(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        out: PathLike | None = None,
        pin: str | None = None,
        format: Format | None = None,
    ) -> Report:
        """Of two runs, or a pin's again. An `out` in .html asks for HTML. Only a report that verifies is pinned."""
        from evalstore.project.reporting import report_on

        if format not in (None, "markdown", "html"):
            raise InputError(f"there is no format {format!r} for a report", "use markdown or html")
        format = format or ("html" if Path(out or "").suffix.lower() in (".html", ".htm") else "markdown")
        space = self._space() if pin else self._reading(baseline, candidate)
        report = report_on(space, baseline, candidate, split, as_names(by), checked_method(method), format, pin)
        if out is not None:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            Path(out).write_bytes(report.content)
        return report
