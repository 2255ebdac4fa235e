"""Hands trials to a provider's batch API, and waits. A batch outlives this process, and is never submitted twice."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evalstore.runner.batch_journal import BatchJournal, left_batches
from evalstore.runner.pool import NOT_YET, Calls
from evalstore.runner.turns import Interleaved
from evalstore.systems.batched import BatchedCaller
from evalstore.systems.calls import Caller, CaseError, Halt, Question, Response
from evalstore.systems.faults.attempts import Attempts, FailedAttempt, Retries
from evalstore.systems.http.transfers import TransferFailed, Transfers, Unconfirmed
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.providers.batch_api import EndedBatch
from evalstore.text import counted

# Few, since each may take a day.
_RETRIES = Retries(outage=2, rate_limit=2)
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.5, 60.0
# A batch that was on its way when the connection ended has this long to show in the provider's list.
_ARRIVAL_SECONDS = 20.0
# More than a request's id and the JSON around its body.
_ENVELOPE_BYTES = 200


class BatchExecutor:
    """Keeps its batches' journals in `folder`, and calls `on_start` before it sends anything."""

    def __init__(self, folder: Path, notify: Callable[[str], None] | None, on_start: Callable[[], None]) -> None:
        self._folder, self._notify, self._on_start = folder, notify or (lambda notice: None), on_start

    def caller_for(self, loaded: LoadedSystem) -> Caller:
        return BatchedCaller(loaded)

    def execute(self, calls: Calls, on_tick: Callable[[], None]) -> None:
        self._on_start()
        callers = calls.caller.callers if isinstance(calls.caller, Interleaved) else [calls.caller]
        with closing(Transfers(on_tick)) as transfers, ExitStack() as stack:
            queues = []
            for caller in callers:
                assert isinstance(caller, BatchedCaller)
                queue = _BatchQueue(caller, calls, transfers, self._folder, self._notify)
                queues.append(stack.enter_context(closing(queue)))
            has_more = True
            while has_more:
                has_more = False
                for question in calls.questions:
                    if has_more := question is NOT_YET:
                        break
                    queues[question.system if len(queues) > 1 else 0].add(question)
                _finish(queues, transfers)


def _finish(queues: list["_BatchQueue"], transfers: Transfers) -> None:
    for queue in queues:
        queue.take_up_left_batches()
    seconds = _FIRST_POLL_SECONDS
    while True:
        for queue in queues:
            queue.advance()
        if not any(queue.is_busy for queue in queues):
            break
        transfers.sleep(seconds)
        seconds = min(seconds * 1.5, _LONGEST_POLL_SECONDS)
    for queue in queues:
        if queue.halt:
            raise queue.halt


@dataclass(slots=True)
class _BatchRequest:
    question: Question
    key: str
    size: int
    attempts: Attempts | None = None


class _SentBatch(NamedTuple):
    journal: BatchJournal
    # Those that this command waits for, by key.
    requests: dict[str, _BatchRequest]
    # From when on it counts as never having arrived, if it cannot be found.
    due: float


