"""Cases, settings and systems for the tests of conversations."""

from functools import partial

import pytest

SCRIPTED = [{"id": "c0", "input": {"turns": ["one", "two", "three"], "plan": "gold"}, "expected": "three"}]
GOALS = [{"id": "c0", "input": {"goal": "a refund", "persona": "curt", "plan": "gold"}, "expected": "more"}]
SCRIPT = 'user = { script = "turns" }\n'
SIMULATED = 'user = { system = "customer", max_turns = 4 }\n'
BODY = 'body = { messages = "{{ messages }}" }\noutput = "reply"\n'
PRICES = "prices = { input = 1, output = 0 }\nretries = 0\n"
SIDES = """
    import os, time
    from evalstore import Response

    def echo(chat):
        return chat[-1]["content"]

    async def echo_async(chat):
        return echo(chat)

    def customer(chat):
        return {2: "hello", 4: "more"}.get(len(chat), "Thanks! [DONE]")

    async def customer_async(chat):
        return customer(chat)

    def paid(chat):
        if len(chat) > 1:
            return time.sleep(5) if os.path.exists("hang") else 1 / 0
        return Response("first", input_tokens=10, output_tokens=1, cost=0.5)

    def leaves(chat):
        return "hello" if len(chat) == 2 else time.sleep(5) if os.path.exists("hang") else 1 / 0
"""
FILTER = "import json, sys, app; print(getattr(app, sys.argv[1])(json.load(sys.stdin)))"
slow = partial(pytest.param, marks=pytest.mark.slow)


def said(trial):
    return [(event["role"][0], event["text"]) for event in trial.events if event["type"] == "message"]


def copies(cases, count):
    return [cases[0] | {"id": f"c{n}", "input": cases[0]["input"] | {"n": n}} for n in range(count)]
