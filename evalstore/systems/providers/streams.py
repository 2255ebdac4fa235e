"""How each format's events add up to the reply that it would have sent whole."""

from typing import Any

from evalstore.systems.http.event_stream import StreamedReply
from evalstore.values import json_or_text, without_none

_CHAT_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_CLAUDE_TEXTS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


def _known(fields: dict[str, Any] | None) -> dict[str, Any]:
    return without_none(fields or {})


class ChatStream(StreamedReply):
    def __init__(self) -> None:
        super().__init__()
        self._completion: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._message: dict[str, Any] = {}
        self._texts: dict[str, list[str]] = {}
        self._has_last_usage = False
        self._calls: list[dict[str, Any]] = []
        self._call_at: dict[Any, dict[str, Any]] = {}

    def add(self, event: dict[str, Any]) -> bool:
        # Azure's first chunk has an empty model.
        for key in ("model", "system_fingerprint", "service_tier", "usage"):
            if event.get(key):
                self._completion[key] = event[key]
        choice = event["choices"][0] if event.get("choices") else {}
        for key in ("finish_reason", "error"):
            if choice.get(key):
                self._choice[key] = choice[key]
        self._has_last_usage = bool(self._choice and (event.get("usage") or self._has_last_usage))
        has_token = False
        for key, value in (choice.get("delta") or {}).items():
            if value:
                self._add_delta(key, value)
                has_token = has_token or key in _CHAT_TEXTS or key == "tool_calls"
        return has_token

    def _add_delta(self, key: str, value: Any) -> None:
        if key == "content" and isinstance(value, list):
            # Mistral's reasoning models send parts.
            value = "".join(part["text"] for part in value if part.get("type") == "text")
        if key in _CHAT_TEXTS:
            if not isinstance(value, str):
                raise TypeError(f"its {key} is not text")
            self._texts.setdefault(key, []).append(value)
        elif key == "tool_calls":
            for piece in value:
                self._add_call(piece)
        elif key in ("reasoning_details", "thinking_blocks"):
            for piece in value:
                _add_thought(self._message.setdefault(key, []), piece)
        else:
            self._message[key] = value

    def _add_call(self, piece: dict[str, Any]) -> None:
        index, call = piece.get("index"), self._call_at.get(piece.get("index"))
        kind = "custom" if piece.get("custom") else "function"
        fields = _known(piece.get(kind))
        # Gemini sends each call whole, and all with one index or none.
        if call is None or (fields.get("name") and _is_another(call, piece.get("id"))):
            call = self._call_at[index] = {}
            self._calls.append(call)
        call.update((key, value) for key, value in piece.items() if value and key not in ("index", kind))
        joined = call.setdefault(kind, {})
        for key, value in fields.items():
            if key in ("arguments", "input") and key in joined:
                joined[key] += value
            elif value or key not in joined:
                joined[key] = value

    def ran_out(self) -> None:
        # Some servers send no `[DONE]`, and close with the usage that follows the finish reason.
        if self._has_last_usage:
            self.done()

    def done(self) -> None:
        # A gateway closes the stream as usual when the server behind it has gone.
        if not self._choice:
            self.problem = "the stream ended with no finish reason"
            return
        message = self._message | {key: "".join(pieces) for key, pieces in self._texts.items()}
        if self._calls:
            message["tool_calls"] = self._calls
        self.whole = self._completion | {"choices": [self._choice | {"message": message}]}


def _is_another(call: dict[str, Any], new_id: str | None) -> bool:
    """Whether a piece that has a name begins a new call. Without an id, it does if this call's arguments are whole."""
    if new_id:
        return new_id != call.get("id")
    return isinstance(json_or_text(call.get("function", {}).get("arguments")), dict)


def _add_thought(thoughts: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter and LiteLLM send a block of reasoning in pieces, with its signature last."""
    last = thoughts[-1] if thoughts else {}
    is_same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    if not last or not is_same or last.get("signature") or "data" in piece:
        thoughts.append(piece)
        return
    for key, value in _known(piece).items():
        last[key] = (last.get(key) or "") + value if key in ("text", "summary", "thinking") else value


class ResponsesStream(StreamedReply):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []

    def add(self, event: dict[str, Any]) -> bool:
        kind = event.get("type", "")
        if kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            reply = _known(event["response"])
            # Some servers do not repeat the items here.
            output = reply.get("output") or self._items
            self.whole = {"status": kind.removeprefix("response.")} | reply | {"output": output}
        return kind.endswith(".delta") and bool(event.get("delta"))


class MessageStream(StreamedReply):
    """Anthropic's."""

    def __init__(self) -> None:
        super().__init__()
        self._message: dict[str, Any] = {}
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def add(self, event: dict[str, Any]) -> bool:
        match event.get("type"):
            case "message_start":
                self._message = event["message"]
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                return "name" in event["content_block"]
            case "content_block_delta":
                return self._add_delta(event["index"], event["delta"])
            case "message_delta":
                # Its counts are those of the whole reply.
                usage = _known(self._message.get("usage")) | _known(event.get("usage"))
                self._message |= _known(event["delta"]) | {"usage": usage}
            case "message_stop":
                self._close()
        return False

    def _add_delta(self, index: int, delta: dict[str, Any]) -> bool:
        kind = delta["type"]
        if kind == "citations_delta":
            self._blocks[index]["citations"] = [*(self._blocks[index].get("citations") or ()), delta["citation"]]
        field = "partial_json" if kind == "input_json_delta" else _CLAUDE_TEXTS.get(kind)
        if field is None or not delta[field]:
            return False
        self._pieces.setdefault((index, field), []).append(delta[field])
        return True

    def _close(self) -> None:
        if not self._message.get("stop_reason"):
            self.has_ended, self.problem = True, "the stream ended with no stop reason"
            return
        for (index, field), pieces in self._pieces.items():
            block, text = self._blocks[index], "".join(pieces)
            if field == "partial_json":
                block["input"] = json_or_text(text)
            else:
                block[field] = (block.get(field) or "") + text
        self.whole = self._message | {"content": list(self._blocks.values())}
