"""Traces a small app with OpenTelemetry's SDK and OpenInference, and writes its spans as the collector does."""

import base64
import json
import sys
from contextlib import suppress
from pathlib import Path

import openai
from google.protobuf.json_format import MessageToDict
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from openinference.instrumentation import OITracer, TraceConfig, using_session
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind

sys.path.insert(0, str(Path(__file__).parents[3]))
from server import Server, completion, failure

provider, exporter, server = TracerProvider(), InMemorySpanExporter(), Server()
provider.add_span_processor(SimpleSpanProcessor(exporter))
OpenAIInstrumentor().instrument(tracer_provider=provider)
LangChainInstrumentor().instrument(tracer_provider=provider)
plain = provider.get_tracer("shop")
tracer = OITracer(plain, TraceConfig())
client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)
SYSTEM = {"role": "system", "content": "You work for a shop."}


def ask(reply, *messages):
    server.first(completion(reply, model="gpt-4o-mini") if isinstance(reply, str) else reply)
    return client.chat.completions.create(model="gpt-4o-mini", messages=[SYSTEM, *messages]).choices[0].message


def user(text):
    return {"role": "user", "content": text}


def search(question):
    with tracer.start_as_current_span("search", openinference_span_kind="retriever") as span:
        span.set_input(question)
        span.set_attribute("retrieval.documents.0.document.id", "returns")
        span.set_attribute("retrieval.documents.0.document.content", "Returns are free for 30 days.")
    return user(f"Context: Returns are free for 30 days.\n\n{question}")


def answer(question, *replies):
    with tracer.start_as_current_span("answer", openinference_span_kind="chain") as span:
        span.set_input(question)
        prompt = search(question)
        for reply in replies[:-1]:
            with suppress(openai.APIError):
                ask(reply, prompt)
        span.set_output(ask(replies[-1], prompt).content)


def serve():
    return plain.start_as_current_span("POST /chat", kind=SpanKind.SERVER)


with using_session("s1"):
    answer("Are returns free?", "ANSWER: yes, for 30 days.")
answer("Is it retried?", failure(500), "ANSWER: on the second try.")
with suppress(openai.APIError):
    answer("Is it down?", failure(429))
with suppress(ValueError), tracer.start_as_current_span("answer", openinference_span_kind="chain") as span:
    span.set_input("Does it crash?")
    ask("ANSWER: never sent.", user("Does it crash?"))
    raise ValueError("no such template")
with serve():
    ask("ANSWER: by post.", search("How do I return it?"))
with serve():
    call = {"id": "c1", "type": "function", "function": {"name": "find_order", "arguments": '{"id": 7}'}}
    ask(completion(None, "tool_calls", model="gpt-4o-mini", tool_calls=[call]), user("Where is order 7?"))
    result = {"role": "tool", "tool_call_id": "c1", "content": "RESULT: shipped"}
    ask("ANSWER: it has shipped.", user("Where is order 7?"), {"role": "assistant", "tool_calls": [call]}, result)
ask("ANSWER: in blue too.", user("Is it in red?"), {"role": "assistant", "content": "It is."}, user("And in blue?"))
model = GenericFakeChatModel(messages=iter(["ANSWER: from a graph."]))
graph = RunnableLambda(lambda state: {"messages": [*state["messages"], model.invoke(state["messages"])]})
graph.invoke({"messages": [HumanMessage("Is it a graph?")]})
with plain.start_as_current_span("chat gpt-4o-mini") as span:
    for key, role, text in (("input", "user", "Which convention?"), ("output", "assistant", "ANSWER: GenAI's.")):
        span.set_attribute(
            f"gen_ai.{key}.messages", json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])
        )
    span.set_attributes({"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini"})
    span.set_attributes({"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100})
with plain.start_as_current_span("GET /health", kind=SpanKind.SERVER):
    pass


def as_otlp(spans):
    """Protobuf's own JSON has base64 for the ids, where OTLP's has hex."""
    request = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for span in (span for scope in request["resourceSpans"][0]["scopeSpans"] for span in scope["spans"]):
        span |= {key: base64.b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span}
        # A traceback names the files of the machine that it was made on.
        for event in span.get("events", ()):
            event["attributes"] = [each for each in event["attributes"] if each["key"] != "exception.stacktrace"]
    return json.dumps(request, separators=(",", ":"))


spans = exporter.get_finished_spans()
Path(__file__).with_name("traces.jsonl").write_text("".join(as_otlp(spans[at::4]) + "\n" for at in range(4)))
