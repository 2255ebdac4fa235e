"""The runner: asks questions, journals each result as it arrives, and stops when a stop rule says so."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from evalstore.runner.budget import Account, Budget, OverBudget, Room
from evalstore.runner.control import Control, Progress
from evalstore.runner.crashes import StartedCalls, Suspects
from evalstore.runner.executors import LocalExecutor
from evalstore.runner.journal import Journal, ResultLine
from evalstore.runner.pool import NOT_YET, Calls, OnReply
from evalstore.runner.stop_rules import FirstCallsFailed, StopRule
from evalstore.runner.targets import Target, failure_result, without_secrets
from evalstore.runner.turns import Interleaved, in_turns
from evalstore.systems.calls import Halt, Question
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import canonical

_SYNC_SECONDS = 1.0
# After a fault that stops the run, calls that are being paid for get this long to end.
_GRACE_SECONDS = 10.0


class Job:
    """One target's open questions. `done` of its `total` trials were answered before."""

    def __init__(
        self,
        target: Target,
        questions: Iterator[Question],
        journal: Journal,
        *,
        total: int,
        done: int = 0,
        stop_rules: Sequence[StopRule] = (),
        account: Account | None = None,
        on_result: Callable[[ResultLine], None] | None = None,
    ) -> None:
        self._on_result = on_result
        self.target, self.total, self.done = target, total, done
        self.errors = self.in_flight = 0
        self._questions = questions
        # Those that may have crashed the process before. They are asked last, each alone.
        self.suspects: list[Question] = []
        self._account = account or Account(Budget(), "")
        self._account.watch(target.caller)
        self.halt: Halt | None = None
        self._journal, self._stop_rules = journal, stop_rules
        self._faults = 0
        self._give_up_at: float | None = None
        self._next_sync = time.monotonic() + _SYNC_SECONDS

    @property
    def saved(self) -> int:
        """The trials that a resumed run need not ask again."""
        return self.done - self._faults

    @contextmanager
    def asking(self) -> Iterator[None]:
        with closing(StartedCalls(self._journal)) as self._started:
            self._crashes = Suspects(self._journal.path)
            self.target.caller.on_turn = self._started.note_turn
            yield

    def questions(self) -> Iterator[Question]:
        return self.allowed(self._unsuspected() if self._crashes else self._questions)

    def _unsuspected(self) -> Iterator[Question]:
        for question in self._questions:
            if failure := self._crashes.failure_of(question):
                self._record(question, None, failure, 0)
            elif question in self._crashes:
                self.suspects.append(question)
            else:
                yield question

    def allowed(self, questions: Iterable[Question]) -> Iterator[Question]:
        """Each question at the moment when it may be asked, and `NOT_YET` before that."""
        account = self._account
        for question in questions:
            for rule in self._stop_rules:
                self.halt = self.halt or rule.before(question)
            while account.is_limited and not self.halt and (room := account.reserve(question)) is not Room.NOW:
                if room is Room.NEVER:
                    self.halt = account.limit_reached()
                else:
                    yield NOT_YET
            if self.halt:
                return
            self.in_flight += 1
            if not self.target.caller.is_batched:
                self._started.add(question)
            yield question

    def on_reply(self, question: Question, output: Any, failure: BaseException | None, latency: float) -> None:
        self.in_flight -= 1
        if isinstance(failure, Halt):
            self._account.release(question)
            self._stop(failure)
            return
        line = self._record(question, output, failure, latency)
        if self._on_result:
            self._on_result(line)
        if isinstance(halt := self._account.settle(question, line), OverBudget):
            # The trials in flight have their room, and are left to end.
            self.halt = self.halt or halt
        elif halt:
            self._stop(halt)
        for rule in self._stop_rules:
            if halt := rule.after(question, line):
                self._stop(halt)

    def _record(self, question: Question, output: Any, failure: BaseException | None, latency: float) -> ResultLine:
        if failure is None and type(output) is str:
            line = ResultLine(
                output, latency=_rounded(latency), id=question.case, trial=question.trial, input=question.input_key
            )
            # Most answers are plain text. That holds no NaN, which only the slower encoding keeps.
            line = self._write(line, _encoded_text_line(line))
        else:
            line = self._line(question, output, failure, latency)
            line = self._write(line, canonical.encode(line))
        self.done += 1
        if line.error is not None:
            self.errors += 1
        if line.fault:
            self._faults += 1
        return line

    def _line(self, question: Question, output: Any, failure: BaseException | None, latency: float) -> ResultLine:
        case, trial, key = question.case, question.trial, question.input_key
        result = self.target.response(output) if failure is None else failure_result(failure, self.target.root)
        line = ResultLine(*astuple(result), id=case, trial=trial, input=key)
        if self.target.caller.is_batched:
            line.latency = None
        else:
            line.latency = _rounded(latency) if line.latency is None else round(line.latency, 4)
        return line

    def _write(self, line: ResultLine, encoded: bytes) -> ResultLine:
        if len(encoded) > MAX_VALUE_BYTES:
            error = "the output is past the limit of 64 MiB"
            figures = {name: value for name, value in asdict(line).items() if type(value) in (int, float)}
            line = ResultLine(error=error, id=line.id, input=line.input, **figures)
            encoded = canonical.encode(line)
        if self.target.redactor.may_be_in(encoded):
            encoded = canonical.encode(without_secrets(line, self.target.redactor))
        self._journal.append(encoded)
        return line

    def _stop(self, halt: Halt) -> None:
        if not self._give_up_at:
            self.halt, self._give_up_at = halt, time.monotonic() + _GRACE_SECONDS
            self.target.caller.halt()

    def tick(self) -> None:
        now = time.monotonic()
        if self.halt and self._give_up_at and now > self._give_up_at:
            raise self.halt
        if now > self._next_sync:
            self.sync()

    def sync(self) -> None:
        self._journal.sync()
        self._next_sync = time.monotonic() + _SYNC_SECONDS


