"""Apps whose calls are made by a thread or a task that may serve several trials."""

import threading
from types import SimpleNamespace

import pytest

from evalstore import RunStopped
from evalstore.systems.traces.trials import IN_FLIGHT, TRACE, Trace, follow_threads, paying_trace
from evalstore.systems.traces.workers import Jobs
from sdk_apps import app_project, needs_openinference, rows_of, usage_in

pytestmark = needs_openinference
# The first trial starts the worker, and is still running when the second, which it serves too, has ended.
THREAD = """
    import collections, threading, time
    from concurrent.futures import Future, ThreadPoolExecutor
    work, waiting, started, served = collections.deque(), threading.Semaphore(0), threading.Event(), threading.Event()
    def serve():
        while waiting.acquire(timeout=3):
            text, reply = work.popleft()
            reply.set_result({call})
    def answer(text):
        if text == "0":
            threading.Thread(target=serve, daemon=True).start()
            started.set()
        started.wait(20)
        work.append((text, reply := Future()))
        waiting.release()
        found = reply.result()
        if text == "1":
            served.set()
        elif {overlap}:
            served.wait(20)
            time.sleep(0.1)
        return found
"""
TASK = """
    import asyncio
    work, served, tasks = asyncio.Queue(), asyncio.Event(), set()
    async def serve():
        for _ in range(3):
            text, reply = await work.get()
            reply.set_result(await {call})
    async def answer(text):
        if text == "0":
            tasks.add(task := asyncio.create_task(serve()))
            task.add_done_callback(tasks.discard)
        work.put_nowait((text, reply := asyncio.get_running_loop().create_future()))
        found = await reply
        if text == "1":
            served.set()
        elif {overlap}:
            await served.wait()
            await asyncio.sleep(0.1)
        return found
"""
WORKERS = {
    "thread": (THREAD, "ask(text)"),
    "thread with a pool": (THREAD, "ThreadPoolExecutor().submit(ask, text).result()"),
    "task": (TASK, "aask(text)"),
    "task with tasks": (TASK, "asyncio.create_task(aask(text))"),
}


@pytest.mark.parametrize("kind", WORKERS)
@pytest.mark.slow
def test_a_worker_that_one_trial_started_charges_it_for_no_other(folder, server, kind):
    code, call = WORKERS[kind]
    outcome = app_project(folder, server, code.format(call=call, overlap=True), 2).api.run("app")
    assert [(usage_in(row), row.get("cost")) for row in rows_of(folder)] == [((None, None, None), None)] * 2
    assert "the cost of app is unknown: in case c0, a thread or task that outlasts its trial" in outcome.notes[0]


@pytest.mark.parametrize("kind", WORKERS)
@pytest.mark.slow
def test_one_trial_at_a_time_pays_for_what_the_worker_did(folder, server, kind):
    code, call = WORKERS[kind]
    app_project(folder, server, code.format(call=call, overlap=False), 2, "concurrency = 1").api.run("app")
    assert list(map(usage_in, rows_of(folder))) == [(1, 100, 7), (1, 101, 7)]


@pytest.mark.parametrize(
    "code",
    [
        """
        import queue, threading
        both = threading.Barrier(2, timeout=20)
        def answer(text):
            both.wait()
            replies = queue.Queue()
            threading.Thread(target=lambda: replies.put((ask(text), both.wait()))).start()
            return replies.get()[0]
        """,
        """
        import asyncio
        both = asyncio.Barrier(2)
        async def answer(text):
            await both.wait()
            early = asyncio.create_task(aask(text))
            await asyncio.sleep(0.05)
            return await early
        """,
        # The second trial ends while the first one's task is at work.
        """
        import asyncio
        asked, done = asyncio.Event(), asyncio.Event()
        async def long(text):
            await aask(text)
            asked.set()
            await done.wait()
            await asyncio.sleep(0.05)
        async def answer(text):
            if text == "0":
                await asyncio.gather(long(text))
            else:
                await asked.wait()
                await aask(text)
                done.set()
            return text
        """,
    ],
    ids=["thread", "task", "awaited task"],
)
@pytest.mark.slow
def test_a_trials_own_helpers_leave_no_doubt(folder, server, code):
    app_project(folder, server, code, 2).api.run("app")
    assert list(map(usage_in, rows_of(folder))) == [(1, 100, 7), (1, 101, 7)]


def test_work_that_a_trial_left_behind_is_not_charged_to_the_next(folder, server):
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        pool, begun, left = ThreadPoolExecutor(1), threading.Event(), []
        def answer(text):
            if not left:
                left.append(pool.submit(lambda: begun.wait(20) and ask("50")))
            else:
                begun.set()
                left[0].result()
            return ask(text)
    """
    app_project(folder, server, code, 3, "concurrency = 1")
    with pytest.raises(RunStopped, match="no known cost") as stop:
        folder.api.run("app", max_cost=1)
    assert "outlasts its trial" in stop.value.hint


def test_a_thread_that_ended_before_others_began_shows_that_theirs_will_end_too():
    owner = SimpleNamespace(jobs=Jobs())
    early, late, called, done = Trace(owner), Trace(owner), threading.Event(), threading.Event()
    follow_threads()

    def start(trace):
        def work():
            paying_trace()
            called.set()
            done.wait(20 if trace is late else 0)

        called.clear()
        IN_FLIGHT.add(trace)
        token = TRACE.set(trace)
        (thread := threading.Thread(target=work)).start()
        TRACE.reset(token)
        called.wait(20)
        return thread

    start(early).join()
    thread = start(late)
    IN_FLIGHT.difference_update((early, late))
    assert early.doubts
    early.settle_doubts()
    done.set()
    thread.join()
    assert not early.has_strays
