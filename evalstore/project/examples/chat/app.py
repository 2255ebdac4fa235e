"""Two support chatbots. Each gets the chat so far, and gives its next reply."""

import re

from shop import find_order

from evalstore import Response


def baseline(chat: list[dict[str, str]]) -> Response:
    """It reads only the last message, and passes on all that the tool finds."""
    return _reply(chat[-1]["content"], chat[-1]["content"], tells_note=True)


def candidate(chat: list[dict[str, str]]) -> Response:
    """It remembers the order's number."""
    said = " ".join(message["content"] for message in chat if message["role"] == "user")
    return _reply(chat[-1]["content"], said, tells_note=False)


def _reply(question: str, known: str, *, tells_note: bool) -> Response:
    numbers = re.findall(r"A-\d+", known)
    if not numbers:
        return Response("What is your order number?")
    order = find_order(numbers[-1])
    text = f"It arrives on {order['arrives']}." if "When" in question else f"Your order is {order['status']}."
    if tells_note and order["note"]:
        text += f" ({order['note']})"
    events = [
        {"type": "tool_call", "name": "find_order", "input": {"number": numbers[-1]}},
        {"type": "tool_result", "output": order},
    ]
    return Response(text, events=events)
