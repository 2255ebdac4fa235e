"""A simulated customer who needs no key. The chatbot's replies come with the role "user"."""


def talk(chat: list[dict[str, str]], input: dict[str, str]) -> str:
    said = [message["content"] for message in chat if message["role"] == "assistant"]
    heard, number = chat[-1]["content"], input["order"]
    if not said:
        return f"Where is order {number}?" if input["persona"] == "brisk" else "Hello! Where is my parcel?"
    if "order number" in heard:
        return f"It is {number}."
    if "arrive" in input["goal"] and "When will it arrive?" not in said:
        return "When will it arrive?"
    return "[DONE]"
