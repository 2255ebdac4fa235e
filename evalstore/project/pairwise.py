"""`pairwise`: has a judge choose between two runs' answers to each case's first trial, in both orders."""

import shlex
from collections.abc import Mapping
from typing import Any

from evalstore.analysis.diff import replies
from evalstore.analysis.pairwise import BothOrders, Pairwise, Preference, cases_in_outage, pairwise, without_a_judge
from evalstore.analysis.scored import Scored
from evalstore.formats.spool import Spool
from evalstore.project.judging import judging_ledger
from evalstore.project.opened import OpenProject
from evalstore.runner.control import Control
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import PAIR, Rubric
from evalstore.scorers.judge.verdict_requests import JudgePrompts, VerdictRequests
from evalstore.text import as_text, some
from evalstore_objects import InputError


def judge_pairwise(
    project: OpenProject,
    baseline: str | None,
    candidate: str | None,
    *,
    judge_name: str | None,
    rubric: str | None,
    split: str | None,
    control: Control,
    retry_errors: bool,
) -> Pairwise:
    judge_name, given = _choose_judge(project.config.judges, judge_name)
    names = project.runs.default_pair(baseline, candidate)
    pair = project.suite.with_pure_scorers().look_at(project.runs.resolve_all(names), split)
    pair.require_cases()
    with project.suite.context() as context:
        judge = JudgeWithRubric(context, judge_name, given, rubric or "pairwise", PAIR)
        prompts, asked, settled = _prompts(pair, judge.rubric)
        requests = VerdictRequests(judge, pair.runs[-1], prompts, retry_errors=retry_errors)
        with judging_ledger(project.store, pair.runs, control) as charging:
            requests.ask(charging, f"the same command, {shlex.join(['evalstore', 'pairwise', *names])}")
    verdicts, summary = requests.verdicts, requests.summary()
    # The prompts' keys take as much memory as the result will.
    del prompts, requests
    rows = (asked[place] for place in range(len(asked)))
    judged = (BothOrders(case, verdicts[one], verdicts[other], growth) for case, one, other, growth in rows)
    return pairwise(pair, judge_name, settled, judged, summary)


def _prompts(pair: Scored, rubric: Rubric) -> tuple[JudgePrompts, Spool, list[Preference]]:
    """With the cases that need no judge.

    The spool has each other case: its id, its two prompts' numbers, and how much longer the candidate's answer is.
    """
    dataset, outages = pair.dataset, cases_in_outage(pair)
    prompts, asked, settled = JudgePrompts(), Spool(), []
    cases = (case for chunk in dataset.select(pair.shared, dataset.columns) for case in dataset.cases_in(chunk))
    for case, both in zip(cases, replies(pair, whole=True), strict=True):
        if preference := without_a_judge(both.case, both.baseline[0], both.candidate[0], outages):
            settled.append(preference)
            continue
        old, new = both.baseline[0].output, both.candidate[0].output
        given, swapped = prompts.add(rubric.prompt(case, (old, new))), prompts.add(rubric.prompt(case, (new, old)))
        asked.append((both.case, given, swapped, len(as_text(new)) - len(as_text(old))))
    return prompts, asked, settled


def _choose_judge(judges: Mapping[str, Any], name: str | None) -> tuple[str, Any]:
    """The named system, or the only judge of the project's scorers."""
    if name is None and len(judges) != 1:
        problem = f"the project has several judges: {some(list(judges))}" if judges else "the project has no judge"
        raise InputError(problem, "name a system with --judge")
    name = next(iter(judges)) if name is None else name
    return name, judges.get(name, name)
