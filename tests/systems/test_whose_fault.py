"""The classification alone, on errors in the forms that providers and libraries give them."""

import json
import socket
import traceback
import urllib.request

import anthropic
import httpx
import openai
import pytest
import requests
from langchain_core import exceptions as langchain_errors

from evalstore import Response
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.exceptions import read_exception
from evalstore.systems.faults.finish_reasons import is_truncated, read_finish_reason
from evalstore.systems.faults.programs import read_stream, read_traceback
from evalstore.systems.faults.replies import read_error
from server import failure

# What a case or a model could say, with every word by which a server tells of a fault.
ECHO = "insufficient_quota invalid_api_key model_not_found content_filter. Your credit balance is too low"
NO_CREDIT = '{"error": {"message": "Your credit balance is too low"}}'
CHAT = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "hi"}]}


def error(message="no", **fields):
    return {"error": {"message": message, **fields}}


def meaning(status, body, source="model", headers=None):
    return read_error(status, headers or {}, ErrorBody(json.dumps(body)), source).meaning


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (498, error(code="capacity_exceeded"), "rate limit"),
        (499, error(), "outage"),
        (424, error(), "outage"),
        (402, error(code=402, metadata={"reason": "in_flight_budget_exhausted"}), "rate limit"),
        (402, error(code=402, metadata={"reason": "weight_exceeds_budget"}), "blocked"),
        (402, error(code=402), "halt"),
        (429, error("Request too large for gpt-4o on tokens per min", code="rate_limit_exceeded"), "blocked"),
        (429, error("Too many tokens, the context window is too large"), "rate limit"),
        (
            429,
            [error("You exceeded your current quota", details=[{"violations": [{"quotaId": "PerMinute"}]}])],
            "rate limit",
        ),
        (429, [error(details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}])], "halt"),
        (
            429,
            {"code": "x", "error": "Your team 1a has either used all available credits or reached its limit"},
            "halt",
        ),
        (400, error(code="blocked_api_access"), "halt"),
        (400, error("You have reached your specified workspace API usage limits."), "halt"),
        (400, {"code": "Client specified an invalid argument", "error": "Incorrect API key provided: x"}, "halt"),
        (400, {"object": "error", "message": "Invalid model: x", "type": "invalid_model"}, "halt"),
        (400, error(code="content_filter"), "filtered"),
        (400, error(innererror={"code": "ResponsibleAIPolicyViolation"}), "filtered"),
        (400, error(code="invalid_prompt"), "filtered"),
        (400, error(code=400, metadata={"error_type": "invalid_prompt"}), "request"),
        (400, error("Output blocked by content filtering policy"), "filtered"),
        (400, error("Content Exists Risk"), "filtered"),
        (403, {"code": "permission-denied", "error": "Content violates usage guidelines."}, "filtered"),
        (400, error("litellm.ContentPolicyViolationError: AzureException - no"), "filtered"),
        (400, [error("The input token count (9) exceeds the maximum number of tokens allowed (8).")], "case"),
        (400, error(type="exceed_context_size_error"), "case"),
        (500, {"error": "error parsing tool call: raw='x'"}, "case"),
        (400, error("Provider returned error", metadata={"raw": json.dumps(error("prompt is too long: 9"))}), "case"),
        (
            400,
            error(f"litellm.BadRequestError: AnthropicException - {NO_CREDIT}. Retried"),
            "halt",
        ),
        (None, {"type": "error", "error": {"type": "overloaded_error"}}, "rate limit"),
        (None, {"choices": [{"error": {"code": 400}}]}, "request"),
        (None, error(), "outage"),
    ],
)
def test_a_providers_fields_decide(status, body, expected):
    assert meaning(status, body) == expected


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (400, error(code="tool_use_failed", failed_generation=ECHO), "case"),
        (400, error(failed_generation=json.dumps(error(code="insufficient_quota"))), "request"),
        (403, error(code=403, metadata={"reasons": ["x"], "flagged_input": ECHO}), "filtered"),
        (400, error(f"Invalid value: {ECHO}"), "case"),
        (422, {"detail": [{"type": "missing", "input": ECHO.replace("content_filter", "")}]}, "request"),
        (429, error(f"Busy with: {ECHO}"), "rate limit"),
        (500, error("Failed on: try again in 9999s"), "outage"),
    ],
)
def test_quoted_text_never_stops_a_run_or_moves_the_blame(status, body, expected):
    assert meaning(status, body) == expected


def test_a_service_is_read_by_its_status_alone():
    assert meaning(400, error(code="insufficient_quota"), "service") == "request"
    assert meaning(404, error(), "service") == "request"


def test_an_outage_that_must_not_be_retried_is_still_unknown():
    assert read_error(500, {"x-should-retry": "false"}, ErrorBody(""), "model").fault == "network"


@pytest.mark.parametrize(
    "body", ["", "[]", "[1]", "{", '{"error": 1}', '{"error": {"details": 1, "code": []}}', "[" * 5000]
)
def test_a_body_of_any_shape_leaves_the_status_to_decide(body):
    assert read_error(503, {}, ErrorBody(body), "model").meaning == "outage"


def test_finish_reasons():
    for reason in ("error", "insufficient_system_resource", "abort"):
        assert read_finish_reason(Response("", finish_reason=reason)).fault == "network"
    for reason in ("content_filter: PROHIBITED_CONTENT", "SAFETY", "guardrail_intervened"):
        response = Response("", finish_reason=reason)
        assert read_finish_reason(response) is None and response.refusal == reason
    for reason in ("stop", "function_call_filter: MALFORMED_FUNCTION_CALL", "something new", None):
        response = Response("", finish_reason=reason)
        assert read_finish_reason(response) is None and response.refusal is None and not is_truncated(reason)
    assert all(map(is_truncated, ("length", "MAX_TOKENS", "model_length", "max_output_tokens")))


