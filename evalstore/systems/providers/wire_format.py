"""What a provider's requests and replies look like."""

from typing import Any, Protocol, runtime_checkable

from evalstore.systems.calls import Response


@runtime_checkable
class WireFormat(Protocol):
    """A module or an object that speaks one API. evalstore does the sending, retrying, throttling and pricing."""

    # Requests are posted here, below the base URL. "{model}" in it stands for the model's name.
    PATH: str

    def headers(self, key: str | None) -> dict[str, str]:
        """The headers of every request. `key` is None where there is none to send."""

    def request(self, model: str, messages: list[dict[str, Any]], params: dict[str, Any]) -> dict[str, Any]:
        """The JSON body for a chat. A message's `content` is text, or a list of texts and `Attachment`s."""

    def response(self, body: bytes) -> Response:
        """Reads a successful reply. Raises ValueError for one that holds no answer."""
