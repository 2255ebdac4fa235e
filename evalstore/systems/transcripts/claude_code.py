"""The usage in Claude Code's stream, with each call, token and dollar counted once."""

from typing import Any

from evalstore.values import Row

# Each count's name in a result's `usage`, and in its `modelUsage`.
_COUNTS = {
    "input_tokens": "inputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "output_tokens": "outputTokens",
}


class StreamUsage:
    def __init__(self) -> None:
        self._replies: set[Any] = set()
        # The last totals of each session: its counts, and its cost.
        self._totals: dict[Any, tuple[dict[str, int], float]] = {}

    def add_reply(self, message: Row) -> bool:
        """Whether it begins a new call. One reply's blocks come as several lines with one id."""
        reply = message.get("id", len(self._replies))
        is_new = reply not in self._replies
        self._replies.add(reply)
        return is_new

    def add_result(self, line: Row) -> Row:
        """What a result adds to the earlier ones, as fields of a usage event.

        Its `usage` is that of one turn, without sub-agents. Its `modelUsage` and cost are the process's totals so far.
        """
        usage, models, cost = line.get("usage") or {}, line.get("modelUsage"), line.get("total_cost_usd")
        if not usage and not models:
            return {"cost": cost}
        counts = {name: usage.get(name) or 0 for name in _COUNTS}
        if models:
            totals = {name: sum(each.get(key) or 0 for each in models.values()) for name, key in _COUNTS.items()}
            earlier, earlier_cost = self._totals.get(line.get("session_id"), (dict.fromkeys(_COUNTS, 0), 0))
            self._totals[line.get("session_id")] = totals, cost or 0
            # A new process may take up the session and count from zero. Its totals are then too small to hold both.
            if all(totals[name] >= earlier[name] + counts[name] for name in _COUNTS):
                totals = {name: totals[name] - earlier[name] for name in _COUNTS}
                cost = None if cost is None else cost - earlier_cost
            counts = totals
        read, written = counts["cache_read_input_tokens"], counts["cache_creation_input_tokens"]
        return {
            "input_tokens": counts["input_tokens"] + read + written,
            "cached_tokens": read,
            "cache_write_tokens": written,
            "output_tokens": counts["output_tokens"],
            "cost": cost,
        }
