import asyncio
import threading
import time

import pytest

from evalstore import Judge, Project, Response, RunStopped, System, User
from harness import numbered, wait_until
from server import completion

# A call of the scripted server's costs $1.
PRICES = "prices = { input = 1000, output = 0 }\n"


class Paid:
    """A system or a judge whose calls cost `costs` in turn, and then the last of them."""

    def __init__(self, *costs, seconds=0.0, reply=None):
        self.costs, self.seconds, self.reply, self.spent = list(costs), seconds, reply, []

    def pay(self, text):
        self.spent.append(cost := self.costs.pop(0) if len(self.costs) > 1 else self.costs[0])
        return Response(self.reply or text, cost=cost)

    def answer(self, text):
        response = self.pay(text)
        time.sleep(self.seconds)
        return response

    async def answer_async(self, text):
        response = self.pay(text)
        await asyncio.sleep(self.seconds)
        return response


@pytest.mark.parametrize("method", ["answer", "answer_async"])
def test_no_more_calls_start_than_the_limit_pays_for(method):
    paid = Paid(1, seconds=0.02)
    with pytest.raises(RunStopped, match=r"limit of \$3, with \$3 spent"):
        Project(cases=numbered(80), systems={"app": getattr(paid, method)}).run(max_cost=3, concurrency=64)
    assert paid.spent == [1, 1, 1]


def test_the_dearest_call_so_far_is_reserved_and_cheaper_ones_still_fit():
    paid = Paid(4, 1, seconds=0.01)
    with pytest.raises(RunStopped):
        Project(cases=numbered(40), systems={"app": paid.answer_async}).run(max_cost=12, concurrency=64)
    assert paid.spent == [4, 1, 1, 1, 1, 1]


def test_calls_overlap_once_a_cost_is_known():
    barrier, asked = threading.Barrier(4, timeout=20), []

    def answer(text):
        asked.append(text)
        if len(asked) > 1:
            barrier.wait()
        return Response(text, cost=1)

    assert Project(cases=numbered(5), systems={"app": answer}).run(max_cost=5, concurrency=4).score.usage.cost == 5


def test_one_limit_covers_systems_judges_and_resumes():
    system, judge = Paid(1), Paid(0.5, reply="VERDICT: pass")
    project = Project(
        cases=numbered(4),
        systems={"a": system.answer, "b": System(python=system.answer, version=2)},
        scorers={"good": Judge(judge=System(python=judge.answer, version=1), rubric="correctness")},
    )
    for limit, spent in ((5, 5), (5, 5), (8, 8), (8.5, 8)):
        with pytest.raises(RunStopped):
            project.run_each(["a", "b"], resume=True, max_cost=limit)
        assert sum(system.spent + judge.spent) == spent
    assert [each.measures["good"].passed for each in project.run_each(["a", "b"], resume=True, max_cost=10)] == [4, 4]
    # The next command has a limit of its own.
    assert project.run("a", max_cost=4).cases == 4


def test_judge_counts_what_its_stopped_command_spent():
    judge = Paid(1, reply="VERDICT: pass")
    scorers = {"good": Judge(judge=System(python=judge.answer, version=1), rubric="correctness")}
    project = Project(cases=numbered(6), systems={"app": Paid(0).answer}, scorers=scorers)
    with pytest.raises(RunStopped):
        project.run(max_cost=2)
    for _ in range(2):
        with pytest.raises(RunStopped):
            project.judge(max_cost=3)
    assert len(judge.spent) == 3


@pytest.mark.parametrize("has_cost_first", [True, False])
def test_a_function_that_fails_may_have_paid(has_cost_first):
    asked = []

    def answer(text):
        asked.append(text)
        if has_cost_first and len(asked) == 1:
            return Response(text, cost=1)
        raise ValueError("the reply is not JSON")

    with pytest.raises(RunStopped, match="limit of" if has_cost_first else "unknown cost"):
        Project(cases=numbered(30), systems={"app": answer}).run(max_cost=4)
    assert len(asked) == 4


def test_attempts_that_time_out_count_and_stay_counted(model, server):
    over = threading.Event()
    server.script = lambda request: completion(request.text) if len(server.requests) == 1 else over.wait(20)
    folder = model(6, PRICES + "timeout = 0.1\nconcurrency = 1")
    for _ in range(2):
        with pytest.raises(RunStopped, match=r"with \$3 spent"):
            folder.api.run(max_cost=3, resume=True)
    over.set()
    assert len(server.requests) == 3


def test_calls_in_flight_at_a_stop_stay_counted(model, server):
    over = threading.Event()
    server.script = lambda request: completion(request.text) if len(server.requests) == 1 else over.wait(20)
    project = model(9, PRICES).api

    def stop_with_three_in_flight(progress):
        wait_until(lambda: len(server.requests) == 4)
        raise KeyboardInterrupt

    with pytest.raises(RunStopped):
        project.run(max_cost=4, progress=stop_with_three_in_flight)
    with pytest.raises(RunStopped, match="limit"):
        project.run(max_cost=4, resume=True)
    over.set()
    assert len(server.requests) == 4


def test_an_output_that_is_too_large_keeps_all_that_it_cost(monkeypatch):
    monkeypatch.setattr("evalstore.runner.runner.MAX_VALUE_BYTES", 1000)
    user = User(system=lambda chat: Response("hi", cost=1), max_turns=1)
    system = System(python=lambda chat: Response("x" * 1000, input_tokens=7, cost=2), user=user)
    project = Project(cases=numbered(1), systems={"app": system})
    project.run()
    [row] = project.results("app").rows()
    assert "past the limit" in row["error"]
    assert (row["cost"], row.get("simulator_cost"), row.get("input_tokens")) == (2, 1, 7)
