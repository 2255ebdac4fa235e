"""The same words after other tool calls or retrievals are another answer, which a person must grade anew."""

import pytest

from evalstore import InputError
from evalstore.importers import outputs

HUMAN = '[scorers.safe]\ntype = "human"\nreason = "Is it safe?"\nrisk = "high"\n'
JUDGE = '[scorers.safe]\ntype = "judge"\nrubric = "goal"\njudge = { python = "judge:grade" }\n'
STEPS = {
    "event": lambda order, at: {"events": [{"type": "tool_call", "name": "refund", "input": order, "call": at}]},
    "reply": lambda order, at: {"tool_calls": [{"id": at, "name": "refund", "arguments": {"order": order}}]},
    "retrieval": lambda order, at: {"events": [{"type": "span", "name": "find", "span": at, "documents": [order]}]},
}


def three_runs(folder, scorer, steps):
    """A person passes `first`. `again` does the same under other ids, and `other` does something else."""
    folder.project(1, scorer).write("judge.py", "def grade(prompt): return 'fail'")
    for ref, order in {"first": "A-1", "again": "A-1", "other": "B-2"}.items():
        folder.imported(ref, [{"id": "c0", "output": "Done.", **STEPS[steps](order, ref)}])
    review = folder.api.review(["first"], scorer="safe", author="tester")
    review.label(review.items[0], "pass")
    return folder.api


@pytest.mark.parametrize("steps", STEPS)
def test_a_label_and_a_tag_hold_only_after_the_same_steps(folder, steps):
    project = three_runs(folder, HUMAN, steps)
    project.tag("first", "c0", "generous")
    refs = ["first", "again", "other"]
    assert [project.score(ref).measures["safe"].mean for ref in refs] == [1, 1, None]
    assert [len(project.review([ref], scorer="safe").items) for ref in refs] == [0, 0, 1]
    trials = [own.trials[0] for own in project.show("c0", refs).runs]
    assert [trial.checks["safe"].value for trial in trials] == [1, 1, None]
    assert [bool(trial.annotation) for trial in trials] == [True, True, False]
    assert project.gate("first", "other").verdict == "inconclusive"
    project.report("first", "other", pin="v1")
    assert project.verify().ok


def test_a_judge_is_held_only_against_labels_of_the_same_steps(folder):
    project = three_runs(folder, JUDGE, "event")
    for ref in ("again", "other"):
        project.judge(ref)
    assert project.agree("safe", "labels", run="again").n == 1
    with pytest.raises(InputError, match="nobody has given labels"):
        project.agree("safe", "labels", run="other")
    project.overrule("other", "c0", "pass", note="it was the right order", author="tester")
    assert project.score("other").measures["safe"].mean == 1


def test_runs_that_were_made_before_steps_counted_keep_their_labels(folder, monkeypatch):
    monkeypatch.setattr(outputs, "has_steps", lambda table: False)
    project = three_runs(folder, HUMAN, "event")
    assert [project.score(ref).measures["safe"].mean for ref in ("first", "again", "other")] == [1, 1, 1]
