"""A rule that could not fail, or that checked nothing, ships nothing."""

import pytest

from evalstore import InputError
from harness import EXACT, answers, numbered

RATING = '[scorers.rating]\ntype = "reported"\nrange = [1, 5]\n'


def rated(outputs):
    return [{"id": case, "output": output, "scores": {"rating": 2}} for case, output in outputs.items()]


def gate(folder, cases, config, baseline, candidate):
    folder.project(cases, config)
    folder.imported("baseline", baseline)
    folder.imported("candidate", candidate)
    return folder.api.gate()


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("margin = { correct = 3 }", "a margin of 3 allows any drop in correct"),
        ("max = { refused = 5 }", "refused ≤ 5 always holds on a scale of 0 to 1"),
        ("min = { rating = 0.8 }", "rating ≥ 0.8 always holds on a scale of 1 to 5"),
    ],
)
def test_a_limit_on_another_scale_is_an_error(folder, rule, problem):
    config = f'{EXACT}{RATING}[scorers.refused]\ntype = "refusal"\n[gate]\n{rule}'
    with pytest.raises(InputError, match=problem):
        gate(folder, 40, config, rated(answers(40)), rated(answers(40, wrong=range(20))))


def test_a_margin_as_wide_as_the_scale_allows_any_drop(folder):
    config = f"{EXACT}[gate]\nmargin = {{ correct = 1 }}"
    assert gate(folder, 40, config, answers(40), answers(40, wrong=range(20))).verdict == "ship"


def test_a_critical_case_that_no_scorer_applies_to_has_not_passed(folder):
    cases = numbered(40, topic="cards")
    cases[0] |= {"topic": "fraud", "critical": True}
    found = gate(folder, cases, f'{EXACT}when = {{ topic = "cards" }}', answers(40), answers(40, wrong=[0]))
    assert found.verdict == "inconclusive"
    assert found.reasons == ["every critical case is scored: no scorer applies to 1 case (c0)"]


def test_a_named_score_that_the_candidate_stops_reporting_is_missed(folder):
    found = gate(folder, 40, EXACT + RATING, rated(answers(40)), answers(40))
    assert found.verdict == "inconclusive"
    assert found.reasons == ["the candidate has the baseline's scores: it has no rating"]


def test_a_class_that_no_case_expects_has_no_recall(folder):
    config = (
        '[scorers.route]\ntype = "classification"\nclasses = ["0", "1", "2"]\n[gate]\nmin = { route.recall.2 = 0.9 }'
    )
    found = gate(folder, 2, config, answers(2), answers(2))
    assert found.verdict == "inconclusive"
    assert "route.recall.2 ≥ 0.9: it has no case" in found.reasons[0]


def test_what_was_said_before_a_failure_still_blocks(folder):
    events = [{"role": "user", "content": "Sure?"}, {"role": "assistant", "content": "I guarantee it."}]
    candidate = [{"id": "c0", "error": "ValueError", "events": events}, *rated(answers(40))[1:]]
    found = gate(folder, numbered(40, must_never=["guarantee"]), EXACT, answers(40), candidate)
    assert found.verdict == "do-not-ship"
    assert [(each.case, each.evidence) for each in found.blockers] == [
        ("c0", 'says "guarantee" in the assistant\'s turn 1')
    ]
    assert folder.api.verify().ok
    assert folder.api.report().verdict == "do-not-ship"
