"""A changed `timeout` changes no system's identity, but the results that it would have changed are asked again."""

import pytest

from evalstore import RunStopped
from harness import EXACT

pytestmark = pytest.mark.slow

APP = """
import time
def quick(x):
    return x
def answer(x, n=0):
    if x == "0":
        time.sleep(1.5)
    return x
"""
SYSTEMS = '[systems.baseline]\npython = "app:quick"\n[systems.candidate]\npython = "app:answer"\ntimeout = {}\n'


def project(folder, timeout, systems=SYSTEMS):
    return folder.project(3, EXACT + systems.format(timeout), APP).api


@pytest.mark.parametrize("before, after, passed", [(0.5, 30, 3), (30, 0.5, 2)])
def test_a_decision_asks_again_only_what_the_new_limit_changes(folder, before, after, passed):
    project(folder, before).decide(max_repeats=1)
    decision = project(folder, after).decide(max_repeats=1)
    assert decision.calls == 1
    assert folder.api.score(decision.candidate).measures["correct"].passed == passed
    assert folder.api.decide(max_repeats=1).calls == 0
    assert folder.api.verify().ok


@pytest.mark.parametrize("against", ["run", "system"])
def test_a_shorter_limit_is_a_change_to_decide_on(folder, against):
    if against == "run":
        systems = '[systems.candidate]\npython = "app:answer"\ntimeout = {}\n'
        project(folder, 30, systems).run(ref="baseline")
    else:
        systems = SYSTEMS.replace("quick", "answer")
    decision = project(folder, 0.5, systems + "[gate]\nmax_worse = 0\n").decide(max_repeats=1)
    assert decision.verdict == "do-not-ship"


@pytest.mark.parametrize("before, after, passed", [(0.5, 30, 3), (30, 0.5, 2)])
def test_so_does_a_sweep(folder, before, after, passed):
    project(folder, before).sweep("candidate", {"params.n": [1, 2]})
    variants = project(folder, after).sweep("candidate", {"params.n": [1, 2]}).variants
    assert [each.calls for each in variants] == [1, 1]
    assert [folder.api.score(each.name).measures["correct"].passed for each in variants] == [passed, passed]
    assert [each.calls for each in folder.api.sweep("candidate", {"params.n": [1, 2]}).variants] == [0, 0]


def test_a_resumed_run_asks_again_what_timed_out_at_a_shorter_limit(folder):
    def stop_at_an_error(progress):
        if progress.errors:
            raise KeyboardInterrupt

    with pytest.raises(RunStopped):
        project(folder, 0.5).run("candidate", progress=stop_at_an_error)
    outcome = project(folder, 30).run("candidate", resume=True)
    assert (outcome.resumed, outcome.measures["correct"].passed) == (2, 3)


@pytest.mark.parametrize("before, after, is_outdated", [(0.5, 30, True), (30, 0.5, True), (30, 60, False)])
def test_a_run_is_outdated_by_a_limit_that_would_change_its_results(folder, before, after, is_outdated):
    project(folder, before).run("baseline")
    folder.api.run("candidate")
    _, candidate = project(folder, after).status().refs
    assert [each.detail for each in candidate.changed] == [f"timeout {before} → {after}"] * is_outdated
    assert any("timeout" in note for note in folder.api.gate().diff.notes) == is_outdated
