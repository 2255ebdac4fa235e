"""What a reply used that costs more than its tokens at the price of text: audio, and the provider's searches."""

import re
from typing import Any

from evalstore.systems.transcripts.events import is_amount

_HAS_AUDIO = re.compile(rb'"audio_tokens":\s*[1-9]')


def may_have_surcharges(body: bytes) -> bool:
    """A quick test on a reply, which spares decoding most of them again."""
    return b"_search_" in body or _HAS_AUDIO.search(body) is not None


def surcharges_in(reply: dict[str, Any]) -> dict[str, int]:
    """The count of each unit, for a reply in any built-in format. The audio tokens are among its other tokens."""
    usage, output = reply.get("usage"), reply.get("output")
    items = output if isinstance(output, list) else []
    # Opening a page that a search has found is free.
    actions = [_at(item, "action", "type") for item in items if _at(item, "type") == "web_search_call"]
    searches = actions.count("search") + actions.count(None)
    counts = {
        "input_audio_tokens": _at(usage, "prompt_tokens_details", "audio_tokens"),
        "output_audio_tokens": _at(usage, "completion_tokens_details", "audio_tokens"),
        "web_searches": searches or _at(usage, "server_tool_use", "web_search_requests"),
        "file_searches": sum(_at(item, "type") == "file_search_call" for item in items),
    }
    return counts_in(counts)


def counts_in(table: Any) -> dict[str, int]:
    """Those that are above zero. Users write events too, so any other value counts as missing."""
    if not isinstance(table, dict):
        return {}
    return {unit: int(count) for unit, count in table.items() if is_amount(count) and count}


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
