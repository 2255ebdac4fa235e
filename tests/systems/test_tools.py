"""A model that calls tools until it answers."""

import asyncio
import enum
import json
import threading
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import pytest

from evalstore import InputError, Project, System
from evalstore.analysis.changes import definition_changes
from evalstore.runner.control import CostLimitReached
from evalstore.systems.providers import openai, responses
from evalstore.systems.tools.functions import FunctionTool
from harness import EXACT
from server import completion, failure
from vendors import COST, VENDORS, Chat, Responses, Said, calling, vendor_id

SHOP = '''
import os, socket

def find(order: int):
    """Finds an order."""
    if order == 404:
        raise LookupError("no such order")
    return {"status": open(os.path.join(os.path.dirname(__file__), "status.csv")).read()}

async def refund(order: int, reason: str = "none"):
    return f"{order}: {reason}"

def staged():
    raise ConnectionError("the database is down")

def call(port: int):
    socket.create_connection(("127.0.0.1", port))
'''
CHAT = Chat()


@pytest.fixture
def shop(model):
    def make(vendor=CHAT, cases=1, settings="", tools=("find", "refund")):
        names = json.dumps([f"shop:{name}" for name in tools])
        folder = model(cases, f"{vendor.settings}tools = {names}\n{settings}", vendor.model)
        folder.write("shop.py", SHOP)
        folder.write("status.csv", "sent")
        return folder

    return make


def steps(count):
    """A script under which each trial calls `find` until its last step, and then gives its input."""

    def script(request):
        is_last = len(CHAT.results(request.body)) == count - 1
        return CHAT.reply(request.body["messages"][0]["content"] if is_last else calling("find", order=1))

    return script


@pytest.mark.parametrize("vendor", VENDORS, ids=vendor_id)
def test_a_loop_in_each_format(shop, server, vendor):
    both = Said("Looking.", [("find", {"order": "7"}), ("refund", {"order": 7})], "Hm.")
    server.first(*map(vendor.reply, (both, calling("find", order=404), "0")))
    folder = shop(vendor)
    assert folder.api.run().measures["correct"].mean == 1
    last = server.requests[-1]
    assert last.path == vendor.path and vendor.results(last.body) == [
        ("call0", '{"status":"sent"}'),
        ("call1", "7: none"),
        ("call0", "Error: LookupError: no such order"),
    ]
    assert ("Hm." if isinstance(vendor, Chat) else '"signed"') in json.dumps(last.body)
    trial = folder.trial()
    assert (trial.input_tokens, trial.output_tokens, trial.cost, trial.model_calls) == (3000, 300, 3 * COST, 3)
    assert (trial.time_to_first_token is not None, trial.attempts) == (vendor.is_streamed, 1)
    assert [{key: value for key, value in event.items() if key != "id"} for event in trial.events] == [
        {"type": "message", "role": "user", "text": "0"},
        {"type": "reasoning", "text": "Hm."},
        {"type": "message", "role": "assistant", "text": "Looking."},
        {"type": "tool_call", "call": "call0", "name": "find", "input": {"order": "7"}},
        {"type": "tool_call", "call": "call1", "name": "refund", "input": {"order": 7}},
        {"type": "tool_result", "call": "call0", "output": {"status": "sent"}},
        {"type": "tool_result", "call": "call1", "output": "7: none"},
        {"type": "tool_call", "call": "call0", "name": "find", "input": {"order": 404}},
        {"type": "tool_result", "call": "call0", "output": "Error: LookupError: no such order", "is_error": True},
        {"type": "message", "role": "assistant", "text": "0"},
    ]


def test_a_models_mistakes_go_back_to_it(shop, server):
    mistakes = {
        "there is no tool lose; the tools are find, staged": ("lose", {}),
        "the arguments are not a JSON object: {order": ("find", "{order"),
        "find needs order": ("find", ""),
        "find has no argument id; it has order": ("find", {"id": 1}),
        "the argument order of find is wrong: Expected `int`, got `str`": ("find", {"order": "x"}),
        "ConnectionError: the database is down": ("staged", {}),
    }
    server.first(CHAT.reply(Said(calls=list(mistakes.values()))), CHAT.reply("0"))
    assert shop(tools=("find", "staged"), settings='params = { tool_choice = "required" }').api.run().score.usage.cost
    first, last = (request.body for request in server.requests)
    assert [text for _, text in CHAT.results(last)] == [f"Error: {problem}" for problem in mistakes]
    assert last["messages"][1]["tool_calls"][1]["function"]["arguments"] == "{}"
    assert (first["tool_choice"], last["tool_choice"]) == ("required", "auto")


