"""Lays out a transcript: a conversation in its turns, and a trace as a tree of steps."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalstore.render.values.layout import ValueLayout, json_text
from evalstore.render.values.parts import Part
from evalstore.render.values.shapes import BOOKKEEPING, Shape, as_notes, document, present
from evalstore.stats.figures import money
from evalstore.systems.transcripts.events import (
    Event,
    MessageEvent,
    ModelCallEvent,
    ReasoningEvent,
    SpanEvent,
    StartEvent,
    ToolCallEvent,
    ToolResultEvent,
    UsageEvent,
    is_amount,
    read_event,
)
from evalstore.text import as_text
from evalstore.values import Row

_MOST_EVENTS = 2000
_DEEPEST = 24
_ASIDES = BOOKKEEPING | {"time", "start", "end", "seconds", "duration", "latency", "call", "span", "trace"}


class _Node(NamedTuple):
    event: Event
    depth: int
    inner: list["_Node"]

    def events(self) -> Iterator[Event]:
        yield self.event
        for node in self.inner:
            yield from node.events()


def transcript_parts(rows: Sequence[Row]) -> list[Part]:
    events = list(map(read_event, rows[:_MOST_EVENTS]))
    parts = _Transcript(events).parts(_tree(events))
    if rest := rows[_MOST_EVENTS:]:
        parts.append(Part("code", f"{len(rest):,} more events", text=json_text(list(map(_untimed, rest)))))
    return parts


def _untimed(row: Row) -> Row:
    return {key: value for key, value in row.items() if key not in ("id", "call", "span", "parent", "start", "seconds")}


def _tree(events: list[Event]) -> list[_Node]:
    """An event whose parent does not come before it stands at the top."""
    top: list[_Node] = []
    steps: dict[str, _Node] = {}
    for event in events:
        parent = None if event.parent is None else steps.get(as_text(event.parent))
        node = _Node(event, parent.depth + 1 if parent else 0, [])
        (parent.inner if parent else top).append(node)
        if isinstance(event, SpanEvent | ModelCallEvent) and event.span is not None:
            steps[as_text(event.span)] = parent if parent and node.depth > _DEEPEST else node
    return top


class _Transcript:
    def __init__(self, events: list[Event]) -> None:
        self._layout = ValueLayout()
        self._tools = {as_text(each.call): each.name for each in events if isinstance(each, ToolCallEvent)}
        self._seconds = max((sum(times) for times in map(_times, events) if times), default=0.0)

    def parts(self, nodes: list[_Node]) -> list[Part]:
        return [part for node in nodes for part in self._parts(node)]

    def _parts(self, node: _Node) -> list[Part]:
        event = node.event
        if isinstance(event, SpanEvent | ModelCallEvent):
            return [self._step(node, event)]
        if isinstance(event, UsageEvent):
            return [Part("aside", notes=[*as_notes(event.model), *_usage([event])])]
        if isinstance(event, StartEvent):
            return [Part("aside", notes=["start", *as_notes(event.model, event.version)])]
        return self._layout.shaped(self._shape(event)._replace(asides=_ASIDES))

    def _shape(self, event: Event) -> Shape:
        said, rest = present(event.text), dict(event.extra)
        if isinstance(event, ToolCallEvent):
            return Shape("call", said + present(event.input), rest, as_text(event.name or ""), as_notes(event.call))
        if isinstance(event, ToolResultEvent):
            name = None if event.call is None else self._tools.get(as_text(event.call))
            has_failed = bool(rest.pop("is_error", None) or rest.get("error"))
            return Shape(
                "result", said + present(event.output), rest, as_text(name or ""), as_notes(event.call), has_failed
            )
        if isinstance(event, ReasoningEvent):
            return Shape("reasoning", said, rest)
        unnamed = "message" if isinstance(event, MessageEvent) else "event"
        return Shape("turn", said, rest, as_text(event.role or unnamed))

    def _step(self, node: _Node, event: SpanEvent | ModelCallEvent) -> Part:
        """What it was given, the steps inside it and what it gave: the order in which a difference spreads."""
        if isinstance(event, SpanEvent):
            label, notes = as_text(event.name or event.kind or "step"), as_notes(event.kind if event.name else None)
            given, found = {"input": event.input}, self._documents(event.documents)
        else:
            label, notes, given, found = "model", as_notes(event.model), {"messages": event.messages}, []
        inner = [*self._fields(given), *self.parts(node.inner), *found]
        inner += self._fields({"text": event.text, "output": event.output, "error": event.error})
        inner += self._layout.leftovers(event.extra, _ASIDES)
        if is_amount(event.seconds):
            notes.append(_duration(event.seconds))
        notes += _usage([each for each in node.events() if isinstance(each, UsageEvent)])
        timing = None
        if self._seconds and (times := _times(event)):
            timing = times[0] / self._seconds, times[1] / self._seconds
        return Part("step", label, inner, notes=notes, timing=timing, has_failed=bool(event.error))

    def _fields(self, values: Row) -> list[Part]:
        return self._layout.fields({key: value for key, value in values.items() if value is not None})

    def _documents(self, found: Any) -> list[Part]:
        if not (isinstance(found, list) and found and all(isinstance(each, dict) for each in found[:100])):
            return self._fields({"documents": found})
        parts = [part for each in found[:100] for part in self._layout.shaped(_found_document(dict(each)))]
        return [Part("field", "documents", parts + (self._layout.parts(found[100:]) if found[100:] else []))]


def _found_document(value: Row) -> Shape:
    """Its score is not compared, since two searches that find the same seldom agree on every digit."""
    score = value.pop("score") if isinstance(value.get("score"), float) else None
    return document(value)._replace(notes=[] if score is None else [f"score {score:.4g}"])


def _times(event: Event) -> tuple[float, float] | None:
    if isinstance(event, SpanEvent | ModelCallEvent) and is_amount(event.start) and is_amount(event.seconds):
        return event.start, event.seconds
    return None


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    if seconds < 0.0001:
        return "<0.1 ms"
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def _usage(calls: list[UsageEvent]) -> list[str]:
    """Tokens and cost. A sum that lacks some of its calls says so."""

    def total(amounts: list[object]) -> tuple[str, float] | None:
        known = list(filter(is_amount, amounts))
        return ("" if len(known) == len(amounts) else "at least ", sum(known)) if known else None

    notes = []
    if tokens := total([each.input_tokens for each in calls]):
        notes.append(f"{tokens[0]}{tokens[1]:,.0f} tokens in")
    if tokens := total([each.output_tokens for each in calls]):
        notes.append(f"{tokens[0]}{tokens[1]:,.0f} out")
    if cost := total([each.cost for each in calls]):
        notes.append(cost[0] + money(cost[1]))
    return notes
