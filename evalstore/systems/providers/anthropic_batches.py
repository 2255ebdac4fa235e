"""Anthropic's Message Batches."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import Struct

from evalstore.systems.calls import Response
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.providers.batch_api import (
    CANCELLED,
    CLOCK_SLACK_SECONDS,
    EXPIRED,
    MOST_PAGES,
    BatchApi,
    EndedBatch,
    Search,
)

_UNANSWERED = {"expired": EXPIRED, "canceled": CANCELLED}


class _MessageBatch(Struct):
    id: str
    processing_status: str
    created_at: datetime
    request_counts: dict[str, int] = {}
    archived_at: str | None = None


class _MessageBatchPage(Struct):
    data: list[_MessageBatch]
    has_more: bool | None = None


class _RequestResult(Struct):
    type: str
    message: Any = None
    error: Any = None


class _RequestResultLine(Struct):
    custom_id: str
    result: _RequestResult


class AnthropicBatches(BatchApi):
    most_requests = 100_000
    most_bytes = 256_000_000

    @property
    def _base(self) -> str:
        return f"{self._caller.url.raw_path}/batches"

    @cached_property
    def _tokens(self) -> dict[str, str]:
        """Of the batches whose results were looked into, by their id."""
        return {}

    def submit(self, token: str, requests: Sequence[tuple[str, bytes]]) -> str:
        listed = b",".join(b'{"custom_id":"%b","params":%b}' % (name.encode(), body) for name, body in requests)
        data = b'{"requests":[%b]}' % listed
        return self._transfers.post_once(self._caller, self._url(self._base), data, _MessageBatch).id

    def find(self, token: str, requests: int, submitted: float) -> Search:
        """A batch has no label, so only the ids in its results show whose it is."""
        may_exist = False
        for batch in self._batches_around(submitted):
            if sum(batch.request_counts.values()) != requests or batch.archived_at:
                continue
            if batch.processing_status != "ended":
                may_exist = True
            elif self._token_of(batch.id) == token:
                return Search(batch.id)
        return Search(may_exist=may_exist)

    def _batches_around(self, moment: float) -> Iterator[_MessageBatch]:
        url = self._url(self._base).update_query(limit=100)
        for _ in range(MOST_PAGES):
            page = self._transfers.get(self._caller, url, _MessageBatchPage)
            yield from (each for each in page.data if each.created_at.timestamp() < moment + CLOCK_SLACK_SECONDS)
            if not page.has_more or not page.data:
                return
            if page.data[-1].created_at.timestamp() < moment - CLOCK_SLACK_SECONDS:
                return
            url = url.update_query(after_id=page.data[-1].id)

    def _token_of(self, batch: str) -> str:
        if batch not in self._tokens:
            self._tokens[batch] = next((line.custom_id.partition("-")[0] for line in self._results(batch)), "")
        return self._tokens[batch]

    def ended(self, batch: str) -> EndedBatch | None:
        state = self._transfers.get(self._caller, self._url(self._base, batch), _MessageBatch)
        if state.processing_status != "ended":
            return None
        return EndedBatch(iter(()) if state.archived_at else self._outcomes(batch))

    def _results(self, batch: str) -> Iterator[_RequestResultLine]:
        # Not from its `results_url`, which could take the key to another host.
        return self._read_lines(self._url(self._base, batch, "results"), _RequestResultLine)

    def _outcomes(self, batch: str) -> Iterator[tuple[str, Response | FailedAttempt]]:
        for line in self._results(batch):
            result = line.result
            if result.type == "succeeded":
                yield line.custom_id, self._answer(result.message)
            else:
                yield line.custom_id, _UNANSWERED.get(result.type) or self._failure(None, result.error)
