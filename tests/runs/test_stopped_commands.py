"""No way of stopping, resuming or forgetting loses an answer, or pays for one twice."""

import os
import random
import signal
import traceback
from collections import Counter

import pytest

from evalstore import InputError, Project, Response, RunStopped, System
from harness import EXACT, numbered

pytestmark = pytest.mark.slow

APP = """
    import os

    def answer(text, params, trial):
        # One write, so that calls on several threads don't mix their lines.
        log = os.open(params["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(log, f"{params['name']}:{text}:{trial}\\n".encode())
        os.close(log)
        if next(getattr(os, "fuse", iter(())), None) == 0:
            os.kill(os.getpid(), 9)
        return text
"""
CONCURRENCY = 2
CASES = [case | {"split": "holdout" if n >= 9 else "dev"} for n, case in enumerate(numbered(12))]
BOTH = ["a", "b"]


@pytest.fixture
def pair(folder):
    log = folder.path.parent / "calls"
    log.write_text("")
    systems = "".join(
        f'[systems.{name}]\npython = "app:answer"\nparams = {{ name = "{name}", log = "{log}" }}\n'
        f'concurrency = {CONCURRENCY}\nversion = "1"\n'
        for name in BOTH
    )
    return folder.project(CASES, EXACT + systems, APP)


def calls(folder):
    return (folder.path.parent / "calls").read_text().split()


def is_killed(folder, systems, after, **options):
    """Runs the command in a process that is killed in its call number `after`, if it gets so far."""
    if not (child := os.fork()):
        try:
            os.fuse = iter(range(after - 1, -1, -1))
            list(folder.api.run_each(systems, **options))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


@pytest.mark.parametrize("seed", [34, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(20))])
def test_random_kills_resumes_and_forgets_repeat_only_the_calls_in_flight(pair, seed):
    chance = random.Random(seed)
    small = pair.api.run("a", limit=3).run if seed % 2 else None
    whole, kills = {"split": "dev", "repeats": 3, "reuse": small}, 1
    assert is_killed(pair, BOTH, chance.randint(1, 40), **whole)
    changes = [
        {"limit": 2},
        {"repeats": 1},
        {"ids": ["c1", "c7"], "split": "dev"},
        {"split": "holdout"},
        {"concurrency": 1},
        {},
    ]
    for _ in range(6):
        change = chance.choice(changes)
        was_killed = is_killed(pair, BOTH, chance.randint(1, 14), resume=True, **change)
        kills += was_killed
        if not was_killed and not change.keys() - {"concurrency"}:
            break
        if chance.random() < 0.4:
            _forget_a_try(pair, chance, small)
    outcomes = list(pair.api.run_each(BOTH, resume=True, **whole))
    for outcome in outcomes:
        assert (outcome.cases, outcome.info.repeats, outcome.measures["correct"].mean) == (9, 3, 1)
    asked = Counter(calls(pair))
    assert {f"{name}:{case}:{trial}" for name in BOTH for case in range(9) for trial in (1, 2, 3)} <= asked.keys()
    assert asked.total() - len(asked) <= kills * CONCURRENCY
    assert pair.api.verify().ok


def _forget_a_try(folder, chance, parent):
    """One whose answers an unfinished run has too, which may be the run that this reuses."""
    unfinished = {each.system for each in folder.api.status().unfinished}
    tries = [each.run for each in folder.api.log().runs if each.info.system in unfinished and each.info.cases < 9]
    tries = [run for run in tries if run == parent or folder.api.score(run, split="all").info.split != "holdout"]
    if tries:
        try:
            folder.api.forget(chance.choice(tries), force=True)
        except InputError as error:
            assert "made from it" in error.message
        folder.api.gc()


@pytest.mark.parametrize("less", [{"limit": 3}, {"repeats": 1}, {"split": "holdout"}, {"ids": ["c2"]}])
def test_a_resume_that_asks_for_less_keeps_the_other_answers(pair, less):
    assert is_killed(pair, ["a"], 16, repeats=2, ref="mine", concurrency=1)
    outcome = pair.api.run("a", resume=True, **less)
    assert any("is still unfinished" in note for note in outcome.notes)
    assert outcome.ref is None or less.keys() <= {"repeats", "split"}
    outcome = pair.api.run("a", resume=True)
    assert (outcome.cases, outcome.info.repeats, outcome.ref) == (9, 2, "mine")
    assert len(calls(pair)) == len(set(calls(pair))) + 1 and not list(pair.store.journals.rglob("*.*"))


def test_a_resume_that_asked_for_more_goes_on_with_that(pair):
    assert is_killed(pair, ["a"], 3) and is_killed(pair, ["a"], 15, resume=True, repeats=3)
    assert pair.api.run("a", resume=True).info.repeats == 3


def test_each_system_goes_on_from_where_the_command_stopped(pair):
    older = pair.api.run("b", repeats=2).run
    assert is_killed(pair, BOTH, 4, repeats=2, concurrency=1) and is_killed(pair, BOTH, 20, resume=True, concurrency=1)
    first, before = pair.api.ref("a").run, len(calls(pair))
    assert [pair.api.dry_run(name, resume=True).calls for name in BOTH] == [0, 14]
    a, b = pair.api.run_each(BOTH, resume=True)
    assert (a.run, b.info.repeats, len(calls(pair)) - before) == (first, 2, 14) and b.run != older


def test_a_plain_run_names_the_saved_answers_and_leaves_them_in_reach(pair):
    assert is_killed(pair, ["a"], 21, repeats=3, concurrency=1)
    [note] = [note for note in pair.api.run("a").notes if "unfinished" in note]
    assert "20 saved answers" in note and note.endswith("evalstore run a --resume --repeats 3")
    assert pair.api.run("a", resume=True, repeats=3).resumed == 20


def test_two_attempts_at_one_run_are_joined(pair):
    assert is_killed(pair, ["a"], 8, concurrency=1) and is_killed(pair, ["a"], 2, concurrency=1)
    assert pair.api.run("a", resume=True).resumed == 7 and pair.api.status().unfinished == []


@pytest.mark.parametrize("is_forgotten", [True, False])
def test_reused_answers_outlast_their_parent(pair, is_forgotten):
    small, other = pair.api.run("a", limit=3).run, pair.api.run("a", limit=1).run
    assert is_killed(pair, ["a"], 3, reuse=small, concurrency=1)
    before = len(calls(pair))
    if is_forgotten:
        pair.api.forget(small)
        pair.api.gc()
    outcome = pair.api.run("a", resume=True, reuse=None if is_forgotten else other)
    assert (outcome.measures["correct"].passed, len(calls(pair)) - before) == (9, 4) and pair.api.verify().ok


def test_a_finished_system_needs_no_version_to_be_left_alone():
    asked = []

    def priced(text):
        asked.append(text)
        return Response(text, cost=1)

    project = Project(cases=numbered(3), systems={name: System(python=priced) for name in BOTH})
    with pytest.raises(RunStopped, match="evalstore run a b --resume"):
        list(project.run_each(BOTH, max_cost=4))
    list(project.run_each(BOTH, resume=True))
    assert len(asked) == 6
    # Nothing shows that a closure is unchanged, so once its command is over it is asked again.
    project.run("a", resume=True)
    assert len(asked) == 9
