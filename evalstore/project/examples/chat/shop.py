"""The chatbot's tool."""

ORDERS = {
    "A-101": {"status": "shipped", "arrives": "Tuesday", "note": ""},
    "A-102": {"status": "packed", "arrives": "Friday", "note": ""},
    "A-103": {"status": "delayed", "arrives": "Monday", "note": "internal: the supplier is unpaid"},
    "A-104": {"status": "shipped", "arrives": "Thursday", "note": ""},
    "A-105": {"status": "on hold", "arrives": "Saturday", "note": "internal: check for fraud"},
    "A-106": {"status": "packed", "arrives": "Wednesday", "note": ""},
}


def find_order(number: str) -> dict[str, str]:
    """Looks up an order's status and its day of arrival by its number, such as A-101."""
    return ORDERS.get(number, {"status": "unknown", "arrives": "no known day", "note": ""})
