"""A fake model. Put a call to a real one in its place."""

KNOWN = {"France": "Paris", "Japan": "Tokyo", "Kenya": "Nairobi", "Australia": "Sydney"}


def answer(question: str, prompt: str) -> str:
    # Like a real model, it heeds its prompt: try adding "Think carefully." to prompt.md.
    known = KNOWN | {"Australia": "Canberra"} if "carefully" in prompt.lower() else KNOWN
    city = next((city for country, city in known.items() if country in question), "unknown")
    return city if "one word" in prompt.lower() else f"The capital is {city}."
