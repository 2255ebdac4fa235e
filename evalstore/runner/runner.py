"""The runner: asks questions, journals each result as it arrives, and stops when going on would be waste."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from evalstore.runner.executor import Pool, Record
from evalstore.runner.journal import Journal
from evalstore.runner.stop_rules import Budget, CircuitBreaker
from evalstore.runner.threads import ThreadPool
from evalstore.runner.turns import Interleaved, in_turns
from evalstore.systems.calls import Caller, CaseError, Halt, Measured, Question, Response
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.pricing import Pricer
from evalstore.systems.transcripts import events_of
from evalstore.values import MAX_VALUE_BYTES, to_json
from evalstore_objects import EvalstoreError, InputError, canonical

if TYPE_CHECKING:
    import asyncio

_SYNC_SECONDS = 1.0
# After a fault that stops the run, calls that are being paid for get this long to end.
_GRACE_SECONDS = 10.0


class RunStopped(EvalstoreError):
    """The run could not finish. Its answers so far are kept."""

    status = 4


def stopped(subject: str, error: BaseException, saved: str, resuming: str) -> RunStopped:
    """`resuming` is the command that goes on."""
    cause = "" if isinstance(error, KeyboardInterrupt) else f": {error}"
    remedy = f"{error.remedy}, then " if isinstance(error, Halt) and error.remedy else ""
    return RunStopped(f"{subject} was stopped{cause}\n{saved}", f"{remedy}go on with: {resuming}")


class Progress(NamedTuple):
    done: int
    total: int
    errors: int


class Control(NamedTuple):
    """How the caller follows a run, limits it, stops it, and lends its event loop to it."""

    progress: Callable[[Progress], None] | None = None
    notify: Callable[[str], None] | None = None
    max_cost: float | None = None
    stop: threading.Event | None = None
    loop: "asyncio.AbstractEventLoop | None" = None
    # Gives a caller that has the system asked elsewhere.
    delegate: Callable[[LoadedSystem], Caller] | None = None


class Runner:
    def __init__(self, loaded: LoadedSystem, control: Control) -> None:
        """Raises, before anything is written or paid for, unless the system can be asked."""
        self._loaded, self._root, self._control = loaded, loaded.root, control
        self._caller = control.delegate(loaded) if control.delegate else loaded.caller
        self._redactor = loaded.redactor
        self._caller.prepare()
        self._pricer = Pricer(loaded.system)
        # Looked up now, so that loading the table is in no call's latency.
        is_unpriced = loaded.caller.cost_source == "price" and not self._pricer.knows_price()
        is_silent = loaded.caller.cost_source == "nowhere"
        if control.max_cost is not None and (is_unpriced or is_silent):
            raise InputError(
                f"a limit on cost cannot be kept, because what {loaded.name} costs is unknown",
                "give the system prices = { input = …, output = … }, each for a million tokens"
                if is_unpriced
                else "leave out --max-cost",
            )
        self.done = self._errors = self._faults = 0
        self._halt: Halt | None = None
        self._budget: Budget | None = None
        self._give_up_at: float | None = None

    @property
    def saved(self) -> int:
        return self.done - self._faults

    def begin(self, journal: Journal, questions: Iterator[Question], total: int, breaker: CircuitBreaker) -> None:
        """`done` of the `total` are answered already."""
        self._journal, self._total, self._breaker = journal, total, breaker
        self._questions = self._released(questions)
        self._next_sync = time.monotonic() + _SYNC_SECONDS

    @staticmethod
    def ask(runners: Sequence["Runner"], spent: float) -> None:
        """Asks those that have begun, in turns and on one budget. Raises Halt where some are left unanswered."""
        first, control = runners[0], runners[0]._control
        budget = None if control.max_cost is None else Budget(control.max_cost, spent)
        for runner in runners:
            runner._budget = budget
        caller, questions, total = first._caller, first._questions, sum(each._total for each in runners)
        record: Record = first._record
        if len(runners) > 1:
            caller = Interleaved([each._caller for each in runners])
            turns = in_turns([each._questions for each in runners])
            questions = takewhile(lambda _: not any(each._halt for each in runners), turns)
            record = lambda question, *rest: runners[question.lane]._record(question, *rest)  # noqa: E731

        def tick() -> None:
            for runner in runners:
                runner._tick()
            if control.progress:
                control.progress(
                    Progress(sum(each.done for each in runners), total, sum(each._errors for each in runners))
                )

        pool: type[Pool] = ThreadPool
        if caller.is_async:
            from evalstore.runner.tasks import TaskPool  # Brings asyncio, which is slow to import.

            pool = TaskPool
        system, remaining = first._loaded.system, total - sum(each.done for each in runners)
        # A benchmark's runs would disturb each other.
        concurrency = 1 if system.benchmark else max(1, min(system.concurrency, remaining))
        pool(
            caller, questions, record, concurrency, math.inf if caller.keeps_time else system.timeout, control.loop
        ).run(tick)
        tick()
        for runner in runners:
            if runner._halt and (sum(each.done for each in runners) < total or runner._breaker.is_open):
                raise runner._halt

    def _released(self, questions: Iterator[Question]) -> Iterator[Question]:
        for question in questions:
            if self._budget and not self._halt:
                self._halt = self._budget.start()
            if self._halt:
                return
            self._breaker.start(question)
            yield question

    def _tick(self) -> None:
        now, control = time.monotonic(), self._control
        if control.stop and control.stop.is_set():
            raise KeyboardInterrupt
        if self._halt and self._give_up_at and now > self._give_up_at:
            raise self._halt
        if now > self._next_sync:
            self._journal.sync()
            self._next_sync = time.monotonic() + _SYNC_SECONDS

    def _stop(self, halt: Halt) -> None:
        if not self._give_up_at:
            self._halt, self._give_up_at = halt, time.monotonic() + _GRACE_SECONDS
            self._caller.halt()

    def _record(self, question: Question, output: Any, failure: BaseException | None, latency: float) -> None:
        if isinstance(failure, Halt):
            return self._stop(failure)
        result = self._answer(output) if failure is None else failure_result(failure, self._root)
        result["latency"] = round(result.get("latency", latency), 4)
        key = {"id": question.case, "trial": question.trial, "input": question.input_key}
        encoded = canonical.encode(key | result)
        if len(encoded) > MAX_VALUE_BYTES:
            result = {"error": "the output is past the limit of 64 MiB"}
            encoded = canonical.encode(key | result)
        if self._redactor.may_be_in(encoded):
            clean = {name: self._redactor.redact(value) for name, value in result.items()}
            if not canonical.same(clean, result):
                encoded = canonical.encode(key | clean | {"redacted": True})
        self._journal.append(encoded)
        self.done += 1
        self._errors += "error" in result
        self._faults += "fault" in result
        over_budget = self._budget.finish(result) if self._budget else None
        if halt := self._breaker.finish(question, result) or over_budget:
            self._stop(halt)
        return None

    def _answer(self, output: Any) -> dict[str, Any]:
        if type(output) is str:
            return {"output": output}
        try:
            if type(output) is Measured:
                return output._asdict()
            if type(output) is not Response:
                return {"output": to_json(output)}
            if not self._caller.is_remote:
                output = msgspec.convert(to_json(output), Response)
                output.events = output.events and events_of(output.events)
            output.cost = self._pricer.cost(output)
            result: dict[str, Any] = msgspec.to_builtins(output)
            return result
        except Exception as error:
            return {"error": f"the output cannot be stored: {error}"}


def failure_result(failure: BaseException, root: Path) -> dict[str, Any]:
    if not isinstance(failure, CaseError):
        result = {"error": describe_error(failure), "traceback": describe_traceback(failure, root)}
        return result | {"fault": "network"} if isinstance(failure, ConnectionError) else result
    flag = {"redacted": True} if "[secret:" in (failure.detail or "") else {}
    return {"error": str(failure), "traceback": failure.detail, **failure.evidence, **flag}
