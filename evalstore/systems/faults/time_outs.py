"""Whose fault a function's time-out is. As for a model, one that comes while it waits for a server is unknown."""

import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from evalstore.systems.calls import FaultKind
from evalstore.systems.faults.exceptions import is_in, source_of_class

_NETWORK_MODULES = ("socket", "ssl", "http.client", "httpx", "httpx2", "urllib3", "aiohttp", "botocore", "grpc")


def fault_of_time_out(worker: object) -> FaultKind | None:
    """`worker` is the thread or the asyncio task that is still in the call."""
    frames = _thread_frames(worker) if isinstance(worker, threading.Thread) else _task_frames(worker)
    modules = {frame.f_globals.get("__name__") or "" for frame in frames}
    is_waiting = any(is_in(module, _NETWORK_MODULES) or source_of_class(module) == "sdk" for module in modules)
    return "network" if is_waiting else None


def _thread_frames(thread: threading.Thread) -> Iterator[FrameType]:
    frame = sys._current_frames().get(thread.ident or 0)
    while frame:
        yield frame
        frame = frame.f_back


def _task_frames(task: Any) -> Iterator[FrameType]:
    """With those of the tasks that it awaits, which asyncio shows in no public way before Python 3.14."""
    awaited = task.get_coro() if hasattr(task, "get_coro") else None
    while frame := getattr(awaited, "cr_frame", None):
        yield frame
        awaited = getattr(awaited, "cr_await", None)
    for other in (getattr(task, "_fut_waiter", None), *getattr(task, "_children", ())):
        if other is not None:
            yield from _task_frames(other)
