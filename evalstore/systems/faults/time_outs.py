"""Whose fault a function's time-out is. As for a model, one that comes while it waits for a server is unknown."""

import inspect
import sys
import threading
from collections.abc import Iterator
from traceback import walk_stack
from types import FrameType
from typing import Any

from evalstore.systems.calls import FaultKind
from evalstore.systems.faults.exceptions import is_in, source_of_class

_NETWORK_MODULES = ("socket", "ssl", "http.client", "httpx", "httpx2", "urllib3", "aiohttp", "botocore", "grpc")


def fault_of_time_out(worker: object) -> FaultKind | None:
    """`worker` is the thread or the asyncio task that is still in the call."""
    call = _StuckCall()
    frames = call.in_thread(worker.ident) if isinstance(worker, threading.Thread) else call.in_task(worker)
    is_waiting = any(is_in(name, _NETWORK_MODULES) or source_of_class(name) == "sdk" for name in map(_module, frames))
    return "network" if is_waiting else None


class _StuckCall:
    """Finds a call's frames, and those of the tasks and the executors' threads that it waits for.

    Python has no public way to follow these waits. Where a private name is missing, a wait is not followed.
    """

    def __init__(self) -> None:
        tops = sys._current_frames()
        self._stacks = {thread: [frame for frame, _ in walk_stack(top)] for thread, top in tops.items()}
        self._seen: set[object] = set()

    def in_thread(self, thread: int | None) -> Iterator[FrameType]:
        for frame in self._stacks.pop(thread or 0, ()):
            yield frame
            place = _module(frame), frame.f_code.co_name
            if place == ("asyncio.base_events", "run_until_complete"):
                yield from self.in_task(frame.f_locals.get("future"))
            elif place == ("concurrent.futures._base", "result"):
                yield from self._in_executor(frame.f_locals.get("self"))
            elif place[0] == "concurrent.futures._base":
                for future in _waited_for(frame):
                    yield from self._in_executor(future)

    def in_task(self, task: Any) -> Iterator[FrameType]:
        """For a task, or a future that one awaits."""
        if not hasattr(task, "add_done_callback") or task in self._seen:
            return
        self._seen.add(task)
        awaited = task.get_coro() if hasattr(task, "get_coro") else None
        while frame := getattr(awaited, "cr_frame", None):
            yield frame
            # A coroutine that blocks its loop is on that thread's stack.
            yield from self.in_thread(next((key for key, stack in self._stacks.items() if frame in stack), None))
            if _module(frame) == "asyncio.tasks":
                for other in (frame.f_locals.get("fut"), *_waited_for(frame)):
                    yield from self.in_task(other)
            awaited = getattr(awaited, "cr_await", None)
        for other in (getattr(task, "_fut_waiter", None), *getattr(task, "_children", ())):
            yield from self.in_task(other)
        for callback, _ in list(getattr(task, "_callbacks", None) or ()):
            if getattr(callback, "__module__", None) == "asyncio.futures":
                yield from self._in_executor(inspect.getclosurevars(callback).nonlocals.get("source"))

    def _in_executor(self, future: object) -> Iterator[FrameType]:
        for thread, stack in list(self._stacks.items()):
            items = (frame.f_locals.get("self") for frame in stack if _module(frame) == "concurrent.futures.thread")
            if future is not None and any(getattr(item, "future", None) is future for item in items):
                yield from self.in_thread(thread)


def _waited_for(frame: FrameType) -> list[Any]:
    """The futures of a `wait`, an `as_completed` or an executor's `map`."""
    futures = frame.f_locals.get("fs")
    return list(futures) if isinstance(futures, set | list) else []


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""
