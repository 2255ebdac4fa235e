"""Routes a ticket to the first team that has one of its words."""

RULES = {
    "security": ["hacked", "phishing", "stolen", "someone else", "don't recognise", "leaked"],
    "billing": ["invoice", "refund", "charged", "payment", "receipt"],
    "shipping": ["parcel", "delivery", "tracking", "courier"],
    "account": ["password", "log in", "username", "profile", "my account"],
}


def route(ticket: str) -> str:
    text = ticket.lower()
    return next((team for team, words in RULES.items() if any(word in text for word in words)), "technical")