def _rounded(seconds: float) -> float:
    """To four places. `round` with places takes several times as long."""
    return round(seconds * 10_000) / 10_000


def _encoded_text_line(line: ResultLine) -> bytes:
    try:
        return msgspec.json.encode(line)
    except UnicodeEncodeError:
        return canonical.encode(line)


def run_jobs(jobs: Sequence[Job], control: Control) -> None:
    """Asks the jobs' questions in turns. Raises Halt where some are left open, and KeyboardInterrupt on a stop."""
    total = sum(job.total for job in jobs)

    def done() -> int:
        return sum(job.done for job in jobs)

    def tick() -> None:
        if control.stop and control.stop.is_set():
            raise KeyboardInterrupt
        for job in jobs:
            job.tick()
        if control.progress:
            control.progress(Progress(done(), total, sum(job.errors for job in jobs)))

    with ExitStack() as stack:
        for job in jobs:
            stack.enter_context(job.asking())
        (control.executor or LocalExecutor()).execute(_calls(jobs, total - done()), tick)
    tick()
    for job in jobs:
        if job.halt and (done() < total or isinstance(job.halt, FirstCallsFailed | OverBudget)):
            raise job.halt


def _calls(jobs: Sequence[Job], remaining: int) -> Calls:
    """The first job sets the pace for all."""
    target = jobs[0].target
    caller, questions = target.caller, jobs[0].questions()
    on_reply: OnReply = jobs[0].on_reply
    if len(jobs) > 1:
        caller = Interleaved([job.target.caller for job in jobs])
        questions = in_turns([job.questions() for job in jobs], lambda: any(job.halt for job in jobs))
        on_reply = partial(_hand_to_job, jobs)
    concurrency = max(1, min(target.concurrency, remaining))
    questions = chain(questions, _suspects_alone(jobs))
    timeout = math.inf if caller.keeps_time else target.timeout
    return Calls(caller, questions, on_reply, concurrency, timeout, partial(_sync, jobs))


def _sync(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job.sync()


def _suspects_alone(jobs: Sequence[Job]) -> Iterator[Question]:
    """So that another crash shows whose it is."""
    for place, job in enumerate(jobs):
        for question in job.suspects:
            while any(each.in_flight for each in jobs):
                yield NOT_YET
            if any(each.halt for each in jobs):
                return
            yield from job.allowed([question._replace(system=place)])


def _hand_to_job(
    jobs: Sequence[Job], question: Question, output: Any, failure: BaseException | None, latency: float
) -> None:
    jobs[question.system].on_reply(question, output, failure, latency)
