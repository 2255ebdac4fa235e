"""What an app really retrieved in a trial."""

from typing import Any

from evalstore.formats.paths import structured
from evalstore.systems.transcripts.events import Event, MessageEvent, SpanEvent, read_events
from evalstore.text import as_text
from evalstore.values import Row

# Where an output has its documents, as LangChain, LlamaIndex, Ragas and DeepEval name them.
OUTPUT_FIELDS = (
    *("context", "contexts", "retrieved", "retrieved_context", "retrieved_contexts", "retrieval_context"),
    *("documents", "docs", "retrieved_documents", "source_documents", "source_nodes", "passages", "chunks"),
)
_TEXT_FIELDS = ("text", "page_content", "content")


def documents_in_spans(events: list[Row] | None) -> list[Any] | None:
    """Those of every search, in order and each once. None where no span has `documents`.

    A reranker's documents stand for those of the searches before it, and a retriever's for those of the steps in it.
    """
    # Whether a reranker gave them, and the documents.
    found: list[tuple[bool, list[Any]]] = []
    covered: set[str] = set()
    turn_start = 0
    for event in read_events(events or (), Event):
        if type(event) is MessageEvent and event.role == "user":
            turn_start = len(found)
        if type(event) is not SpanEvent:
            continue
        is_covered = event.parent is not None and as_text(event.parent) in covered
        if is_covered or type(event.documents) is list:
            covered.add(as_text(event.span))
        if is_covered or type(event.documents) is not list:
            continue
        if is_reranker := event.kind == "reranker":
            kept = set(map(_identity, event.documents))
            # An earlier reranker's documents stay, unless this one has chosen among them.
            found[turn_start:] = (
                (True, earlier)
                for is_reranked, earlier in found[turn_start:]
                if is_reranked and not (kept and kept <= set(map(_identity, earlier)))
            )
        found.append((is_reranker, event.documents))
    if not found:
        return None
    unique: dict[str, Any] = {}
    for _, documents in found:
        for document in documents:
            unique.setdefault(_identity(document), document)
    return list(unique.values())


def searched_in_vain(events: list[Row] | None) -> bool:
    """For a trial with no documents. OpenTelemetry has no attribute for an empty list of them."""
    return any(span.kind == "retriever" for span in read_events(events or (), SpanEvent))


def documents_in_output(output: Any) -> Any:
    """As the output has them, or None."""
    fields = structured(output)
    if type(fields) is not dict:
        return None
    return next((fields[name] for name in OUTPUT_FIELDS if fields.get(name) is not None), None)


def document_text(document: Any) -> Any:
    """Without its id, score and metadata, which may differ each time. None for an object with no text."""
    if type(document) is not dict:
        return document
    return next((document[name] for name in _TEXT_FIELDS if document.get(name) is not None), None)


def text_or_document(document: Any) -> Any:
    text = document_text(document)
    return document if text is None else text


def _identity(document: Any) -> str:
    return as_text([document.get("id"), document_text(document)] if type(document) is dict else document)
