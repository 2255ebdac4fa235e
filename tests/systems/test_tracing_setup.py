"""Tracing beside an app's own, without its extra, and where no model is called."""

import json
import shutil
import subprocess
import sys
import textwrap

import pytest
from msgspec.structs import replace

from evalstore.runs.record import Run
from sdk_apps import CHAT_MODEL, CLIENTS, app_project, needs_openinference, rows_of, usage_in

pytestmark = needs_openinference
OWN_TRACING = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from openinference.instrumentation.anthropic import AnthropicInstrumentor
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
import anthropic

tracer, exported = trace.get_tracer("app"), InMemorySpanExporter()

def set_up():
    provider = TracerProvider(sampler=sampling.SAMPLER)
    provider.add_span_processor(SimpleSpanProcessor(exported))
    trace.set_tracer_provider(provider)
    for instrumentor in (OpenAIInstrumentor, AnthropicInstrumentor, LangChainInstrumentor):
        instrumentor().instrument()

def answer(text):
    IN_TRIAL
    with tracer.start_as_current_span("outer"):
        with tracer.start_as_current_span("find", attributes={"openinference.span.kind": "RETRIEVER"}) as span:
            span.set_attribute("retrieval.documents.0.document.content", "a text")
        Chat().invoke(ask(text))
        anthropic.Anthropic(base_url="{url}", api_key="none").messages.create(**request(text), max_tokens=9)
    spans = exported.get_finished_spans()
    names = {span.context.span_id: span.name for span in spans}
    return sorted([span.name, names[span.parent.span_id] if span.parent else ""] for span in spans)
"""


@pytest.mark.slow
@pytest.mark.parametrize("sampler, is_at_import", [("DEFAULT_ON", True), ("ALWAYS_OFF", False)])
def test_an_apps_own_tracing_goes_on_as_it_would_alone(folder, server, sampler, is_at_import):
    code = CHAT_MODEL + OWN_TRACING.replace("SAMPLER", sampler).replace("IN_TRIAL", "" if is_at_import else "set_up()")
    app_project(folder, server, code + ("set_up()" if is_at_import else "")).cli("run")
    [row] = rows_of(folder)
    assert usage_in(row) == (3, 300, 21)
    steps = [(event["type"], event.get("parent")) for event in row["events"]]
    assert steps == [("span", None), ("span", "s1"), *[("model_call", "s1")] * 3]
    assert row["events"][1]["documents"] == [{"text": "a text"}]
    if sampler == "ALWAYS_OFF":
        assert row["output"] == []
        return
    alone = subprocess.check_output(
        [sys.executable, "-c", "import app, json; print(json.dumps(app.answer('0')))"], cwd=folder.path
    )
    assert row["output"] == json.loads(alone)


WITHOUT_EXTRA = """
import evalstore.systems.traces.coverage as coverage, evalstore.systems.traces.libraries as libraries
coverage.has_instrumentation = libraries.has_instrumentation = lambda library: False
from evalstore_cli.main import main
main()
"""


@pytest.mark.slow
def test_tracing_changes_no_identity_and_its_absence_is_told_once(folder, server):
    inside = "def answer(text):\n" + textwrap.indent(CLIENTS, "    ") + "    return ask(text)"
    app_project(folder, server, inside, 4, head="")

    def without_extra(*arguments):
        command = [sys.executable, "-P", "-c", WITHOUT_EXTRA, "run", *arguments]
        return subprocess.run(command, cwd=folder.path, capture_output=True, text=True)

    def identity():
        """A run's ID derives from these."""
        return replace(Run(folder.store.objects, folder.store.refs.get("app")).settings, started="")

    done = without_extra()
    assert (done.stdout + done.stderr).count("pip install 'evalstore[traces]'") == 1
    plain = identity()
    assert without_extra("--max-cost", "1").returncode == 4
    shutil.rmtree(folder.store.objects.root)
    folder.cli("run")
    assert list(map(usage_in, rows_of(folder))) == [(1, 100 + n, 7) for n in range(4)]
    assert identity() == plain


@pytest.mark.slow
def test_an_app_that_calls_no_model_imports_no_opentelemetry(folder, server):
    code = "import sys\ndef answer(text):\n    return [name for name in sys.modules if name.startswith('opente')]"
    app_project(folder, server, code).cli("run")
    assert rows_of(folder)[0]["output"] == []
