"""A Python scorer's parameter gets what its name says, or is an error before any call."""

from functools import partial

import pytest

from evalstore import InputError, Project, Response

CASES = [
    {"id": "a", "input": "q", "expected": "right", "Context": "a passage", "cost": 5},
    {"id": "b", "input": "r", "expected": "right"},
]


def app(question):
    return Response("said", latency=2.5, model="small")


def evidence(scorer):
    project = Project(cases=CASES, systems={"app": app}, scorers={"own": scorer})
    project.run()
    assert project.score().measures["own"].scorer_errors <= 1
    return [project.show(case).runs[0].trials[0].checks["own"].evidence for case in "ab"]


@pytest.mark.parametrize(
    ("scorer", "found"),
    [
        (lambda output, context: (1, context), ["a passage", "the case has no context"]),
        (lambda output, context="none": (1, context), ["a passage", "none"]),
        (lambda output, latency: (1, str(latency)), ["2.5", "2.5"]),
        (lambda trial, *, id: (1, id + trial["model"]), ["asmall", "bsmall"]),
        (lambda label, answer, /: (1, f"{answer} {label}"), ["said right"] * 2),
        (lambda a, b: (1, f"{a} {b}"), ["said right"] * 2),
        (lambda output, model="large", limit=3: (1, f"{model} {limit}"), ["large 3"] * 2),
        (partial(lambda output, context: (1, context), context="bound"), ["bound"] * 2),
    ],
)
def test_a_parameter_gets_what_it_names(scorer, found):
    assert evidence(scorer) == found


@pytest.mark.parametrize(
    ("scorer", "problem"),
    [
        (lambda output, sources: 1, "needs an argument 'sources'"),
        (lambda output, *, limit: 1, "needs an argument 'limit'"),
        (lambda output, answer: 1, "needs an argument 'answer'"),
        (lambda output, cost: 1, "may be the case's field or the trial's"),
    ],
)
def test_any_other_is_refused_before_a_call(scorer, problem):
    calls = []
    with pytest.raises(InputError, match=problem):
        Project(cases=CASES, systems={"app": lambda question: calls.append(question)}, scorers={"own": scorer}).run()
    assert calls == []
