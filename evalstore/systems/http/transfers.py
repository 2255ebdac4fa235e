"""Requests beside the calls, such as a batch's, made one at a time with a caller's key, proxy and certificates."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import msgspec
from yarl import URL

from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.http.client import RemoteCaller
from evalstore.text import excerpt
from evalstore_objects import canonical

T = TypeVar("T")

JSON = "application/json"
_TICK_SECONDS = 0.1
# About four minutes in all, which a laptop that has just woken needs to find its network.
_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60)


class TransferFailed(Exception):
    def __init__(self, failed: FailedAttempt) -> None:
        super().__init__(failed.message)
        self.failed = failed


class Unconfirmed(TransferFailed):
    """The server may have carried the request out."""


class Transfers:
    """While it waits, it calls `on_tick`, which may raise to stop it."""

    def __init__(self, on_tick: Callable[[], None]) -> None:
        self._on_tick = on_tick
        self._callers: set[RemoteCaller] = set()
        # On a thread, since this one may be running a loop already.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True, name="evalstore-transfers")
        self._thread.start()

    def get(self, caller: RemoteCaller, url: URL, shape: type[T]) -> T:
        return self._retrying(lambda: self._decoded(caller, url, None, JSON, shape))

    def post(self, caller: RemoteCaller, url: URL, data: bytes, media_type: str, shape: type[T]) -> T:
        """For a request that does no harm if it is carried out twice."""
        return self._retrying(lambda: self._decoded(caller, url, data, media_type, shape))

    def post_once(self, caller: RemoteCaller, url: URL, data: bytes, shape: type[T]) -> T:
        """It is sent again only after a rate limit, which shows that it was not carried out."""

        def attempt() -> T:
            try:
                return self._decoded(caller, url, data, JSON, shape)
            except TransferFailed as error:
                if error.failed.meaning in ("outage", "time-out", "blocked"):
                    raise Unconfirmed(error.failed) from None
                raise

        return self._retrying(attempt)

    def lines(self, caller: RemoteCaller, url: URL) -> Iterator[bytes]:
        """None is given until the whole file has arrived."""
        with TemporaryFile() as file:
            self._retrying(lambda: self._fetch(caller, url, None, JSON, file))
            yield from file

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._on_tick()
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _TICK_SECONDS))
            self._on_tick()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        for caller in self._callers:
            await caller.close()

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for seconds in _RETRY_SECONDS:
            try:
                return attempt()
            except TransferFailed as error:
                if isinstance(error, Unconfirmed) or error.failed.meaning not in ("outage", "rate limit", "time-out"):
                    raise
                self.sleep(error.failed.delay or seconds)
        return attempt()

    def _decoded(self, caller: RemoteCaller, url: URL, data: bytes | None, media_type: str, shape: type[T]) -> T:
        with TemporaryFile() as file:
            self._fetch(caller, url, data, media_type, file)
            body = file.read()
        try:
            return canonical.decode_as(body, shape)
        except (ValueError, msgspec.ValidationError) as error:
            problem = f"the reply cannot be read ({error}): {excerpt(caller.text_of(body), 200)}"
            raise TransferFailed(FailedAttempt("outage", problem)) from None

    def _fetch(self, caller: RemoteCaller, url: URL, data: bytes | None, media_type: str, file: IO[bytes]) -> None:
        self._callers.add(caller)
        file.seek(0)
        file.truncate()
        if failed := self._awaited(caller.transfer(url, data, media_type, file)):
            raise TransferFailed(failed)
        file.seek(0)

    def _awaited(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        while not wait([future], _TICK_SECONDS).done:
            self._on_tick()
        return future.result()
