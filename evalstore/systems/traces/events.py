"""A trace's spans as the events of a transcript, by OpenInference's attributes or by the GenAI conventions."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from evalstore.systems.traces.model_calls import kind_of, model_calls
from evalstore.systems.traces.spans import SpanRecord, decoded, flattened_list, object_in, objects_in
from evalstore.values import Row, without_none


def trace_events(records: Iterable[SpanRecord], start: int | None = None) -> list[Row]:
    """Rows for `events_of`: each span, followed by those inside it. Times count from `start`, or the first span's."""
    spans = _as_tree(records)
    if not spans:
        return []
    origin = next(iter(spans.values())).start if start is None else start
    calls = model_calls(spans)
    rows: list[Row] = []
    # Short names, which are the same whenever the app takes the same steps.
    names: dict[str | None, str | None] = {None: None}
    count = 0
    for span in _depth_first(spans):
        fields = calls.get(span.id)
        if fields is None and span.id in calls:
            names[span.id] = names[span.parent]
            continue
        count += 1
        names[span.id] = f"s{count}"
        row = {"type": "model_call", **fields} if fields is not None else _step(span)
        seconds = None if span.end is None else round((span.end - span.start) / 1e9, 4)
        row |= {"span": names[span.id], "parent": names[span.parent], "seconds": seconds}
        rows.append(without_none(row | {"start": round((span.start - origin) / 1e9, 4)}))
    return _with_tools(rows)


def _as_tree(records: Iterable[SpanRecord]) -> dict[str, SpanRecord]:
    """By id, in the order of their starts. A parent that is missing, or that would close a loop, is left out."""
    spans = {span.id: span for span in sorted(records, key=lambda span: span.start)}
    settled: set[str] = set()
    for span in list(spans.values()):
        path = set()
        while span.id not in settled:
            path.add(span.id)
            if span.parent is None:
                break
            if span.parent in path or span.parent not in spans:
                spans[span.id] = replace(span, parent=None)
                break
            span = spans[span.parent]
        settled |= path
    return spans


def _depth_first(spans: dict[str, SpanRecord]) -> Iterator[SpanRecord]:
    children: dict[str | None, list[SpanRecord]] = {}
    for span in reversed(spans.values()):
        children.setdefault(span.parent, []).append(span)
    waiting = children[None]
    while waiting:
        yield (span := waiting.pop())
        waiting += children.get(span.id, ())


def _step(span: SpanRecord) -> Row:
    documents = _documents(span)
    kind = kind_of(span) or ("retriever" if documents else None)
    if kind in ("retriever", "reranker") and documents is None and span.first("output.value") is not None:
        documents = _listed_documents(span.first("output.value"))
    given = span.first(
        *("input.value", "gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "reranker.query"),
        "gen_ai.input.messages",
    )
    output = span.first("output.value", "gen_ai.tool.call.result", "gen_ai.output.messages")
    return {
        "type": "span",
        "name": span.first("tool.name", "gen_ai.tool.name") or span.name,
        "kind": kind,
        "call": span.first("tool.id", "gen_ai.tool.call.id"),
        "input": decoded(given),
        "output": None if documents else decoded(output),
        "documents": documents,
        "error": span.failure(),
        # A step that follows no convention has only these to show.
        "attributes": None if kind else {key: decoded(value) for key, value in span.attributes.items()} or None,
    }


def _documents(span: SpanRecord) -> list[Row] | None:
    for prefix in ("reranker.output_documents", "retrieval.documents"):
        if found := flattened_list(span.attributes, prefix):
            return [_document({key.removeprefix("document."): value for key, value in each.items()}) for each in found]
    listed = span.first("gen_ai.retrieval.documents")
    return None if listed is None else _listed_documents(listed)


def _listed_documents(value: Any) -> list[Row] | None:
    """A list of texts or of objects, as a function that retrieves returns it."""
    found = decoded(value)
    if isinstance(found, dict):
        found = found.get("documents")
    if not isinstance(found, list):
        return None
    return [_document(each) if isinstance(each, dict) else {"text": each} for each in found]


def _document(about: Row) -> Row:
    text = next((about[key] for key in ("content", "text", "page_content") if key in about), "")
    metadata = decoded(about.get("metadata")) or None
    return without_none({"text": text, "id": about.get("id"), "score": about.get("score"), "metadata": metadata})


def _with_tools(rows: list[Row]) -> list[Row]:
    """Adds each tool call after the model call that asked for it, and its result where that is first seen."""
    # Where no model's request was recorded, the tools' own spans are all that tells of the calls.
    is_asked = any(row["type"] == "model_call" and "tool_calls" in row.get("output", ()) for row in rows)
    tools = _ToolCalls()
    for row in rows:
        if row["type"] == "model_call":
            tools.add_model_call(row)
        else:
            tools.rows.append(row)
            if row.get("kind") == "tool":
                tools.add_run(row, is_asked)
    return tools.rows


class _ToolCalls:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._count = 0
        # The calls whose results no model has been sent yet, each with the result of the tool's span if there was one.
        self._open: list[tuple[Row, Row]] = []
        self._tool_spans: dict[str, Any] = {}

    def add_model_call(self, row: Row) -> None:
        # The last of each id, since a server may use an id again in a later step.
        sent = {each.get("tool_call_id"): each for each in row.get("messages", ()) if _is_result(each)}
        for call, result in list(self._open):
            if message := sent.get(call["call"]):
                self._open.remove((call, result))
                if not result:
                    self.rows.append(result)
                result |= _result(call, message.get("content"))
        self.rows.append(row)
        for each in objects_in(row.get("output", {}).get("tool_calls")):
            function = object_in(each.get("function"))
            self._add_call(each.get("id"), function.get("name"), decoded(function.get("arguments")), row)

    def add_run(self, span: Row, is_asked: bool) -> None:
        self._tool_spans[span["span"]] = span["name"]
        if self._tool_spans.get(span.get("parent", "")) == span["name"]:
            return
        if not is_asked:
            self._open.clear()
            self._add_call(span.get("call"), span["name"], span.get("input"), span)
        waiting = [pair for pair in self._open if not pair[1] and pair[0].get("name") == span["name"]]
        if waiting:
            call, result = max(
                waiting,
                key=lambda pair: (pair[0]["call"] == span.get("call"), pair[0].get("input") == span.get("input")),
            )
            result |= _result(call, span.get("error") or span.get("output"))
            self.rows.append(result)

    def _add_call(self, key: Any, name: Any, given: Any, source: Row) -> None:
        self._count += 1
        key = key if isinstance(key, str) else f"call{self._count}"
        call = without_none(
            {"type": "tool_call", "call": key, "name": name, "input": given, "parent": source.get("parent")}
        )
        self.rows.append(call)
        self._open.append((call, {}))


def _is_result(message: Row) -> bool:
    return isinstance(message.get("tool_call_id"), str)


def _result(call: Row, output: Any) -> Row:
    return without_none({"type": "tool_result", "call": call["call"], "output": output, "parent": call.get("parent")})