def test_reasoning_goes_back_as_each_server_wants_it():
    call = {"id": "", "function": {"name": "f", "arguments": "{}"}, "extra_content": {"google": "signature"}}
    [message], [request] = openai.turn(json.dumps(completion(None, tool_calls=[call], refusal=None)).encode())
    assert request.id and message["tool_calls"] == [call | {"id": request.id, "type": "function"}]
    unsigned = Responses().whole(calling("f", thought="Hm."))
    del unsigned["output"][0]["encrypted_content"]
    sent_back = responses.turn(json.dumps(unsigned).encode()).messages
    assert sent_back == [{"type": "function_call", "call_id": "call0", "name": "f", "arguments": "{}"}]


def test_each_way_that_a_loop_ends_early_keeps_what_it_used(shop, server):
    closed = type(server)()
    closed.stop()
    endings = [
        CHAT.reply(calling("find", order=1)),
        CHAT.reply(calling("find", order=1)._replace(is_cut_off=True)),
        CHAT.reply(calling("call", port=closed.server_port)),
        failure(500),
        failure(400, code="context_length_exceeded"),
        failure(400, code="content_filter"),
    ]
    server.script = lambda request: (
        endings[int(request.body["messages"][0]["content"])] if CHAT.results(request.body) else endings[0]
    )
    folder = shop(cases=len(endings), settings="max_steps = 3\nretries = 0", tools=("find", "call"))
    folder.api.run()
    trials = [folder.trial(f"c{at}") for at in range(len(endings))]
    assert trials[0].error == "it was still calling tools after 3 steps, its max_steps"
    assert trials[1].truncated and "the tool call met an outage" in trials[2].error and trials[5].refusal
    assert [each.fault for each in trials] == [None, None, "network", "network", None, None]
    for trial, calls, results in zip(trials, (3, 2, 2, 1, 1, 1), (2, 1, 1, 1, 1, 1), strict=True):
        assert (trial.cost, trial.input_tokens) == (pytest.approx(calls * COST), calls * 1000)
        assert sum(event["type"] == "tool_result" for event in trial.events) == results


def test_a_limit_on_cost_holds_inside_a_loop(shop, server):
    server.script = steps(9)
    folder = shop()
    with pytest.raises(CostLimitReached):
        folder.api.run(max_cost=4.5 * COST)
    assert len(server.requests) == 4
    assert folder.api.run(resume=True, max_cost=1).measures["correct"].mean == 1


def test_a_limit_on_cost_cuts_no_loop_that_it_let_begin(shop, server):
    server.script = steps(3)
    with pytest.raises(CostLimitReached, match="5 of 20"):
        shop(cases=20).api.run(max_cost=16 * COST)
    assert len(server.requests) == 15


def test_the_code_of_tools_and_what_they_read_are_part_of_the_identity(shop, server):
    server.script = steps(2)
    folder = shop()
    folder.api.run()
    assert folder.api.run(reuse="app").info.reused == 1
    for file, old, new in (("status.csv", "sent", "lost"), ("shop.py", "Finds", "Looks up")):
        folder.edit(file, old, new)
        assert folder.api.run(reuse="app").info.reused == 0


def test_diff_names_a_change_of_tools_or_of_max_steps():
    before, after = System(model="m", tools=["a:b"]), System(model="m", tools=["a:c"], max_steps=3)
    [change] = definition_changes(before.definition(), after.definition())
    assert "a:c" in change.detail and "max_steps" in change.detail


def given(folder, server, **settings):
    return Project(folder.path, systems={"app": System(model="vllm/m", base_url=server.url, **settings)})


def test_an_awaited_run_calls_async_tools_on_its_own_loop(folder, server):
    loops = []

    async def find(order):
        loops.append(asyncio.get_running_loop())

    async def main():
        await given(folder.project(1, EXACT), server, tools=[find]).arun()
        return asyncio.get_running_loop()

    server.script = steps(2)
    assert [asyncio.run(main())] == loops


