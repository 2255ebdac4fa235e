"""Grades from judges and from people."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalstore.project.api.looking import LookingMethods
from evalstore.project.overrides import PathLike
from evalstore.project.run_arguments import RunLike, RunsLike, pair_names, run_name, run_names
from evalstore.runner.control import Control, Progress
from evalstore.text import as_names
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement
    from evalstore.analysis.case_view import CaseView
    from evalstore.analysis.filters import Where
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.pairwise import Pairwise
    from evalstore.project.review import Review
    from evalstore.scorers.grader import JudgePlan
    from evalstore.scorers.tags import Annotation
    from evalstore.stats.agreement import Weights


class GradingMethods(LookingMethods):
    def judge(
        self,
        run: RunLike | None = None,
        *,
        scorers: Sequence[str] = (),
        split: str | None = None,
        retry_errors: bool = False,
        max_cost: float | None = None,
        batch: bool | None = None,
        progress: Callable[[Progress], None] | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> Outcome:
        """Gets the verdicts that a run lacks. With `retry_errors`, the unreadable ones are asked for again too."""
        from evalstore.project.judging import judge_run

        control = Control(progress, notify, max_cost)
        return judge_run(
            self.opened(), run_name(run), as_names(scorers), split, control, retry_errors=retry_errors, batch=batch
        )

    def dry_judge(
        self,
        run: RunLike | None = None,
        *,
        scorers: Sequence[str] = (),
        split: str | None = None,
        retry_errors: bool = False,
        batch: bool | None = None,
    ) -> dict[str, JudgePlan]:
        """What `judge` would do, for each scorer. It asks nothing and needs no key."""
        from evalstore.project.judging import plan_judging

        run = run_name(run)
        project = self.opened().reading(run)
        return plan_judging(project, run, as_names(scorers), split, retry_errors=retry_errors, is_batch=bool(batch))

    def pairwise(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *,
        judge: str | None = None,
        rubric: str | None = None,
        split: str | None = None,
        retry_errors: bool = False,
        max_cost: float | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> Pairwise:
        """Has a judge choose between two runs' answers. `judge` is a system's name, and by default the scorers' own."""
        from evalstore.project.pairwise import judge_pairwise

        baseline, candidate = pair_names(baseline, candidate)
        return judge_pairwise(
            self.opened(),
            baseline,
            candidate,
            judge_name=judge,
            rubric=rubric,
            split=split,
            control=Control(progress, max_cost=max_cost),
            retry_errors=retry_errors,
        )

    def review(
        self,
        runs: RunsLike = (),
        *,
        scorer: str | None = None,
        split: str | None = None,
        sample: int | None = None,
        ids: Sequence[str] = (),
        author: str | None = None,
        where: Where = None,
        against: RunLike | None = None,
        mine: bool = False,
    ) -> Review:
        """The answers that await a label. Without `runs`, of the two that a bare `diff` would compare.

        With a filter, those of one run's answers that it selects, labelled or not. With `mine`, those that the
        author has graded.
        """
        from evalstore.analysis.filters import CaseFilter
        from evalstore.project.filtered_review import filtered_answers
        from evalstore.project.review import Review, likely_scorers, runs_to_review

        project, ids, against, answers = self.opened(), as_names(ids), run_name(against), None
        if (chosen := CaseFilter.parse(where)) or against:
            if mine:
                raise InputError("--mine shows all of your grades, and takes no filter", "leave out one of them")
            if ids:
                raise InputError("cases are picked either by their ids or by a filter", "add id=ID to the filter")
            run, answers = filtered_answers(project, run_names(runs), chosen, against, split)
            found = [run]
            if scorer is None and len(likely := likely_scorers(project, run, chosen)) == 1:
                [scorer] = likely
        else:
            found = runs_to_review(project, run_names(runs))
        return Review(
            project, found, scorer, split=split, sample=sample, ids=ids, author=author, answers=answers, mine=mine
        )

    def review_sheet(
        self,
        path: PathLike,
        runs: RunsLike = (),
        *,
        scorer: str | None = None,
        split: str | None = None,
        sample: int | None = None,
        ids: Sequence[str] = (),
        author: str | None = None,
        where: Where = None,
        against: RunLike | None = None,
        mine: bool = False,
        notify: Callable[[str], None] = warnings.warn,
    ) -> int:
        """Writes what `review` gives as CSV, and gives the number of rows.

        `notify` is told of the cases that the filter selects, but that have no answer to grade.
        """
        from evalstore.project.sheets import write_sheet

        review = self.review(
            runs,
            scorer=scorer,
            split=split,
            sample=sample,
            ids=ids,
            author=author,
            where=where,
            against=against,
            mine=mine,
        )
        return write_sheet(review, Path(path), notify)

    def import_labels(
        self,
        path: PathLike,
        runs: RunsLike = (),
        *,
        scorer: str | None = None,
        split: str | None = None,
        author: str | None = None,
    ) -> int:
        """From a sheet that was filled in, or any file with `id` and `score` or `tags`. Gives the number of rows."""
        from evalstore.project.review import runs_to_review
        from evalstore.project.sheets import review_of_sheet, take_sheet

        project, sheet = self.opened(), Path(path)
        chosen = runs_to_review(project, run_names(runs))
        return take_sheet(review_of_sheet(project, chosen, sheet, scorer, split=split, author=author), sheet)

    def overrule(
        self,
        run: RunLike,
        case: str | int,
        grade: str | int | bool,
        *,
        note: str,
        scorer: str | None = None,
        trial: str | int | None = None,
        author: str | None = None,
    ) -> CaseView:
        """Puts a person's grade in place of a scorer's, for this run's answer to the case."""
        self.review([run], scorer=scorer, ids=[str(case)], author=author).overrule(grade, note, trial)
        return self.show(case, [run])

    def tag(
        self,
        run: RunLike,
        case: str | int,
        tags: Sequence[str] = (),
        *,
        remove: Sequence[str] = (),
        note: str | None = None,
        failure_class: str | None = None,
        trial: str | int | None = None,
        author: str | None = None,
    ) -> Annotation:
        """Changes the tags, the author's note or the class of a run's answer, and gives all that stands of it.

        An empty `note` or `failure_class` removes it.
        """
        from evalstore.project.tagging import TagChange, tag_answer

        run = run_name(run)
        project = self.opened().reading(run)
        change = TagChange(as_names(tags), as_names(remove), note, failure_class)
        return tag_answer(project, project.runs.resolve(run), str(case), change, trial, author)

    def agree(
        self,
        a: PathLike,
        b: PathLike | None = None,
        *,
        run: RunLike | None = None,
        scorer: str | None = None,
        split: str | None = None,
        weights: Weights | None = None,
    ) -> Agreement:
        """Each side is a measure, `labels`, `labels:AUTHOR` or a file. A judge alone is compared with itself."""
        from evalstore.project.agreeing import GraderComparison

        run = run_name(run)
        comparison = GraderComparison(self.opened().reading(run), run, scorer, split)
        return comparison.agreement(str(a), None if b is None else str(b), weights)