CLIENTS = {
    "openai": lambda url: openai.OpenAI(base_url=url, api_key="k", max_retries=0).chat.completions.create(**CHAT),
    "anthropic": lambda url: anthropic.Anthropic(base_url=url, api_key="k", max_retries=0).messages.create(**CHAT),
    "httpx": lambda url: httpx.post(url, verify=False).raise_for_status(),
    "requests": lambda url: requests.post(url).raise_for_status(),
    "urllib": urllib.request.urlopen,
}


def raised_by(call, *arguments):
    try:
        call(*arguments)
    except Exception as caught:
        return caught
    raise AssertionError("it raised nothing")


def printed(caught):
    return "".join(traceback.format_exception(caught))


@pytest.mark.parametrize("name", CLIENTS)
def test_a_librarys_error_is_read_by_the_reply_that_it_carries(server, name):
    is_sdk = name in ("openai", "anthropic")
    for reply, expected in [
        (failure(429), "rate limit"),
        (failure(503), "outage"),
        (failure(401), "halt" if is_sdk else "blocked"),
        (failure(404), None),
        (failure(400, failed_generation=ECHO), None),
    ]:
        server.first(reply)
        caught = raised_by(CLIENTS[name], server.url)
        found, in_text = read_exception(caught), read_traceback(printed(caught))
        assert (found and found.meaning) == expected
        assert (in_text and (in_text.fault, in_text.remedy)) == (expected and ("network", None))
        if name == "urllib":
            caught.close()
    server.stop()
    caught = raised_by(CLIENTS[name], server.url)
    assert read_exception(caught).meaning == read_traceback(printed(caught)).meaning == "outage"


def test_an_sdks_codes_and_delay_are_read(server):
    server.first(failure(429, code="insufficient_quota"), failure(429, headers={"Retry-After": 7}))
    assert "add credit" in read_exception(raised_by(CLIENTS["openai"], server.url)).remedy
    assert read_exception(raised_by(CLIENTS["openai"], server.url)).delay == 7


def test_an_error_in_a_stream_is_read(server):
    event = b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}\n\n'
    server.first((200, event, {"content-type": "text/event-stream"}))
    client = anthropic.Anthropic(base_url=server.url, api_key="k")
    assert read_exception(raised_by(list, client.messages.create(**CHAT, stream=True))).meaning == "rate limit"


def test_causes_and_groups_are_followed():
    def wrapped():
        try:
            raise socket.gaierror("no such host")
        except OSError:
            raise RuntimeError("the lookup failed") from None

    assert read_exception(ExceptionGroup("tasks", [ValueError(), raised_by(wrapped)])).meaning == "outage"


def test_the_text_of_a_functions_own_error_decides_nothing():
    quoted_traceback = printed(raised_by(socket.create_connection, ("127.0.0.1", 0)))
    assert read_traceback(quoted_traceback).meaning == "outage"
    for text in (ECHO, "Error code: 429", f"cannot parse:\n{quoted_traceback}"):
        caught = raised_by(exec, f"raise ValueError({text!r})")
        assert read_exception(caught) is None and read_traceback(printed(caught)) is None


def said(error=None, **fields):
    return {"type": "assistant", "error": error, "message": {"content": [{"type": "text", "text": ECHO}]}, **fields}


def ended(status=None, text="API Error", **fields):
    return {"type": "result", "is_error": True, "api_error_status": status, "result": text, **fields}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([said("billing_error"), ended(400)], "halt"),
        ([said("authentication_failed"), ended()], "halt"),
        ([said("rate_limit"), ended(429)], "rate limit"),
        ([said("server_error"), ended(529)], "rate limit"),
        ([said("unknown"), ended(terminal_reason="api_error")], "outage"),
        ([said(), {"type": "system", "subtype": "api_retry", "error_status": 529}], "rate limit"),
        ([said("invalid_request"), ended(400, "Prompt is too long")], "case"),
        ([said(), ended(text=ECHO, subtype="error_max_turns")], None),
        ([said("rate_limit"), said(), ended(is_error=False)], None),
        ([said(), said("rate_limit", parent_tool_use_id="t1"), ended(subtype="error_max_turns")], None),
    ],
)
def test_claude_codes_stream(lines, expected):
    found = read_stream("\n".join(map(json.dumps, lines)) + "\n")
    assert (found and found.meaning) == expected


@pytest.mark.skipif(not hasattr(langchain_errors, "ModelRateLimitError"), reason="this LangChain has no such errors")
def test_langchains_own_errors_are_read():
    assert read_exception(langchain_errors.ModelRateLimitError()).meaning == "rate limit"
    assert read_exception(langchain_errors.ContextOverflowError()).fault is None


@pytest.mark.parametrize(("status", "expected"), [(400, None), (422, None), (429, "rate limit"), (503, "outage")])
def test_a_rejected_request_is_no_outage_whatever_its_base_class(status, expected):
    """As pydantic-ai has them."""

    class ModelAPIError(Exception):
        pass

    class ModelHTTPError(ModelAPIError):
        status_code, body = status, {"message": "no"}

    failed = read_exception(ModelHTTPError())
    assert (failed and failed.meaning) == expected
    assert read_exception(ModelAPIError()).meaning == "outage"
