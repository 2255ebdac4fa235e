"""Spans as other instrumentations write them."""

import json

from evalstore.systems.traces.events import trace_events
from evalstore.systems.traces.spans import SpanRecord

SDK, LANGCHAIN = "openinference.instrumentation.openai", "openinference.instrumentation.langchain"


def span(name, start, end, attributes=(), parent=None, **fields):
    times = {"start": start * 10**9, "end": end and end * 10**9}
    return SpanRecord(id=name, name=name, parent=parent, attributes=dict(attributes), **times, **fields)


def genai(tokens=5, **content):
    usage = {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 1}
    texts = {f"gen_ai.{side}.messages": json.dumps(messages) for side, messages in content.items()}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", **usage, **texts}


def openinference(tokens=5, text="hi"):
    return {
        "openinference.span.kind": "LLM",
        "llm.invocation_parameters": '{"model": "m"}',
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": text,
        "llm.token_count.prompt": tokens,
        "llm.token_count.completion": 1,
    }


def tokens_of(*spans):
    return [row.get("input_tokens") for row in trace_events(spans) if row["type"] == "model_call"]


def test_the_genai_conventions_give_messages_tools_and_documents():
    call = {"type": "tool_call", "id": "c", "name": "find", "arguments": {"n": 1}}
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "shipped"}]}
    reply = {"role": "assistant", "parts": [{"type": "text", "content": "Soon"}]}
    found = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"id": "d", "content": "A"}]'}
    rows = trace_events(
        [
            span("last", 5, 6, genai(input=[result], output=[reply]), "agent"),
            span("search", 3, 4, found, "run"),
            span("run", 3, 4, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}, "agent"),
            span("first", 1, 2, genai(output=[{"role": "assistant", "parts": [call]}]), "agent"),
            span("agent", 1, 7, genai(10) | {"gen_ai.operation.name": "invoke_agent"}, "elsewhere"),
        ]
    )
    assert [row["type"] for row in rows] == [
        *("span", "model_call", "tool_call", "span", "tool_result", "span", "model_call")
    ]
    assert (rows[2]["name"], rows[2]["input"], rows[4]["output"]) == ("find", {"n": 1}, "shipped")
    assert (rows[5]["documents"], rows[5]["parent"]) == ([{"text": "A", "id": "d"}], rows[3]["span"])
    assert (rows[6]["output"]["content"], rows[6]["start"], rows[6]["seconds"]) == ("Soon", 4, 1)


def test_a_tools_span_is_its_call_where_no_messages_were_kept():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": '{"n": 1}'}
    rows = trace_events([span("ask", 1, 2, genai()), span("find", 2, 3, tool, error="no such order")])
    assert (rows[2]["name"], rows[2]["input"], rows[3]["output"]) == ("find", {"n": 1}, "no such order")


def test_a_reranker_has_the_documents_that_it_kept():
    documents = {f"reranker.{side}_documents.0.document.content": side for side in ("input", "output")}
    [row] = trace_events([span("rank", 1, 2, {"openinference.span.kind": "RERANKER", **documents})])
    assert (row["kind"], row["documents"]) == ("reranker", [{"text": "output"}])


def test_a_call_that_several_spans_tell_of_counts_once():
    assert tokens_of(span("a", 1, 4, genai()), span("b", 2, 3, openinference(), "a", scope=SDK)) == [5]
    around_two = [span("a", 1, 4, genai(9)), span("b", 1, 2, genai(4), "a"), span("c", 2, 3, genai(), "a")]
    assert tokens_of(*around_two) == [4, 5]
    at_once = [span(f"{scope}{n}", 1, 2, openinference(), scope=scope) for scope in (SDK, LANGCHAIN) for n in (1, 2)]
    assert tokens_of(*at_once) == [5, 5]


def test_other_calls_at_the_same_time_are_not_taken_for_one():
    assert tokens_of(span("a", 1, 4, openinference(), scope=LANGCHAIN), span("b", 2, 3, genai(6), scope="x")) == [5, 6]
    assert tokens_of(*(span(name, 1, 2, openinference(), scope=SDK) for name in "ab")) == [5, 5]


def test_only_a_call_that_was_turned_away_is_known_to_be_free():
    asked = {"gen_ai.operation.name": "chat"}
    failures = [span("a", 1, 2, asked, error="Error code: 429"), span("b", 2, 3, asked, error="Request timed out.")]
    assert tokens_of(*failures, span("c", 3, None, asked), span("messages.count_tokens", 4, 5, asked)) == [
        0,
        None,
        None,
    ]


def test_spans_that_are_each_others_parents_are_kept():
    assert {row["name"] for row in trace_events([span("a", 1, 2, parent="b"), span("b", 1, 2, parent="a")])} == {
        "a",
        "b",
    }


def test_a_reply_from_langchains_cache_is_free():
    def replied(start, **usage):
        result = {"generations": [[{"message": {"kwargs": {"usage_metadata": usage}}}]]}
        return span(
            str(start), start, start + 1, openinference() | {"output.value": json.dumps(result)}, scope=LANGCHAIN
        )

    rows = trace_events([replied(1), replied(3, total_cost=0), replied(5, total_cost=0.5)])
    assert [(row["input_tokens"], row.get("model_calls")) for row in rows] == [(5, None), (0, 0), (5, None)]


def test_a_prompt_of_no_tokens_is_unknown_unless_another_span_counted_it():
    outer = span("a", 1, 4, openinference(0), scope=LANGCHAIN)
    assert tokens_of(outer) == [None]
    inner = span("b", 2, 3, genai(9) | {"gen_ai.usage.cache_write.input_tokens": 4}, "a", scope="x")
    [row] = trace_events([outer, inner])
    assert (row["input_tokens"], row["cache_write_tokens"], row["messages"][0]["content"]) == (9, 4, "hi")


def test_anthropics_stream_that_was_left_early_has_no_count_of_its_output():
    def written(reason):
        reply = {"output.value": json.dumps({"type": "message", "stop_reason": reason})}
        call = span("a", 1, 2, openinference() | reply, scope="openinference.instrumentation.anthropic")
        return trace_events([call])[0].get("output_tokens")

    assert (written("end_turn"), written(None)) == (1, None)


def test_a_traced_call_is_billed_as_the_servers_reply_says():
    """xAI and Gemini count reasoning only in the total, and OpenRouter gives only its fee beside a user's own key."""
    usage = {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 106, "cost": 0.01, "is_byok": True}
    reply = {"output.value": json.dumps({"usage": usage | {"cost_details": {"upstream_inference_cost": 0.25}}})}
    framework = span("chain", 1, 4, openinference(), scope=LANGCHAIN)
    [call] = trace_events([framework, span("sdk", 2, 3, openinference() | reply, scope=SDK)])
    assert (call["output_tokens"], call["reasoning_tokens"], call["cost"]) == (101, 100, 0.26)
