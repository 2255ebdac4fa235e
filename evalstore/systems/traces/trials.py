"""Which trial the running code works for, in any thread or task."""

import threading
import time
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from types import ModuleType
from typing import Any, NamedTuple

from evalstore.systems.traces.spans import SpanRecord
from evalstore.systems.traces.workers import WORKERS, Jobs, TaskWorker, ThreadWorker, TrialWorker


class Trace:
    """The spans of one attempt at a trial. Each of `spans` gives its record as it then stands."""

    # Set on the class, since a trial that makes no call should cost next to nothing.
    is_abandoned = False
    # A call was made that could be this trial's or another's.
    has_strays = False
    # The workers that made a call while this trial and another were running, each with the trial that started it.
    doubts: "tuple[tuple[TrialWorker, Trace], ...]" = ()
    # Its own workers that made a call while no other trial was running. Their end still shows what they are.
    lone_workers: tuple[TrialWorker, ...] = ()
    langchain: Any = None

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        # The thread's id, or the task, that waits for the trial.
        self.worker: object = threading.get_ident()
        self.start = time.time_ns()
        self.spans: list[Callable[[], SpanRecord]] = []

    @property
    def has_news(self) -> bool:
        return bool(self.spans or self.has_strays or self.doubts)

    @property
    def jobs(self) -> Jobs:
        jobs: Jobs = self.owner.jobs
        return jobs

    def settle_doubts(self) -> None:
        """Once the trial has ended."""
        doubts, self.doubts = self.doubts, ()
        for worker in self.lone_workers:
            self.jobs.outlasts_trial(worker, wait=bool(doubts))
        # Its own come first, since they show which of the others' workers will end too.
        lasting = [
            worker for worker, starter in doubts if starter is self and self.jobs.outlasts_trial(worker, wait=True)
        ]
        if lasting or any(starter.jobs.may_be_shared(worker) for worker, starter in doubts):
            self.has_strays = True


class Parent(NamedTuple):
    """A span that others can be inside."""

    id: str
    start: int


TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)
# The span from which this thread was given its work.
HANDED_FROM: ContextVar[Parent | None] = ContextVar("handed_from", default=None)
IN_FLIGHT: set[Trace] = set()
# Each tells the span that the running code is inside, as far as one library knows.
PARENT_FINDERS: list[Callable[[], Parent | None]] = [HANDED_FROM.get]
_doubts_lock = threading.Lock()


def current_parent() -> Parent | None:
    found = [parent for find in PARENT_FINDERS if (parent := find())]
    return max(found, key=lambda parent: parent.start) if found else None


def current_trace() -> Trace | None:
    return trace if (trace := TRACE.get()) in IN_FLIGHT else None


def paying_trace() -> Trace | None:
    """The trace for a model call. One from a thread that serves all trials is placed only if one trial is running."""
    trace = TRACE.get()
    if trace and trace in IN_FLIGHT:
        if WORKERS.get():
            _note_doubts(trace)
        return trace
    if trace and trace.is_abandoned:
        return None
    running = list(IN_FLIGHT)
    if len(running) == 1 and (trace is None or trace.jobs.is_lasting_worker_of(trace)):
        return running[0]
    for each in running:
        each.has_strays = True
    return None


def _note_doubts(trace: Trace) -> None:
    for worker in trace.jobs.in_doubt(trace):
        with _doubts_lock:
            if len(running := list(IN_FLIGHT)) > 1:
                for each in running:
                    if (worker, trace) not in each.doubts:
                        each.doubts += ((worker, trace),)
            elif worker not in trace.lone_workers:
                trace.lone_workers += (worker,)


def _for_this_trial(function: Callable[..., Any], *started: TrialWorker) -> Callable[..., Any]:
    """Only the trial is handed on. The app's own context variables reach the thread as they would without it."""
    trace, parent, workers = TRACE.get(), current_parent(), (*WORKERS.get(), *started)

    def run(*arguments: Any, **options: Any) -> Any:
        trace_token, parent_token, workers_token = TRACE.set(trace), HANDED_FROM.set(parent), WORKERS.set(workers)
        try:
            return function(*arguments, **options)
        finally:
            TRACE.reset(trace_token)
            HANDED_FROM.reset(parent_token)
            WORKERS.reset(workers_token)

    return run


@cache
def follow_threads() -> None:
    start = threading.Thread.start

    @wraps(start)
    def start_for_trial(thread: threading.Thread) -> None:
        if current_trace():
            thread.run = _for_this_trial(thread.run, ThreadWorker(thread))  # type: ignore[method-assign]
        start(thread)

    threading.Thread.start = start_for_trial  # type: ignore[method-assign,assignment]


@cache
def follow_tasks() -> None:
    """A task inherits its trial without help. This only notes that it is one."""
    from asyncio import BaseEventLoop  # Slow to import.

    create_task = BaseEventLoop.create_task

    @wraps(create_task)
    def create_for_trial(loop: Any, coro: Any, **options: Any) -> Any:
        if current_trace() is None:
            return create_task(loop, coro, **options)
        worker = TaskWorker(coro)
        token = WORKERS.set((*WORKERS.get(), worker))
        try:
            task = create_task(loop, coro, **options)
        finally:
            WORKERS.reset(token)
        worker.task = weakref.ref(task)
        return task

    BaseEventLoop.create_task = create_for_trial  # type: ignore[method-assign,assignment]


def follow_executors(module: ModuleType) -> None:
    """A pool's threads outlast the trial that started them, so each piece of work says whose it is."""
    submit = module.ThreadPoolExecutor.submit

    @wraps(submit)
    def submit_for_trial(executor: Any, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        # A subclass may pickle its work, to run it in another interpreter.
        if IN_FLIGHT and type(executor).__name__ != "InterpreterPoolExecutor":
            function = _for_this_trial(function)
        return submit(executor, function, *arguments, **options)

    module.ThreadPoolExecutor.submit = submit_for_trial
