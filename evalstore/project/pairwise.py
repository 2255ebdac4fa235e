"""`pairwise`: has a judge choose between two runs' answers to each case's first trial, in both orders."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalstore.analysis.diff import Reply, replies
from evalstore.analysis.pairwise import BothOrders, Pairwise, Preference, cases_in_outage, pairwise, without_a_judge
from evalstore.analysis.scored import Scored
from evalstore.formats.spool import Spool
from evalstore.project.judging import judging_ledger
from evalstore.project.opened import OpenProject
from evalstore.runner.control import Control
from evalstore.runs.record import STEP_COLUMNS
from evalstore.scorers.batches import Answer, answer_at
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import PAIR, PAIR_EVENTS, JudgePrompt, Rubric
from evalstore.scorers.judge.trial_variables import shown_chat, transcript
from evalstore.scorers.judge.verdict_requests import JudgePrompts, VerdictRequests
from evalstore.text import ShownList, as_text, some
from evalstore.values import Row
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
    names_events = not rubric.variables.isdisjoint(PAIR_EVENTS)
    trials = replies(pair, read=answer_at, columns=STEP_COLUMNS if names_events else ())
    for case, both in zip(cases, trials, strict=True):
        # A case's own field comes first, as it does for `events`.
        shows_events = names_events and rubric.case_variables(case).keys().isdisjoint(PAIR_EVENTS)
        firsts = both.baseline[0], both.candidate[0]
        old, new = sides = [_side(each.output._replace(case=case), shows_events=shows_events) for each in firsts]
        compared = (Reply(side, each.error) for side, each in zip(sides, firsts, strict=True))
        if preference := without_a_judge(both.case, next(compared), next(compared), outages):
            settled.append(preference)
            continue
        given, swapped = prompts.add(_prompt(rubric, case, old, new)), prompts.add(_prompt(rubric, case, new, old))
        asked.append((both.case, given, swapped, new.length - old.length))
    return prompts, asked, settled


class _Side(NamedTuple):
    """What a judge can be shown of one run's trial. `length` is that of what the system wrote."""

    answer: Any
    events: ShownList | None
    length: int


def _side(trial: Answer, *, shows_events: bool) -> _Side:
    events = transcript(trial) if shows_events else None
    if not trial.ending:
        return _Side(trial.output, events, len(as_text(trial.output)))
    chat = trial.whole
    said = (message["content"] or "" for message in chat if message["role"] == "assistant")
    return _Side(shown_chat(chat), events, sum(len(as_text(text)) for text in said))


def _prompt(rubric: Rubric, case: Row, first: _Side, second: _Side) -> JudgePrompt:
    events = dict(zip(PAIR_EVENTS, (first.events, second.events), strict=True)) if first.events is not None else None
    return rubric.prompt(case, (first.answer, second.answer), events)


def _choose_judge(judges: Mapping[str, Any], name: str | None) -> tuple[str, Any]:
    """The named system, or the only judge of the project's scorers."""
    if name is None and len(judges) != 1:
        problem = f"the project has several judges: {some(list(judges))}" if judges else "the project has no judge"
        raise InputError(problem, "name a system with --judge")
    name = next(iter(judges)) if name is None else name
    return name, judges.get(name, name)
