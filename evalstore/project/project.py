"""The Python API. Each command of the CLI is one method here, which opens the project and calls a workflow.

A workflow is imported when it is first used, because start-up is most of a small job's time.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from evalstore.project.config import FILE_NAME
from evalstore.project.folder import find_root, store_folder
from evalstore.project.opened import OpenProject
from evalstore.project.overrides import Cases, FieldNames, Function, Overrides, PathLike, Scorers, as_fields
from evalstore.project.run_arguments import RunLike, RunsLike, pair_names, run_name, run_names
from evalstore.project.run_options import RunOptions
from evalstore.runner.control import Control, Progress
from evalstore.store.store import STORE_NAME, Store
from evalstore.systems.system import System
from evalstore.text import as_names
from evalstore_objects import InputError, canonical

if TYPE_CHECKING:
    from evalstore.analysis.agreement import Agreement
    from evalstore.analysis.blame import Blame
    from evalstore.analysis.case_view import CaseView
    from evalstore.analysis.cases import CaseSet
    from evalstore.analysis.diff import Diff
    from evalstore.analysis.effects import Sweep
    from evalstore.analysis.filters import Where
    from evalstore.analysis.frontier import Frontier
    from evalstore.analysis.history import Log, Ref
    from evalstore.analysis.outcome import Outcome
    from evalstore.analysis.pairwise import Pairwise
    from evalstore.analysis.power import Power
    from evalstore.analysis.repeats import Repeats
    from evalstore.analysis.results import Results
    from evalstore.analysis.score import Score
    from evalstore.analysis.standings import Standings
    from evalstore.analysis.status import Status
    from evalstore.gate.spec import Spec
    from evalstore.gate.stopped import Decision
    from evalstore.gate.verdict import Gate
    from evalstore.project.feedback import Feedback
    from evalstore.project.review import Review
    from evalstore.remotes.gc import Collected
    from evalstore.remotes.selection import Transfer
    from evalstore.reports.report import Format, Report
    from evalstore.runs.plan import DryRun
    from evalstore.scorers.grader import JudgePlan
    from evalstore.scorers.tags import Annotation
    from evalstore.stats.agreement import Weights
    from evalstore.stats.intervals import Method
    from evalstore.verify.findings import Verification
    from evalstore.verify.signatures import Signed


class Project:
    """Cases, systems and scorers, with a store. Every call reads the files anew, as a new command would."""

    def __init__(
        self,
        root: PathLike = ".",
        *,
        cases: Cases | None = None,
        fields: FieldNames | None = None,
        systems: Mapping[str, System | Function] | None = None,
        scorers: Scorers | None = None,
        gate: Mapping[str, Any] | None = None,
        cluster: str | None = None,
        store: PathLike | None = None,
    ) -> None:
        """What is given here takes the place of the same part of `root`'s evalstore.toml, which need not exist."""
        self.root = Path(os.path.abspath(root))
        self.store = store_folder(self.root) if store is None else Path(os.path.abspath(store))
        self._overrides = Overrides(cases, fields, systems, scorers, gate, cluster)

    @classmethod
    def open(cls, start: PathLike = ".", *, required: bool = True, fields: FieldNames | None = None) -> Self:
        """The project in this folder or the nearest above it. If it is not `required`, this folder stands in."""
        root = find_root(Path(os.path.abspath(start)))
        if root is None and required and not os.environ.get("EVALSTORE_DIR"):
            raise InputError(
                f"there is no {FILE_NAME} in this folder or above it",
                "start one with `evalstore init`, name logs by their paths, or open a bundle with `evalstore clone`",
            )
        return cls(root or start, fields=fields)

    def opened(self, case_files: Sequence[PathLike] = ()) -> OpenProject:
        """The project as it is now, for a workflow or the viewer. What it gives is no part of the stable API."""
        config = self._overrides.config(self.root, case_files)
        return OpenProject(self.root, Store(self.store), config, None if case_files else self._overrides.rows)

    # Cases

    def cases(self, *files: PathLike, by: Sequence[str] = ()) -> CaseSet:
        """Checks the project's cases, or those in other files, and counts them. It stores nothing."""
        from evalstore.analysis.cases import describe_cases
        from evalstore.project.label_check import label_notes

        project = self.opened(files).in_scratch()
        cases, dataset = project.cases, project.cases.dataset()
        notes = [*cases.notes, *label_notes(project.config.built_in_scorers, dataset)]
        return describe_cases(dataset, as_names(by) or cases.default_slices(dataset), notes)

    def dump_cases(self, *files: PathLike) -> Iterator[bytes]:
        """The cases as they are read, as lines of JSON, in the natural order of their ids."""
        from evalstore.formats.writing import json_lines

        return json_lines(self.opened(files).in_scratch().cases.dataset().cases())

    def read_cases(self, *files: PathLike) -> list[dict[str, Any]]:
        return list(map(canonical.decode, self.dump_cases(*files)))

    def feedback(
        self,
        rows: PathLike | Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        fields: FieldNames | None = None,
        sample: int | None = None,
        seed: int = 0,
        dry_run: bool = False,
    ) -> Feedback:
        """Adds rows, traces or chats to the case file as dev cases: all, or a `sample` that `seed` draws.

        `fields` names the columns of `rows`, where they differ.
        """
        from evalstore.project.feedback import add_feedback, offered_rows

        project = self.opened()
        offered, columns = offered_rows(project, rows, as_fields(fields) if fields else None, sample, seed)
        return add_feedback(project, offered, columns, source, dry_run=dry_run)

    # Making runs

    def systems(self) -> dict[str, System]:
        return self.opened().config.systems

    def systems_to_run(self, names: Sequence[str] = (), *, like: str | None = None) -> list[str]:
        """These names once each is known to be a system's; with none, that of the run `like`, or the only one."""
        from evalstore.project.running import systems_to_run

        return systems_to_run(self.opened(), names, like)

    def run(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """Records a run, scores it and moves its ref. It works inside a running event loop too, which it blocks."""
        from evalstore.project.running import run_system

        return run_system(self.opened(), system, options)

    def run_each(self, systems: Sequence[str | None], **options: Unpack[RunOptions]) -> Generator[Outcome, None, None]:
        """`run` for one system after another, as one command: `max_cost` and `resume` cover them all."""
        from evalstore.project.running import run_systems

        return run_systems(self.opened, systems, options)

    async def arun(self, system: str | None = None, **options: Unpack[RunOptions]) -> Outcome:
        """`run`, with an async system called on the caller's own loop. Cancelling it keeps the answers so far."""
        from evalstore.project.running import run_on_this_loop

        return await run_on_this_loop(self.opened, system, options)

    def dry_run(self, system: str | None = None, **options: Unpack[RunOptions]) -> DryRun:
        """What `run` would do: its calls, their cost and the first request. It calls no system and needs no key."""
        from evalstore.project.running import dry_run

        return dry_run(self.opened(), system, options)

    def sweep(
        self,
        system: str | None,
        factors: Mapping[str, Sequence[Any]],
        *,
        one_at_a_time: bool = False,
        measure: str | None = None,
        axes: Sequence[str] = (),
        limits: Mapping[str, float] = {},
        dry_run: bool = False,
        fresh: bool = False,
        on_plan: Callable[[Sweep], None] | None = None,
        on_stop: Callable[[Sweep], None] | None = None,
        **options: Unpack[RunOptions],
    ) -> Sweep:
        """A run for each variant, all asked in turns. A factor is an option of the system, such as `params.seed`.

        Stored runs of a variant are used, unless `fresh`. After a stop, `on_stop` gets the figures so far.
        """
        from evalstore.analysis.frontier import check_axes
        from evalstore.project.sweeping import FrontierOptions, SweepJob

        check_axes([*as_names(axes), *limits])
        job = SweepJob(self.opened(), system, factors, options, one_at_a_time=one_at_a_time, fresh=fresh)
        return (
            job.plan(on_plan)
            if dry_run
            else job.run(on_plan, on_stop, FrontierOptions(measure, as_names(axes), limits))
        )

    def import_run(
        self,
        path: PathLike,
        ref: str | None = None,
        *,
        note: str | None = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> Outcome:
        """Takes in a file of outputs, an export, or a log. Of a log, it may take a `sample` that `seed` draws."""
        from evalstore.project.importing import import_run

        return import_run(self.opened(), Path(path), ref, note, sample, seed)

    def amend(
        self,
        run: RunLike,
        outputs: Mapping[str, Any] | PathLike,
        *,
        note: str,
        trial: str | int | None = None,
        ref: str | None = None,
    ) -> Outcome:
        """A new run with corrected outputs: by case id, or in an outputs file. A ref given as `run` moves to it."""
        from evalstore.project.amending import amend_outputs

        label = None if trial is None else str(trial)
        return amend_outputs(self.opened(), run_name(run), outputs, message=note, trial=label, ref=ref)

    # Looking at runs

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

        return rank_runs(
            self.opened().reading(*run_names(runs)), run_names(runs), split, as_names(by), method, failing=failing
        )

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

        project = self.opened().reading(*run_names(runs))
        names = each_named_or_candidate(project, run_names(runs))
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

        return show_case(self.opened().reading(*run_names(runs)), str(case), run_names(runs))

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

    # Judges and people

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
        from evalstore.project.filtered_review import filtered_review
        from evalstore.project.review import Review, runs_to_review

        against = run_name(against)
        project = self.opened()
        if (chosen := CaseFilter.parse(where)) or against:
            if mine:
                raise InputError("--mine shows all of your grades, and takes no filter", "leave out one of them")
            return filtered_review(
                project,
                run_names(runs),
                chosen,
                against,
                scorer=scorer,
                split=split,
                sample=sample,
                ids=as_names(ids),
                author=author,
            )
        found = runs_to_review(project, run_names(runs))
        return Review(project, found, scorer, split=split, sample=sample, ids=as_names(ids), author=author, mine=mine)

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

    # Deciding

    def gate(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *,
        split: str | None = None,
        by: Sequence[str] = (),
        promote: bool = False,
    ) -> Gate:
        """Whether the candidate may ship. A lone run is held to the rules that need no baseline."""
        from evalstore.project.branches import gated_runs
        from evalstore.project.gating import gate_runs

        baseline, candidate = pair_names(baseline, candidate)
        project = self.opened() if promote else self.opened().reading(baseline, candidate)
        return gate_runs(project, gated_runs(project, baseline, candidate), split, as_names(by), promote=promote)

    def decide(
        self,
        system: str | None = None,
        *,
        against: RunLike | None = None,
        at: str | None = None,
        split: str | None = None,
        max_repeats: int = 10,
        max_cost: float | None = None,
        fresh: bool = False,
        progress: Callable[[Progress], None] | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> Decision:
        """The gate's verdict on a system against `baseline`, from no more calls than it takes."""
        from evalstore.project.deciding import DecisionOptions, decide
        from evalstore.runner.control import Control

        options = DecisionOptions(run_name(against), at, split, max_repeats, fresh)
        return decide(self.opened(), system, options, Control(progress, notify, max_cost))

    def power(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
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
        from evalstore.project.scoring import scored_runs

        baseline, candidate = pair_names(baseline, candidate)
        if variance is not None and not (baseline or candidate):
            return power_from_figures(variance, within, cases, effect, alpha, power)
        if (variance, within, cases) != (None, None, None):
            raise InputError(
                "give either runs or --variance, not both",
                "leave out the runs, or --variance, --within and --size",
            )
        project = self.opened().reading(baseline, candidate)
        pair = scored_runs(project, project.runs.default_pair(baseline, candidate), split)
        return power_from_runs(pair, effect, alpha, power)

    def spec(self, file: PathLike | None = None, *, template: bool = False) -> Spec:
        """Checks acceptance criteria: the gate's, or those in `file`. With `template`, it first writes that file."""
        from evalstore.project.spec import describe_spec

        return describe_spec(self.opened(), None if file is None else Path(file), template=template)

    # Keeping and sharing

    def report(
        self,
        baseline: RunLike | None = None,
        candidate: RunLike | None = None,
        *others: RunLike,
        split: str | None = None,
        by: Sequence[str] = (),
        method: Method = "default",
        out: PathLike | None = None,
        pin: str | None = None,
        format: Format | None = None,
    ) -> Report:
        """Of two or more runs, or a pin's again. An `out` in .html asks for HTML. Only one that verifies is pinned."""
        from evalstore.project.reporting import format_for, report_on

        baseline, candidate = pair_names(baseline, candidate)
        form, more = format_for(format, out), run_names(others)
        project = self.opened() if pin else self.opened().reading(baseline, candidate, *more)
        report = report_on(
            project, baseline, candidate, more, split=split, by=as_names(by), method=method, form=form, pin=pin
        )
        if out is not None:
            Path(out).parent.mkdir(parents=True, exist_ok=True)
            Path(out).write_bytes(report.content)
        return report

    def verify(
        self,
        *targets: RunLike,
        signers: PathLike | None = None,
        require_signature: bool = False,
        quick: bool = False,
    ) -> Verification:
        """The whole store, or these runs, pins, report files, exports and bundles. `quick` checks only the hashes."""
        if not quick:
            from evalstore.project.verifying import verify_targets

            return verify_targets(self.opened(), run_names(targets), signers, require_signature=require_signature)
        from evalstore.verify.hashes import check_hashes

        if targets or require_signature:
            raise InputError(
                "a quick check covers only the whole store's hashes, so it takes no names and checks no signatures",
                "leave out --quick",
            )
        return check_hashes(self.opened().store)

    def sign(self, name: RunLike, key: PathLike | None = None) -> Signed:
        """Signs a pin or a run, if it verifies. The default key is git's `user.signingKey`."""
        from evalstore.project.verifying import sign_name

        return sign_name(self.opened(), run_name(name), key)

    def export(self, run: RunLike, out: PathLike) -> str:
        """Writes a run and all that it reaches as plain files. Gives the run's ID."""
        from evalstore.project.exporting import export_to

        run = run_name(run)
        return export_to(self.opened().reading(run), run, Path(out))

    def push(self, remote: PathLike = "origin", names: RunsLike = (), *, force: bool = False) -> Transfer:
        """Sends these refs, pins and runs, or every ref and pin. `force` moves a ref that someone else has moved."""
        from evalstore.project.sharing import push_to

        return push_to(self.opened(), remote, run_names(names), force=force)

    def pull(
        self, remote: PathLike = "origin", names: Sequence[str] = (), *, force: bool = False, repair: bool = False
    ) -> Transfer:
        """From a remote or a bundle. With `repair`, it only restores what is damaged or missing here."""
        from evalstore.project.sharing import pull_from, repair_from

        if repair:
            return repair_from(self.opened(), remote)
        return pull_from(self.opened(), remote, as_names(names), force=force)

    @classmethod
    def clone(cls, remote: PathLike, folder: PathLike) -> tuple[Self, Transfer]:
        """A new store in `folder`, whose `origin` is the remote."""
        from evalstore.project.sharing import clone_into

        project = cls(folder, store=Path(folder, STORE_NAME))
        if project.store.exists():
            raise InputError(f"{folder} has a store already", "use `evalstore pull` there")
        return project, clone_into(project.opened(), remote)

    def bundle(self, names: RunsLike, out: PathLike) -> Transfer:
        """One file with these pins or runs, and all that they reach."""
        from evalstore.project.sharing import bundle_to

        return bundle_to(self.opened(), run_names(names), Path(out))

    def forget(self, run: RunLike, *, force: bool = False) -> str:
        """Drops a run's ID, its notes and its entries in refs' logs, so that `gc` removes it. Gives the ID."""
        from evalstore.project.sharing import forget_run

        return forget_run(self.opened(), run_name(run), force=force)

    def gc(self, *, dry_run: bool = False) -> Collected:
        """Removes the objects that nothing reaches."""
        from evalstore.remotes.gc import collect

        project = self.opened()
        return collect(project.store, project.cases.remembered, dry_run=dry_run)
