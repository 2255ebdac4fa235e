"""Measures from the verdicts and labels that are on record. Nobody is asked anything here."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from evalstore.cases.dataset import Dataset
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.scorers import Recorded
from evalstore.scorers.answers import Answer, answers_for, scope_of
from evalstore.scorers.base import NO_MATCH, Check
from evalstore.scorers.executing import Examiner
from evalstore.scorers.grades import Human, Judge, value_of
from evalstore.scorers.judge.identity import Panel, panel_for, repeat_key
from evalstore.scorers.judge.rubric import JudgePrompt
from evalstore.scorers.labels import labels_for
from evalstore.scorers.measures import Measure, Values
from evalstore.text import excerpt
from evalstore_objects import Hash, InputError, hash_of

# A verdict is found by rendering its prompt again, which takes about as long as counting this many trials.
_WORK_OF_A_PROMPT = 20


class Finding(NamedTuple):
    check: Check
    is_awaited: bool = False
    note: Hash | None = None
    # A judge's verdicts over its repeats, with None for an error.
    repeated: Values = []  # noqa: RUF012


def request_for(panel: Panel, scorer: Judge, answer: Answer) -> JudgePrompt | Check:
    """A check, where there is nothing to ask."""
    if answer.part is NO_MATCH:
        return scorer.settled_check(scorer.no_match())
    try:
        return panel.rubric.request(answer.case, (answer.part, answer.output))
    except InputError as error:
        return Check(None, error.message)


def graded_findings(
    space: Workspace, run: Run, name: str, scorer: Recorded, answers: Iterable[Answer]
) -> Iterator[Finding]:
    if isinstance(scorer, Judge):
        return _judged(panel_for(space, name, scorer), run, scorer, answers)
    if not isinstance(scorer, Human):
        examiner = Examiner(space, run, name, scorer)
        found = (examiner.known.get(examiner.key_of(answer)) for answer in answers)
        return (Finding(each[0], note=each[1]) if each else _awaited(run) for each in found)
    labels = labels_for(space.store, run, name, scorer)
    return (
        Finding(Check(value_of(scorer, own.label.grade), own.text()), note=own.note)
        if (own := labels.get(answer.label_key))
        else Finding(Check(None, f"awaits review ({scorer.risk} risk): {scorer.reason}"), True)
        for answer in answers
    )


def _awaited(run: Run) -> Finding:
    return Finding(Check(None, f"no verdict yet; get it with: evalstore judge {run.id}"), True)


def _judged(panel: Panel, run: Run, scorer: Judge, answers: Iterable[Answer]) -> Iterator[Finding]:
    requests = (request_for(panel, scorer, answer) for answer in answers)
    keys = [each if isinstance(each, Check) else each.key for each in requests]
    repeats = range(scorer.repeats)
    known = panel.on_record(run, {repeat_key(key, at) for key in keys if isinstance(key, str) for at in repeats})
    for key in keys:
        if isinstance(key, Check):
            yield Finding(key)
        elif key not in known:
            yield _awaited(run)
        else:
            verdict, note, _ = known[key]
            grades = [known[own][0].grade for at in repeats if (own := repeat_key(key, at)) in known]
            values: Values = [None if grade is None else value_of(scorer, grade) for grade in grades]
            yield Finding(Check(values[0], verdict.reasoning), False, note, values)


def apply_graded(
    space: Workspace, run: Run, dataset: Dataset, name: str, scorer: Recorded, selected: list[bool], *, afresh: bool
) -> Measure:
    def work() -> Measure:
        return _graded(space, run, dataset, name, scorer, selected)

    def inputs() -> list[Any]:
        assert isinstance(scorer, Judge)
        notes = [entry.target for key in store.notes.keys() for entry in store.notes.log(key) if entry.reason != "look"]  # noqa: SIM118
        flags = hash_of("flags", bytes(selected))
        return ["judged", run.hash, name, scorer.definition(), panel_for(space, name, scorer).key, flags, notes]

    store = space.store
    if afresh or not isinstance(scorer, Judge):
        return work()
    return dataset.remembered(inputs, Measure, work, run.repeats * _WORK_OF_A_PROMPT)


def _graded(space: Workspace, run: Run, dataset: Dataset, name: str, scorer: Recorded, selected: list[bool]) -> Measure:
    definition = scorer.definition()
    labels = {}
    if isinstance(scorer, Judge):
        panel, labels = panel_for(space, name, scorer), labels_for(space.store, run, name, scorer)
        definition |= {"rubric_hash": panel.rubric_hash[:12], "judge_hash": panel.key[:12]}
        definition |= {"model": panel.system.model} if panel.system.model else {}
    measure = Measure(
        name,
        definition,
        scorer.scale,
        [None] * (len(dataset) * run.repeats),
        scope_of(scorer, dataset),
        found_by=scorer.found_by,
    )
    trials, notes = [], set()

    def noting(answers: Iterable[Answer]) -> Iterator[Answer]:
        for answer in answers:
            trials.append((answer.trial, answer.case.get("critical")))
            if own := labels.get(answer.label_key) if labels else None:
                measure.labels.append((answer.trial, value_of(scorer, own.label.grade), own.label.drawn))
                notes.add(own.note)
            yield answer

    findings = list(graded_findings(space, run, name, scorer, noting(answers_for(scorer, run, dataset, selected))))
    for (trial, is_critical), found in zip(trials, findings, strict=True):
        measure.values[trial] = found.check.value
        measure.awaited.extend([trial] * found.is_awaited)
        notes.update([found.note] if found.note else ())
        if len(found.repeated) > 1:
            measure.repeated.append((trial, found.repeated))
        if is_critical and found.check.value != measure.scale.best:
            measure.evidence[str(trial)] = excerpt(found.check.evidence, 200)
    measure.notes.extend(sorted(notes))
    return measure
