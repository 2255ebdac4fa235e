"""The event loops on which async calls are made, each on a thread of its own."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from evalstore.runner.pool import Abandoned

Task: TypeAlias = "asyncio.Task[Any]"

# The pool's task that the running code works for, which the tasks that it starts inherit.
WORKER: ContextVar[Task] = ContextVar("worker")

_loops: dict[bool, asyncio.AbstractEventLoop] = {}
_loops_lock = threading.Lock()
_workers: WeakKeyDictionary[Task, Task] = WeakKeyDictionary()


def background_loop(*, ours: bool = False) -> asyncio.AbstractEventLoop:
    """For the life of the process, because a client that a function keeps is tied to the loop it first met.

    Our own requests get the faster uvloop. Users' code gets the standard loop, which some libraries patch.
    """
    with _loops_lock:
        if ours not in _loops:
            if sys.platform != "win32" and ours:
                import uvloop

                _loops[ours] = uvloop.new_event_loop()
            else:
                _loops[ours] = asyncio.new_event_loop()
                _loops[ours].set_task_factory(_new_task)  # type: ignore[arg-type]
            threading.Thread(target=_run, args=(_loops[ours],), daemon=True, name="evalstore-loop").start()
        return _loops[ours]


def retire(loop: asyncio.AbstractEventLoop) -> None:
    """Gives up on the background loop for users' code, which a call has blocked. The next use makes a new one."""
    with _loops_lock:
        if _loops.get(False) is loop:
            del _loops[False]


def holder_of(loop: asyncio.AbstractEventLoop) -> "Task | None":
    """The worker whose call is running on the loop at this moment. It may be asked from any thread."""
    task = asyncio.current_task(loop)
    return _workers.get(task, task) if task else None


def wait_for(pending: Awaitable[Any], loop: asyncio.AbstractEventLoop | None = None) -> Any:
    """Awaits from a thread that has no loop of its own."""

    async def awaited() -> Any:
        return await pending

    future = asyncio.run_coroutine_threadsafe(awaited(), loop or background_loop())
    try:
        # In short waits, because a time-out reaches this thread only between them.
        while not future.done():
            wait([future], 0.1)
        return future.result()
    finally:
        future.cancel()


def _new_task(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **options: Any) -> Task:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if worker := WORKER.get(None):
        _workers[task] = worker
    return task


def _run(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # A task that a call started may raise these, and asyncio lets them end the loop.
        with suppress(Abandoned, SystemExit, KeyboardInterrupt):
            loop.run_forever()
