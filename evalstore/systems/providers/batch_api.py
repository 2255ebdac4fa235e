"""What the providers' batch APIs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec
from yarl import URL

from evalstore.systems.calls import Response
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.http.transfers import Transfers
from evalstore.systems.model import ModelCaller
from evalstore.systems.pricing import BATCH_TIER
from evalstore_objects import canonical

T = TypeVar("T")

# How far this machine's clock may be from the provider's, when a batch is looked for.
CLOCK_SLACK_SECONDS = 24 * 3600
MOST_PAGES = 1000
# Neither is billed. Whoever cancels a batch does not want it sent again.
EXPIRED = FailedAttempt("time-out", "the batch expired before this was answered")
CANCELLED = FailedAttempt("blocked", "the batch was cancelled before this was answered")
LEFT_OUT = FailedAttempt("outage", "the batch ended with no reply to this", may_be_billed=True)


class EndedBatch(NamedTuple):
    # The id of each request that has an outcome, with that outcome.
    outcomes: Iterator[tuple[str, Response | FailedAttempt]]
    # What became of the others.
    rest: FailedAttempt = LEFT_OUT
    # It was more than the account may have waiting at once.
    is_too_large: bool = False


class Search(NamedTuple):
    """For a batch whose id was never learnt. It `may_exist` while one that could be it cannot be told from others."""

    batch: str | None = None
    may_exist: bool = False


class BatchApi(ABC):
    """The id of each request begins with its batch's `token`. Every method may raise TransferFailed."""

    most_requests: int
    most_bytes: int

    def __init__(self, caller: ModelCaller, transfers: Transfers) -> None:
        self._caller, self._transfers = caller, transfers

    @abstractmethod
    def submit(self, token: str, requests: Sequence[tuple[str, bytes]]) -> str:
        """Takes each request's id and body, and gives the batch's id. Raises Unconfirmed if there may be a batch."""

    @abstractmethod
    def find(self, token: str, requests: int, submitted: float) -> Search: ...

    @abstractmethod
    def ended(self, batch: str) -> EndedBatch | None:
        """None while it is going on."""

    def _url(self, base: str, *names: str) -> URL:
        path = "/".join([base, *(quote(name, safe="") for name in names)])
        return self._caller.url.with_path(path, encoded=True, keep_query=True)

    def _read_lines(self, url: URL, shape: type[T]) -> Iterator[T]:
        """A line that cannot be read leaves its request without a reply."""
        for line in self._transfers.lines(self._caller, url):
            with suppress(ValueError, msgspec.ValidationError, RecursionError):
                yield canonical.decode_as(line, shape)

    def _answer(self, body: Any) -> Response | FailedAttempt:
        return self._caller.response(canonical.encode_in_order(body), {}, BATCH_TIER)

    def _failure(self, status: int | None, body: Any) -> FailedAttempt:
        return self._caller.failure(status, {}, self._caller.text_of(canonical.encode_in_order(body)))