class _BatchQueue:
    """One system's requests. After a `halt`, it submits no more, and still collects what it has submitted."""

    def __init__(
        self, caller: BatchedCaller, calls: Calls, transfers: Transfers, folder: Path, notify: Callable[[str], None]
    ) -> None:
        self._caller, self._calls, self._folder, self._notify = caller, calls, folder, notify
        self._api = caller.api(transfers)
        self._retries = _RETRIES.unless_set(caller.system.retries)
        self._waiting: deque[_BatchRequest] = deque()
        self._sent: list[_SentBatch] = []
        self._most_requests, self._is_one_at_a_time = self._api.most_requests, False
        self.halt: Halt | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._sent or (self._waiting and not self.halt))

    def add(self, question: Question) -> None:
        body = self._caller.body(question)
        self._waiting.append(_BatchRequest(question, self._caller.key(question, body), len(body) + _ENVELOPE_BYTES))

    def take_up_left_batches(self) -> None:
        waiting = {request.key: request for request in self._waiting}
        for journal in left_batches(self._folder, waiting.keys()):
            keys = [key for key in journal.header.requests if key in journal.untaken and key in waiting]
            if not keys:
                self._put_away(journal)
                continue
            self._follow(journal, [waiting.pop(key) for key in keys])
            batch = f"the batch {journal.batch}" if journal.batch else "a batch"
            self._notify(f"{self._caller.name} resumes with {counted(len(keys), 'request')} in {batch}, sent earlier")
        self._waiting = deque(waiting.values())

    def advance(self) -> None:
        while self._waiting and not self.halt and not (self._is_one_at_a_time and self._sent):
            self._submit(self._next_batch())
        for sent in list(self._sent):
            try:
                self._poll(sent)
            except TransferFailed as error:
                remedy = error.failed.remedy or "wait until the server has recovered"
                if error.failed.message.startswith("HTTP 404"):
                    remedy = f"use the key that submitted it, or delete {sent.journal.path} to ask again"
                batch = f"its batch {sent.journal.batch}" if sent.journal.batch else "its batch"
                raise Halt(f"{batch} cannot be fetched: {error}", remedy) from None

    def close(self) -> None:
        for sent in self._sent:
            sent.journal.close()

    def _next_batch(self) -> list[_BatchRequest]:
        batch = [self._waiting.popleft()]
        room = self._api.most_bytes - batch[0].size
        while self._waiting and len(batch) < self._most_requests and self._waiting[0].size <= room:
            room -= self._waiting[0].size
            batch.append(self._waiting.popleft())
        return batch

    def _submit(self, requests: list[_BatchRequest]) -> None:
        # The journal comes first, so that no batch exists without one.
        journal = BatchJournal.create(self._folder, [request.key for request in requests])
        sent = self._follow(journal, requests)
        bodies = [(f"{journal.token}-{request.key}", self._caller.body(request.question)) for request in requests]
        try:
            journal.confirm(self._api.submit(journal.token, bodies))
        except Unconfirmed as error:
            self._sent[-1] = sent._replace(due=time.monotonic() + _ARRIVAL_SECONDS)
            self._notify(
                f"a batch of {self._caller.name} may not have arrived, so evalstore is looking for it: {error}"
            )
        except TransferFailed as error:
            failed = error.failed
            is_too_large = failed.meaning == "case"
            if not is_too_large:
                remedy = failed.remedy or "check the system's settings and the server"
                failed = FailedAttempt("halt", f"its batch was not accepted: {error}", remedy=remedy)
            self._collect(sent, EndedBatch(iter(()), failed, is_too_large))
        else:
            self._notify(
                f"{self._caller.name} has {counted(len(requests), 'request')} in the batch {journal.batch}, "
                "which may take 24 hours and continues if this command is stopped"
            )

    def _follow(self, journal: BatchJournal, requests: list[_BatchRequest]) -> _SentBatch:
        by_key = {request.key: request for request in requests}
        self._sent.append(_SentBatch(journal, by_key, time.monotonic() + _ARRIVAL_SECONDS))
        return self._sent[-1]

    def _poll(self, sent: _SentBatch) -> None:
        journal = sent.journal
        if journal.batch is None:
            is_due = time.monotonic() >= sent.due
            search = self._api.find(journal.token, len(journal.header.requests), journal.header.submitted)
            if search.batch:
                journal.confirm(search.batch)
            elif is_due and not search.may_exist:
                journal.untaken.clear()
                self._collect(sent, EndedBatch(iter(()), FailedAttempt("outage", "the batch did not arrive")))
        if journal.batch and (ended := self._api.ended(journal.batch)):
            self._collect(sent, ended)

    def _collect(self, sent: _SentBatch, ended: EndedBatch) -> None:
        journal, requests, _ = sent
        # They come after the answers, so that a stop rule does not take their order for an outage.
        failures: dict[str, FailedAttempt] = {}
        for name, outcome in ended.outcomes:
            if (key := name.removeprefix(f"{journal.token}-")) in requests:
                if isinstance(outcome, Response):
                    self._answer(requests.pop(key), outcome)
                    journal.take(key)
                else:
                    failures[key] = outcome
        is_split = ended.is_too_large and len(requests) > 1
        if is_split:
            self._most_requests, self._is_one_at_a_time = min(self._most_requests, (len(requests) + 1) // 2), True
        for key, request in requests.items():
            if is_split:
                self._waiting.append(request)
            else:
                self._fail(request, failures.get(key, ended.rest))
            journal.take(key)
        self._calls.sync()
        self._sent.remove(sent)
        self._put_away(journal)

    def _put_away(self, journal: BatchJournal) -> None:
        """It stays while it has replies that a command with other cases may want."""
        if journal.untaken:
            journal.close()
        else:
            journal.remove()

    def _answer(self, request: _BatchRequest, response: Response) -> None:
        response.attempts = 1
        result = request.attempts.answered(response, 0) if request.attempts else response
        self._calls.on_reply(request.question, result, None, 0)

    def _fail(self, request: _BatchRequest, failed: FailedAttempt) -> None:
        request.attempts = request.attempts or Attempts(self._caller, request.question, self._retries)
        if request.attempts.failed(failed, 0) is not None:
            self._waiting.append(request)
            return
        try:
            refusal = request.attempts.give_up()
        except Halt as halt:
            self.halt = self.halt or halt
        except CaseError as error:
            self._calls.on_reply(request.question, None, error, 0)
        else:
            self._calls.on_reply(request.question, refusal, None, 0)
