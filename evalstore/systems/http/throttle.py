"""When a request may start. The number in flight halves under a server's 429s, and grows back with its answers."""

import asyncio
import time
from collections import deque

from evalstore.systems.calls import Halt


class Throttle:
    def __init__(self, most: int, per_minute: float | None) -> None:
        self._most = most
        self._limit = float(most)
        self._gap = 60 / per_minute if per_minute else 0.0
        self._active = 0
        self._not_before = 0.0
        self._last_cut = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._halted: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def enter(self) -> float:
        """Waits for a request's turn, and gives the time at which it starts. Raises Halt once the run is stopped."""
        while not self._halted.done():
            now = time.perf_counter()
            if now < self._not_before:
                await self.sleep(self._not_before - now)
            elif self._active >= int(self._limit):
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                await turn
            else:
                self._active += 1
                # A timer that fired late is made up for, a little at a time, so there is never a burst.
                self._not_before = max(self._not_before + self._gap, now + self._gap * 0.9)
                return now
        raise Halt("the run was stopped")

    def leave(self, *, answered: bool) -> None:
        self._active -= 1
        if answered and self._limit < self._most:
            self._limit = min(self._most, self._limit + max(1 / self._limit, 0.1))
        if self._waiting:
            self._wake(int(self._limit) - self._active)

    def back_off(self, started: float, delay: float | None) -> None:
        """Heeds a 429 to a request that `started` at that time. One burst of them halves the limit once."""
        now = time.perf_counter()
        if started > self._last_cut:
            self._limit, self._last_cut = max(1, self._limit / 2), now
        self._not_before = max(self._not_before, now + (delay or 0))

    async def sleep(self, seconds: float) -> None:
        await asyncio.wait([self._halted], timeout=seconds)

    def halt(self) -> None:
        if not self._halted.done():
            self._halted.set_result(None)
        self._wake(len(self._waiting))

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._waiting))):
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
