"""Asks a system that has a `user`: each call is a whole conversation, and each turn has its own time limit."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from typing import Any, cast

from evalstore.runner.exchange import Exchange
from evalstore.runner.loops import background_loop, wait_for
from evalstore.runner.pool import SEAT, Seat
from evalstore.runner.speakers import Speaker
from evalstore.runner.targets import Target
from evalstore.systems.calls import Caller, Halt, Question, TrialResult
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.pricing import Pricer
from evalstore.systems.system import System
from evalstore.systems.tools.threads import CALLERS_LOOP, call_apart

_CLOSE_SECONDS = 2


class ConversationCaller(Caller):
    """It runs where the system's function would run alone, so that the pool can tell whose fault a time-out is.

    Requests to servers are always made on our own loop.
    """

    def __init__(self, loaded: LoadedSystem) -> None:
        def target_of(system: System, caller: Caller) -> Target:
            return Target(caller, loaded.root, loaded.redactor, system.concurrency, system.timeout, Pricer(system))

        self._system, self._own = loaded.system, target_of(loaded.system, loaded.caller)
        self._simulator = loaded.simulator and target_of(*loaded.simulator)
        self._sides = [target.caller for target in (self._own, self._simulator) if target]
        self._remote = [side for side in self._sides if side.is_remote]
        is_async = next((side.is_async for side in self._sides if not side.is_remote), True)
        super().__init__(self._talk_async if is_async else self._talk, is_async=is_async)
        self.is_remote = self._remote == self._sides
        self.keeps_time = any(side.keeps_time for side in self._sides)
        self._exchanges: dict[tuple[str, int], Exchange] = {}
        self._halt: Halt | None = None
        for side in self._sides:
            side.may_pay_again = self._may_pay_again

    def prepare(self) -> None:
        for side in self._sides:
            side.prepare()

    def halt(self) -> None:
        for side in self._sides:
            if side.is_remote:
                background_loop(ours=True).call_soon_threadsafe(side.halt)
            else:
                side.halt()

    def stop(self) -> None:
        for side in self._sides:
            side.stop()
        # A pool of threads closes no caller.
        if not self.is_async:
            wait([asyncio.run_coroutine_threadsafe(self.close(), background_loop(ours=True))], _CLOSE_SECONDS)

    async def close(self) -> None:
        for side in self._sides:
            await (_on_our_loop(side.close()) if side.is_remote else side.close())

    def _talk(self, question: Question) -> TrialResult:
        exchange, seat = self._open(question), SEAT.get()
        CALLERS_LOOP.set(seat.loop)
        try:
            while speaker := exchange.speaker:
                started = self._begin_turn(exchange, seat)
                try:
                    output = speaker.ask()
                    if isinstance(output, Awaitable):
                        is_remote = speaker.target.caller.is_remote
                        output = wait_for(output, background_loop(ours=True) if is_remote else seat.loop)
                except BaseException as error:
                    raise self._failure(exchange, error, seat, started) from None
                exchange.answered(output, time.perf_counter() - started)
            return exchange.result()
        finally:
            self._forget(question, exchange)

    async def _talk_async(self, question: Question) -> TrialResult:
        exchange, seat = self._open(question), None if self.is_remote else SEAT.get()
        try:
            while speaker := exchange.speaker:
                started = self._begin_turn(exchange, seat)
                try:
                    output = await _pending_reply(speaker)
                except BaseException as error:
                    raise self._failure(exchange, error, seat, started) from None
                exchange.answered(output, time.perf_counter() - started)
            return exchange.result()
        finally:
            self._forget(question, exchange)

    def _open(self, question: Question) -> Exchange:
        if self._halt:
            raise self._halt
        exchange = Exchange(self._system, question, self._own, self._simulator)
        self._exchanges[question.case, question.trial] = exchange
        return exchange

    def _forget(self, question: Question, exchange: Exchange) -> None:
        # The trial may have been begun again on another loop.
        if self._exchanges.get((question.case, question.trial)) is exchange:
            del self._exchanges[question.case, question.trial]

    def _begin_turn(self, exchange: Exchange, seat: Seat | None) -> float:
        assert exchange.speaker
        target = exchange.speaker.target
        if seat:
            has_own_limit = target.caller.is_remote or target.caller.keeps_time
            seat.begin_turn(math.inf if has_own_limit else target.timeout, exchange.failed)
        if self.on_turn:
            self.on_turn(exchange.speaker is exchange.simulator)
        return time.perf_counter()

    def _failure(self, exchange: Exchange, error: BaseException, seat: Seat | None, started: float) -> BaseException:
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            return error
        failure = exchange.failed(seat.failure_of(error) if seat else error, time.perf_counter() - started)
        if not isinstance(error, Halt):
            return failure
        # A halt leaves no record. Turns that were paid for need one, so the next conversation stops the run.
        self._halt = error
        if exchange.speaker is exchange.simulator:
            self._halt = Halt(failure.result.error or "", error.remedy)
        return failure if failure.result.known_spend or failure.result.all_unpriced_attempts else self._halt

    def _may_pay_again(self, question: Question, so_far: TrialResult) -> bool:
        if self.may_pay_again is None:
            return True
        exchange = self._exchanges.get((question.case, question.trial))
        return exchange is not None and self.may_pay_again(question, exchange.with_attempts(so_far))


def _pending_reply(speaker: Speaker) -> Awaitable[Any]:
    caller = speaker.target.caller
    if not caller.is_async:
        return _on_a_thread(speaker.ask)
    return _on_our_loop(speaker.ask()) if caller.is_remote else cast("Awaitable[Any]", speaker.ask())


async def _on_a_thread(call: Callable[[], Any]) -> Any:
    output, error = await call_apart(call, is_async=False)
    if error:
        raise error
    return output


def _on_our_loop(pending: Coroutine[Any, Any, Any]) -> Awaitable[Any]:
    loop = background_loop(ours=True)
    if asyncio.get_running_loop() is loop:
        return pending
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(pending, loop))