def test_a_slow_tool_holds_up_no_other_trial_and_a_hung_one_is_unknown(folder, server):
    met, never = threading.Barrier(3), threading.Event()

    def find(order):
        met.wait(20)

    def hang(order):
        never.wait(20)

    server.script = steps(2)
    folder.project(3, EXACT)
    assert given(folder, server, tools=[find]).run().measures["correct"].mean == 1 and not met.broken
    hang.__name__ = "find"
    given(folder.project(1, EXACT), server, tools=[hang], timeout=0.5).run()
    never.set()
    [row] = folder.api.results("app").rows()
    assert (row["fault"], row["error"]) == ("network", "the tool find timed out after 0.5 s")


def test_a_cases_canned_results_stand_in_for_functions_and_stay_out_of_the_prompt(shop, server):
    results = [{"name": "find", "arguments": {"order": 7}, "result": "lost"}, {"name": "mail", "result": {"ok": True}}]
    calls = [("find", {"order": 7}), ("find", {"order": 8}), ("mail", {"to": "x"}), ("refund", {"order": 7})]
    server.first(CHAT.reply(Said(calls=calls)), CHAT.reply("0"))
    schema = 'params = { tools = [{ type = "function", function = { name = "mail" } }] }'
    cases = [{"id": "c0", "input": {"question": "?", "found": results}, "expected": "0"}]
    shop(cases=cases, settings=f'tool_results = "found"\n{schema}').api.run()
    assert server.requests[0].text == '{"question":"?"}'
    assert [text for _, text in CHAT.results(server.requests[1].body)] == [
        "lost",
        "Error: find has no result for these arguments",
        '{"ok":true}',
        "7: none",
    ]


