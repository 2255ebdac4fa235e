"""The part of the Python API that is about judges and people."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from evalstore.cases.fields import HOLDOUT, Fields
from evalstore.project.project_setup import PathLike, ProjectSetup, scored_runs
from evalstore.project.run_names import default_candidate, default_pair, resolve_run, usual_runs
from evalstore.project.workspace import Workspace
from evalstore.text import as_names
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement
    from evalstore.analysis.case_view import CaseView
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.pairwise import Pairwise
    from evalstore.project.feedback import Feedback
    from evalstore.project.judging import Docket, JudgePlan
    from evalstore.project.review import Review
    from evalstore.runner.runner import Control, Progress
    from evalstore.stats.agreement import Weights


class ProjectGrading(ProjectSetup):
    def judge(
        self,
        run: str | None = None,
        *,
        scorers: Sequence[str] = (),
        split: str | None = None,
        retry_errors: bool = False,
        max_cost: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Outcome:
        """Gets the verdicts that a run lacks. With `retry_errors`, the unreadable ones are asked for again too."""
        from evalstore.runner.runner import Control

        space = self._space()
        run = run or default_candidate(space)
        docket = _docket(space, run, scorers, split)
        return self._judged(space, run, docket, Control(progress, None, max_cost), split, retry_errors=retry_errors)

    def dry_judge(
        self,
        run: str | None = None,
        *,
        scorers: Sequence[str] = (),
        split: str | None = None,
        retry_errors: bool = False,
    ) -> dict[str, JudgePlan]:
        """What `judge` would do, for each scorer. It asks nothing and needs no key."""
        space = self._reading(run)
        return _docket(space, run or default_candidate(space), scorers, split).plans(retry_errors=retry_errors)

    @staticmethod
    def _judged(
        space: Workspace, name: str, docket: Docket, control: Control, split: str | None, *, retry_errors: bool = False
    ) -> Outcome:
        from evalstore.analysis.outcome import outcome

        run = resolve_run(space, name)
        judging = docket.hear(control, name, retry_errors=retry_errors)
        split = split or (HOLDOUT if run.record.split == HOLDOUT else None)
        return msgspec.structs.replace(
            outcome(space, run, name if space.store.refs.get(name) else None, split), judging=judging
        )

    def pairwise(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        judge: str | None = None,
        rubric: str | None = None,
        split: str | None = None,
        retry_errors: bool = False,
        max_cost: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Pairwise:
        """`judge` is a system's name, and by default the judge of the project's scorers."""
        from evalstore.analysis.pairwise import choose_judge, pairwise
        from evalstore.runner.runner import Control

        space = self._space()
        scorer, names = choose_judge(space, judge, rubric), default_pair(space, baseline, candidate)
        control = Control(progress, None, max_cost)
        return pairwise(space, scored_runs(space, names, split), names, scorer, control, retry_errors=retry_errors)

    def review(
        self,
        runs: Sequence[str] = (),
        *,
        scorer: str | None = None,
        split: str | None = None,
        sample: int | None = None,
        ids: Sequence[str] = (),
        author: str | None = None,
    ) -> Review:
        """The answers that await a label. Without `runs`, of the two that a bare `diff` would compare."""
        from evalstore.project.review import Review

        space = self._space()
        found = [resolve_run(space, name) for name in as_names(runs) or usual_runs(space) or [default_candidate(space)]]
        return Review(space, found, scorer, split=split, sample=sample, ids=as_names(ids), author=author)

    def review_sheet(self, path: PathLike, runs: Sequence[str] = (), **options: Any) -> int:
        """Writes what `review` gives as CSV, and gives the number of rows."""
        from evalstore.project.sheets import write_sheet

        return write_sheet(self.review(runs, **options), Path(path))

    def import_labels(
        self,
        path: PathLike,
        runs: Sequence[str] = (),
        *,
        scorer: str | None = None,
        split: str | None = None,
        author: str | None = None,
    ) -> int:
        """From a sheet that was filled in, or any file with `id` and `score`. Gives their number."""
        from evalstore.project.sheets import take_sheet

        return take_sheet(self.review(runs, scorer=scorer, split=split, author=author), Path(path))

    def overrule(
        self,
        run: str,
        case: str | int,
        grade: str | int | bool,
        *,
        note: str,
        scorer: str | None = None,
        trial: str | int | None = None,
        author: str | None = None,
    ) -> CaseView:
        """Puts a person's grade in place of a scorer's, for this run's answer to the case."""
        from evalstore.analysis.case_view import show

        space = self._space()
        self.review([run], scorer=scorer, ids=[str(case)], author=author).overrule(grade, note, trial)
        return show(space, str(case), [(run, resolve_run(space, run))])

    def agree(
        self,
        a: PathLike,
        b: PathLike | None = None,
        *,
        run: str | None = None,
        scorer: str | None = None,
        split: str | None = None,
        weights: Weights | None = None,
    ) -> Agreement:
        """Each side is a measure, `labels`, `labels:AUTHOR` or a file. A judge alone is compared with itself."""
        from evalstore.analysis.agreement import GraderComparison
        from evalstore.stats.agreement import Weights

        if weights not in (None, *get_args(Weights)):
            raise InputError(f"there are no weights {weights!r}", "use none, linear or quadratic")
        return GraderComparison(self._reading(run), run, scorer, split).agreement(
            str(a), None if b is None else str(b), weights
        )

    def feedback(
        self,
        rows: PathLike | Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        fields: Mapping[str, str | list[str]] | None = None,
        dry_run: bool = False,
    ) -> Feedback:
        """Adds new dev cases to the case file. `fields` names the columns of `rows`, where they differ."""
        from evalstore.project.feedback import add_feedback, offered_rows

        space = self._space()
        named = Fields(**fields) if fields else None  # type: ignore[arg-type]
        return add_feedback(space, *offered_rows(space, rows, named), source, dry_run=dry_run)


def _docket(space: Workspace, run: str, scorers: Sequence[str], split: str | None) -> Docket:
    from evalstore.project.judging import Docket

    docket = Docket(space, resolve_run(space, run), as_names(scorers), split)
    if not docket.judges:
        raise InputError(
            "no scorer of this run is a judge, a verifier or a program",
            'add [scorers.NAME] with type = "judge", a judge and a rubric',
        )
    return docket
