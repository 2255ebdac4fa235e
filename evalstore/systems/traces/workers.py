"""Threads and tasks that one trial starts, and that may go on to serve others, as a queue's worker does.

Such a worker inherits its first trial, which would pay for everyone's calls. It is told from a trial's own helper by
whether the function that it runs has been seen to end before its trial.
"""

import threading
import weakref
from contextvars import ContextVar
from typing import Any

# A trial's own thread may hand over its result just before it ends.
_GRACE_SECONDS = 0.1
_WAKE_UPS = ("task_wakeup", "__wakeup")


class TrialWorker:
    """`job` stands for the function that it runs."""

    def __init__(self, function: Any) -> None:
        function = _unwrapped(function)
        self.job = getattr(function, "__code__", None) or getattr(function, "cr_code", type(function))

    def is_detached(self) -> bool:
        """Whether it may be running with nobody waiting for its end."""
        return True

    def has_ended(self, *, wait: bool = False) -> bool:
        raise NotImplementedError


class ThreadWorker(TrialWorker):
    def __init__(self, thread: threading.Thread) -> None:
        super().__init__(getattr(thread, "_target", None) or type(thread).run)
        self._thread = weakref.ref(thread)

    def has_ended(self, *, wait: bool = False) -> bool:
        if (thread := self._thread()) is None:
            return True
        if wait and thread is not threading.current_thread():
            thread.join(_GRACE_SECONDS)
        return not thread.is_alive()


class TaskWorker(TrialWorker):
    """It is made before its task, whose context must hold it."""

    def __init__(self, coroutine: Any) -> None:
        super().__init__(coroutine)
        self.task: weakref.ref[Any] | None = None

    def is_detached(self) -> bool:
        callbacks = getattr(self.task() if self.task else None, "_callbacks", None) or ()
        return not any(_is_waiting(callback) for callback, _ in callbacks)

    def has_ended(self, *, wait: bool = False) -> bool:
        task = self.task() if self.task else None
        return task is None or task.done() or bool(task.cancelling())


# Those that the running code is inside, from the one that its trial started.
WORKERS: ContextVar[tuple[TrialWorker, ...]] = ContextVar("workers", default=())


def _is_waiting(callback: Any) -> bool:
    """As `await`, `gather` and a task group are. A callback that only drops the task from a set is not."""
    callback = _unwrapped(callback)
    library = (getattr(callback, "__module__", None) or "").partition(".")[0]
    return library in ("asyncio", "anyio") or getattr(callback, "__name__", None) in _WAKE_UPS


def _unwrapped(function: Any) -> Any:
    return getattr(function, "func", function)


class Jobs:
    """What one system's workers have shown of themselves."""

    def __init__(self) -> None:
        self._private: set[Any] = set()
        # The trial whose worker has made calls in each job, or None once there are several.
        self._starters: dict[Any, object] = {}

    def in_doubt(self, trial: object) -> list[TrialWorker]:
        """For a call that has inherited `trial`: the workers around it that may be making it for another."""
        workers = [worker for worker in WORKERS.get() if worker.job not in self._private and worker.is_detached()]
        for worker in WORKERS.get():
            if self._starters.setdefault(worker.job, trial) is not trial:
                self._starters[worker.job] = None
        return workers

    def is_lasting_worker_of(self, trial: object) -> bool:
        """Whether the running code is a worker that only this trial started, and not work that it left behind."""
        return any(self._starters.get(worker.job) is trial for worker in WORKERS.get())

    def outlasts_trial(self, worker: TrialWorker, *, wait: bool) -> bool:
        """At the end of the trial that started it."""
        if not worker.has_ended(wait=wait):
            return True
        self._private.add(worker.job)
        return False

    def may_be_shared(self, worker: TrialWorker) -> bool:
        return worker.job not in self._private and not worker.has_ended()
