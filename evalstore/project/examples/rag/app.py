"""Answers from a shop's help pages. It knows nothing of evalstore, and traces its steps with OpenTelemetry."""

import json
import re
from pathlib import Path

from opentelemetry import trace

tracer = trace.get_tracer("help")
PAGES: dict[str, str] = json.loads(Path(__file__).with_name("pages.json").read_text("utf-8"))
COMMON = {"a", "an", "and", "can", "do", "for", "how", "i", "is", "it", "my", "of", "the", "to", "what", "you", "your"}


def baseline(question: str) -> str:
    return write(question, retrieve(question, ignored=set()))


def candidate(question: str) -> str:
    return write(question, retrieve(question, ignored=COMMON))


def retrieve(question: str, ignored: set[str]) -> list[str]:
    """The two pages that share the most words with the question."""
    with tracer.start_as_current_span("retrieve") as span:
        wanted = words(question) - ignored
        best = sorted(PAGES, key=lambda name: -len(wanted & words(PAGES[name])))[:2]
        span.set_attribute("gen_ai.operation.name", "retrieval")
        span.set_attribute("gen_ai.retrieval.query.text", question)
        span.set_attribute("gen_ai.retrieval.documents", json.dumps([{"id": n, "content": PAGES[n]} for n in best]))
        return [PAGES[name] for name in best]


def write(question: str, pages: list[str]) -> str:
    """Stands in for a model: it copies the first page, and counts words as tokens. A real SDK's call needs no span."""
    with tracer.start_as_current_span("write") as span:
        span.set_attribute("gen_ai.operation.name", "chat")
        span.set_attribute("gen_ai.request.model", "stand-in")
        span.set_attribute("gen_ai.usage.input_tokens", len(" ".join([question, *pages]).split()))
        span.set_attribute("gen_ai.usage.output_tokens", len(pages[0].split()))
        return pages[0]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
