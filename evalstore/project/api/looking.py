"""Looking at runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evalstore.project.api.base import ProjectBase
from evalstore.project.run_arguments import RunLike, RunsLike, pair_names, run_name, run_names
from evalstore.text import as_names

if TYPE_CHECKING:
    from evalstore.analysis.blame import Blame
    from evalstore.analysis.case_view import CaseView
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.filters import Where
    from evalstore.analysis.frontier import Frontier
    from evalstore.analysis.history import Log, Ref
    from evalstore.analysis.repeats import Repeats
    from evalstore.analysis.results import Results
    from evalstore.analysis.score import Score
    from evalstore.analysis.standings import Standings
    from evalstore.analysis.status import Status
    from evalstore.stats.intervals import Method


class LookingMethods(ProjectBase):
    def score(
        self,
        run: RunLike | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        failing: bool = False,
    ) -> Score:
        """Each measure's mean and interval, on the current cases with the current scorers. It calls no system.

        With `failing`, it also lists the cases that fail each measure.
        """
        from evalstore.analysis.score import score
        from evalstore.project.scoring import scored_run

        run = run_name(run)
        return score(scored_run(self.opened().reading(run), run, split, method), as_names(by), failing=failing)

    def standings(
        self,
        runs: RunsLike,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        failing: bool = False,
    ) -> Standings:
        """The scores of several runs, with each one's paired gap to the best in each measure."""
        from evalstore.project.scoring import rank_runs

        names = run_names(runs)
        return rank_runs(self.opened().reading(*names), names, split, as_names(by), method, failing=failing)

    def frontier(
        self,
        runs: RunsLike,
        *,
        measure: str | None = None,
        axes: Sequence[str] = (),
        limits: Mapping[str, float] = {},
        split: str | None = None,
    ) -> Frontier:
        """Success against what it took. `limits` are the least success, and the most on any other axis."""
        from evalstore.analysis.frontier import frontier
        from evalstore.project.scoring import each_named_or_candidate, scored_runs

        given = run_names(runs)
        project = self.opened().reading(*given)
        names = each_named_or_candidate(project, given)
        return frontier(scored_runs(project, names, split), names, measure, as_names(axes), limits)

    def results(
        self,
        run: RunLike | None = None,
        *,
        split: str | None = None,
        where: Where = None,
        against: RunLike | None = None,
    ) -> Results:
        """A row for each trial, or for each that the filter selects, to be written as a file or made a frame."""
        from evalstore.analysis.results import Results
        from evalstore.project.filtering import filtered_run

        run, against = run_name(run), run_name(against)
        project = self.opened().reading(run, against)
        scored, trials = filtered_run(project, run, where, against, split)
        return Results(scored, trials, project.cases.given_order)

    def repeats(self, run: RunLike | None = None, *, split: str | None = None, by: Sequence[str] = ()) -> Repeats:
        """pass@k and pass^k for every k up to the run's trials, and the unstable cases."""
        from evalstore.analysis.repeats import repeats
        from evalstore.project.scoring import scored_run

        run = run_name(run)
        return repeats(scored_run(self.opened().reading(run), run, split), as_names(by))

    def diff(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        patch: bool = False,
        outputs: bool | int = False,
    ) -> Diff:
        """`patch` adds the changed lines of files. `outputs` adds the changed replies: all, or that many."""
        from evalstore.project.comparing import compare_runs

        baseline, candidate = pair_names(baseline, candidate)
        project = self.opened().reading(baseline, candidate)
        return compare_runs(
            project, baseline, candidate, split=split, by=as_names(by), method=method, patch=patch, outputs=outputs
        )

    def show(self, case: str | int, runs: RunsLike = ()) -> CaseView:
        """One case, with each run's answer and its evidence. Without `runs`, the two that a bare `diff` compares."""
        from evalstore.project.showing import show_case

        names = run_names(runs)
        return show_case(self.opened().reading(*names), str(case), names)

    def blame(self, case: str | int, run: RunLike | None = None) -> Blame:
        """Goes back through a ref's log to the run in which the case's reply last changed."""
        from evalstore.project.showing import blame_case

        run = run_name(run)
        return blame_case(self.opened().reading(run), str(case), run)

    def status(self) -> Status:
        """What has changed since each ref's run, and so what needs a new one."""
        from evalstore.project.status import project_status

        return project_status(self.opened())

    def log(self, ref: str | None = None, *, split: str | None = None, limit: int | None = None) -> Log:
        """Every run, or each value that a ref has had. Newest first."""
        from evalstore.project.history import list_runs

        return list_runs(self.opened(), ref, split, limit)

    def refs(self) -> list[Ref]:
        from evalstore.project.history import list_refs

        return list_refs(self.opened())

    def ref(self, name: str, run: RunLike | None = None) -> Ref:
        """Where a name points; with `run`, after moving it there."""
        from evalstore.project.history import move_ref, read_ref

        run = run_name(run)
        return read_ref(self.opened().reading(name), name) if run is None else move_ref(self.opened(), name, run)

    def cat(self, name: str) -> bytes:
        """A pinned report, a run's record, a run's file (`RUN:PATH`), or any object by its hash."""
        from evalstore.project.cat import contents

        run, colon, _ = name.partition(":")
        return contents(self.opened().reading(run if colon else None), name)