def test_a_conversation_keeps_its_tool_calls(shop, server):
    server.first(*map(CHAT.reply, (calling("find", order=1), "Lost.", "0")))
    cases = [{"id": "c0", "input": {"turns": ["Where?", "Oh."], "found": {"find": "lost"}}, "expected": "0"}]
    folder = shop(cases=cases, settings='tool_results = "found"\nuser = { script = "turns" }')
    folder.api.run()
    roles = [message["role"] for message in server.requests[-1].body["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    assert (folder.trial().model_calls, len(folder.trial().events)) == (3, 6)


@pytest.mark.parametrize(
    ("settings", "asked", "problem"),
    [
        ('tool_results = "found"', {"q": 1}, 'has no "found" in its input'),
        ('tool_results = "found"\nuser = { script = "t" }', {"t": ["a"], "found": {"fnd": 1}}, 'a result for "fnd"'),
        ('tool_results = "found"', {"found": [{"name": "find"}]}, "holds no results of tools"),
        ('params = { tools = [{ name = "mail" }] }', "q", 'nothing answers the tool "mail"'),
        ("max_steps = 0", "q", "max_steps must be at least 1"),
    ],
)
def test_bad_settings_are_refused_before_any_call(shop, server, settings, asked, problem):
    with pytest.raises(InputError, match=problem):
        shop(cases=[{"id": "c0", "input": asked, "expected": "0"}], settings=settings).api.run()
    assert not server.requests


def test_a_batch_is_refused_and_a_dry_run_shows_the_schemas(shop, server):
    folder = shop()
    with pytest.raises(InputError, match="each step of its tool loop waits"):
        folder.api.run(batch=True)
    assert folder.api.dry_run().request["body"]["tools"][0]["function"] == {
        "name": "find",
        "description": "Finds an order.",
        "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]},
    }


class Speed(enum.Enum):
    FAST = "fast"


@dataclass
class Item:
    name: str


def test_a_signature_and_a_docstring_make_the_schema_and_check_the_arguments():
    def order(key, /, items: "list[Item]", speed: Speed, size: Annotated[Literal[1, 2], "Boxes."] = 1, secret="s"):
        """Places an order.

        Args:
            items: What to send.
        """
        return key, items, speed, size, secret

    tool = FunctionTool(partial(order, secret="mine"), None, "it")
    properties = tool.parameters["properties"]
    assert (tool.name, tool.description) == ("order", "Places an order.")
    assert tool.parameters["required"] == ["key", "items", "speed"] and tool.parameters["$defs"].keys() == {
        "Item",
        "Speed",
    }
    assert (properties["items"]["description"], "secret" in properties) == ("What to send.", False)
    assert properties["size"] == {"enum": [1, 2], "type": "integer", "description": "Boxes."}
    arguments = {"key": 0, "items": [{"name": "pen"}], "speed": "fast"}
    assert tool.bound(tool.checked(arguments))() == (0, [Item("pen")], Speed.FAST, 1, "mine")
    with pytest.raises(ValueError, match="no argument secret"):
        tool.checked(arguments | {"secret": "theirs"})


def test_a_function_that_no_model_could_call_is_refused():
    def opaque(lock: threading.Event): ...

    def unknown(order: "Missing"): ...  # noqa: F821

    for function, problem in ((opaque, "JSON cannot hold"), (unknown, "cannot be read"), (lambda: 0, "has a name")):
        with pytest.raises(InputError, match=problem):
            FunctionTool(function, None, "it")


def test_pydantics_fields_give_a_parameter_its_default_its_description_and_its_limits():
    from pydantic import Field, PositiveInt

    def order(
        item: str = Field(description="What."),
        size: int = Field(5, le=9),
        count: Annotated[int, Field(gt=0)] = 1,
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        floor: PositiveInt = None,
        note: Annotated[str, "For the driver."] = None,  # noqa: RUF013
    ):
        return item, size, count, tags, floor, note

    tool = FunctionTool(order, None, "it")
    properties = tool.parameters["properties"]
    assert tool.parameters["required"] == ["item"]
    assert properties["item"] == {"type": "string", "description": "What."}
    assert (properties["size"], properties["count"]["exclusiveMinimum"]) == ({"type": "integer", "maximum": 9}, 0)
    assert properties["note"]["description"] == "For the driver."
    assert tool.bound(tool.checked({"item": "pen", "floor": None}))() == ("pen", 5, 1, [], None, None)
    for wrong in ({"size": 10}, {"count": 0}, {"floor": -1}, {"item": 1}):
        with pytest.raises(ValueError, match=f"the argument {next(iter(wrong))} of order is wrong"):
            tool.checked({"item": "pen"} | wrong)


def test_a_canned_result_answers_arguments_as_the_function_would_get_them(shop, server):
    server.first(CHAT.reply(calling("find", order="7")), CHAT.reply("0"))
    found = [{"name": "find", "arguments": {"order": 7}, "result": "lost"}]
    cases = [{"id": "c0", "input": {"question": "?", "found": found}, "expected": "0"}]
    shop(cases=cases, settings='tool_results = "found"').api.run()
    assert CHAT.results(server.requests[1].body) == [("call0", "lost")]


LANGCHAIN_SHOP = '''
from typing import Annotated
from langchain_core.tools import tool

@tool("find_order")
def find(order: Annotated[int, "As on the receipt."]):
    """Finds an order."""
    return {"next": order + 1}

@tool
async def refund(order: int):
    """Refunds it."""
    raise LookupError("no such order")
'''


def test_langchains_tools_keep_their_own_names_and_schemas(shop, server):
    calls = [("find_order", {"order": "7"}), ("find_order", {"order": "seven"}), ("refund", {"order": 1})]
    server.first(CHAT.reply(Said("", calls)), CHAT.reply("0"))
    folder = shop()
    folder.write("shop.py", LANGCHAIN_SHOP)
    assert folder.api.run().measures["correct"].mean == 1
    described = server.requests[0].body["tools"][0]["function"]
    assert (described["name"], described["description"]) == ("find_order", "Finds an order.")
    assert described["parameters"]["properties"] == {"order": {"description": "As on the receipt.", "type": "integer"}}
    found, wrong, failed = (event["output"] for event in folder.trial().events if event["type"] == "tool_result")
    assert (found, failed) == ({"next": 8}, "Error: LookupError: no such order")
    assert "valid integer" in wrong


def test_a_dry_run_and_a_decision_count_each_step_as_a_call(shop, server):
    server.script = steps(3)
    folder = shop(cases=2, settings="max_steps = 5\n")
    plan = folder.api.dry_run()
    assert (plan.calls, plan.most_calls, plan.estimates[0].unit) == (2, 10, "tool loop")
    folder.api.run(ref="baseline")
    shop(cases=2, settings="max_steps = 6\n")
    assert folder.api.decide(against="baseline", max_repeats=1).calls == len(server.requests) - 6 == 6
