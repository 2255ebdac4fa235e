"""OpenAI's Batch API: a file of requests goes up, and files of replies and of errors come back."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from evalstore.systems.calls import Response
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.faults.error_codes import CHECK_SETTINGS
from evalstore.systems.providers.batch_api import (
    CANCELLED,
    CLOCK_SLACK_SECONDS,
    EXPIRED,
    LEFT_OUT,
    MOST_PAGES,
    BatchApi,
    EndedBatch,
    Search,
)
from evalstore_objects import canonical

_ENDINGS = {"completed": LEFT_OUT, "failed": LEFT_OUT, "expired": EXPIRED, "cancelled": CANCELLED}
_UNANSWERED = {"batch_expired": EXPIRED, "batch_cancelled": CANCELLED}


class _Created(Struct):
    id: str


class _BatchErrors(Struct):
    data: list[dict[str, Any]] | None = None


class _FileBatch(Struct):
    id: str
    status: str
    created_at: float = 0
    metadata: dict[str, Any] | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    errors: _BatchErrors | None = None


class _FileBatchPage(Struct):
    data: list[_FileBatch]
    has_more: bool | None = None


class _LineResponse(Struct):
    status_code: int
    body: Any = None


class _OutputLine(Struct):
    custom_id: str
    response: _LineResponse | None = None
    error: dict[str, Any] | None = None


class OpenAIBatches(BatchApi):
    most_requests = 50_000
    most_bytes = 200_000_000

    @property
    def _base(self) -> str:
        return self._caller.url.raw_path.removesuffix(f"/{self._caller.path}")

    @property
    def _endpoint(self) -> str:
        return f"/v1/{self._caller.path}"

    def submit(self, token: str, requests: Sequence[tuple[str, bytes]]) -> str:
        batch = {
            "input_file_id": self._upload(token, requests),
            "endpoint": self._endpoint,
            "completion_window": "24h",
            "metadata": {"evalstore": token},
        }
        url = self._url(self._base, "batches")
        return self._transfers.post_once(self._caller, url, canonical.encode(batch), _Created).id

    def _upload(self, token: str, requests: Sequence[tuple[str, bytes]]) -> str:
        # No line of JSON begins with dashes, so none can be taken for the boundary.
        boundary = f"evalstore-{token}"
        opening = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nbatch\r\n'
            f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{boundary}.jsonl"\r\n'
            "Content-Type: application/jsonl\r\n\r\n"
        )
        line = b'{"custom_id":"%b","method":"POST","url":"%b","body":%b}\n'
        lines = (line % (name.encode(), self._endpoint.encode(), body) for name, body in requests)
        form = b"".join([opening.encode(), *lines, f"\r\n--{boundary}--\r\n".encode()])
        url, media_type = self._url(self._base, "files"), f"multipart/form-data; boundary={boundary}"
        return self._transfers.post(self._caller, url, form, media_type, _Created).id

    def find(self, token: str, requests: int, submitted: float) -> Search:
        url = self._url(self._base, "batches").update_query(limit=100)
        for _ in range(MOST_PAGES):
            page = self._transfers.get(self._caller, url, _FileBatchPage)
            for batch in page.data:
                if batch.metadata and batch.metadata.get("evalstore") == token:
                    return Search(batch.id)
            if not page.has_more or not page.data or page.data[-1].created_at < submitted - CLOCK_SLACK_SECONDS:
                break
            url = url.update_query(after=page.data[-1].id)
        return Search()

    def ended(self, batch: str) -> EndedBatch | None:
        state = self._transfers.get(self._caller, self._url(self._base, "batches", batch), _FileBatch)
        if state.status not in _ENDINGS:
            return None
        if state.status != "failed" or not state.errors or not state.errors.data:
            return EndedBatch(self._outcomes(state), _ENDINGS[state.status])
        error = state.errors.data[0]
        failed = self._failure(None, {"error": error})
        if failed.fault != "network":
            # It is about the file, so no case is to blame.
            failed = FailedAttempt("halt", failed.message, remedy=CHECK_SETTINGS)
        # The status is a guess, since the failure came with none.
        failed = failed._replace(message=f"the batch failed: {failed.message.partition(': ')[2]}")
        return EndedBatch(self._outcomes(state), failed, error.get("code") == "token_limit_exceeded")

    def _outcomes(self, state: _FileBatch) -> Iterator[tuple[str, Response | FailedAttempt]]:
        for file in filter(None, (state.output_file_id, state.error_file_id)):
            for line in self._read_lines(self._url(self._base, "files", file, "content"), _OutputLine):
                if line.response and 200 <= line.response.status_code < 300:
                    yield line.custom_id, self._answer(line.response.body)
                elif line.response and line.response.status_code:
                    body = line.response.body or {"error": line.error}
                    yield line.custom_id, self._failure(line.response.status_code, body)
                elif line.error:
                    unanswered = _UNANSWERED.get(str(line.error.get("code")))
                    yield line.custom_id, unanswered or self._failure(None, {"error": line.error})
