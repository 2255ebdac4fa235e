"""Reads a reply that comes as server-sent events."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import canonical

# The end of the body follows the closing event at once. Reading it lets the connection be used again.
_CLOSING_SECONDS = 0.05


class StreamedReply:
    """Puts one reply together from its events. A subclass for each format says how."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        # In seconds from the request.
        self.time_to_first_token: float | None = None
        self.has_ended = False
        # The reply as the server would have sent it without a stream, once its closing event has come.
        self.whole: dict[str, Any] | None = None
        # The event that reported a failure, or what is wrong with the stream.
        self.error: bytes | None = None
        self.problem = "the stream ended before its closing event"

    def add(self, event: dict[str, Any]) -> bool:
        """Takes an event, and says whether it brought any of the model's tokens."""
        raise NotImplementedError

    def done(self) -> None:
        """For the data `[DONE]`."""

    def ran_out(self) -> None:
        """For a body that has come whole, with no closing event."""

    async def read(self, content: aiohttp.StreamReader) -> bytes:
        """Reads to the closing event. If the body is JSON and no stream, its start is given instead."""
        block = await content.readany()
        if block.lstrip().startswith((b"{", b"[")):
            return block
        pending, data, size = bytearray(), list[bytes](), 0
        block = block.removeprefix(b"\xef\xbb\xbf")
        while block and not self.has_ended:
            pending += block
            if (size := size + len(block)) > 2 * MAX_VALUE_BYTES:
                self.problem = "the stream is past the limit of 128 MiB"
                return b""
            if b"\n" in block:
                *lines, pending = pending.split(b"\n")
                for line in lines:
                    self._read_line(line.rstrip(b"\r"), data)
            if not self.has_ended:
                block = await content.readany()
        # A last event may lack its empty line. One that was cut short is no JSON.
        with suppress(ValueError):
            self._read_line(pending.rstrip(b"\r"), data)
            self._take(data)
            if not self.has_ended:
                self.ran_out()
        if not content.at_eof():
            with suppress(TimeoutError, aiohttp.ClientError):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await content.readany()
        return b""

    def _read_line(self, line: bytearray, data: list[bytes]) -> None:
        if line.startswith(b"data:"):
            data.append(bytes(line[5:]))
        elif not line:
            try:
                self._take(data)
            except ValueError as error:
                # It may have held some of the answer.
                self.has_ended, self.problem = True, f"an event of the stream cannot be read ({error})"

    def _take(self, data: list[bytes]) -> None:
        """Raises ValueError for an event that is malformed."""
        text = b"\n".join(data).strip()
        data.clear()
        if not text or self.has_ended:
            return
        if text == b"[DONE]":
            self.has_ended = True
            self.done()
            return
        try:
            event = canonical.decode(text)
            if event.get("error") or event.get("type") == "error":
                self.has_ended, self.error = True, text
            elif self.add(event) and self.time_to_first_token is None:
                self.time_to_first_token = round(time.perf_counter() - self._started, 4)
        except (LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError) as error:
            raise ValueError(f"{type(error).__name__}: {error}") from None
        self.has_ended = self.has_ended or self.whole is not None
