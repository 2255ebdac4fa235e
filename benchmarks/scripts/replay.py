"""The system that every contender runs: it gives back a recorded answer."""

import json

with open("answers.json", encoding="utf-8") as file:
    ANSWERS = json.load(file)


def answer(question):
    return ANSWERS[question]


async def answer_async(question):
    return ANSWERS[question]
