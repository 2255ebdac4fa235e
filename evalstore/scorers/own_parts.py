"""Tells what a system said and did itself from what its output only passes on: documents, the question, a history."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from evalstore.formats.paths import structured
from evalstore.scorers.batches import TrialBatch
from evalstore.scorers.retrieved import OUTPUT_FIELDS
from evalstore.systems.transcripts.chats import chat_events, split_chat
from evalstore.systems.transcripts.events import last_words
from evalstore.text import lazy_pattern
from evalstore.values import Row
from evalstore_objects import Columns

_ANSWER_FIELDS = frozenset(("answer", "response", "reply", "result", "output", "output_text", "generation", "text"))
_PASSED_ON = frozenset((*OUTPUT_FIELDS, "input", "question", "query", "history", "chat_history", "reasoning"))
_STATEMENT = lazy_pattern(r"(?i)\s*(?:```|(?:select|with|insert|update|delete|create|match)\b)")
_STRUCTURES = frozenset((dict, list))


def own_replies(outputs: Sequence[Any], labels: Sequence[Any] | None) -> Sequence[Any]:
    """Each output as `own_reply` has it, unless its label is a whole output too."""
    if _STRUCTURES.isdisjoint(map(type, outputs)):
        return outputs
    pairs = zip(outputs, labels or repeat(None), strict=False)
    return [output if _is_whole_output(label) else own_reply(output) for output, label in pairs]


def _is_whole_output(label: Any) -> bool:
    label = structured(label)
    return type(label) is dict or (type(label) is list and dict in map(type, label))


def own_reply(output: Any) -> Any:
    """A chat's last reply, or an object less what it passes on beside its answer. Any other output stays as it is."""
    if type(output) not in _STRUCTURES:
        return output
    if chat := split_chat(output):
        events, rest = chat
        if not rest:
            return last_words(events)
        output = rest if _ANSWER_FIELDS.intersection(rest) else rest | {"reply": last_words(events)}
    elif type(output) is list or _ANSWER_FIELDS.isdisjoint(output) or _PASSED_ON.isdisjoint(output):
        return output
    own = own_fields(output)
    return next(iter(own.values())) if len(own) == 1 else own


def own_fields(fields: Row) -> Row:
    return {name: value for name, value in fields.items() if name not in _PASSED_ON or _is_own_query(name, value)}


def _is_own_query(name: str, value: Any) -> bool:
    """A `query` is usually the user's question, but an app for databases writes one itself."""
    return name == "query" and (type(value) is not str or bool(_STATEMENT.match(value)))


def without_history(batch: TrialBatch) -> Columns:
    """Its trials, less the earlier turns that a case's input has and that an app gives back, as LangGraph does."""
    trials = batch.trials
    outputs, events = trials["output"], trials["events"]
    if not any(events) and not any(map(may_have_turns, filter(None, outputs))):
        return trials
    histories = list(map(_history, batch.inputs))
    if not any(histories):
        return trials
    outputs, events = list(outputs), list(events)
    for at, ending in enumerate(trials.get("ending") or [None] * len(outputs)):
        # Every turn of a conversation was played in the trial.
        if not ending and (history := histories[at // batch.repeats]):
            events[at] = _after(history, events[at])
            if split_chat(outputs[at]):
                output = structured(outputs[at])
                outputs[at] = (
                    {name: _after(history, part) for name, part in output.items()}
                    if type(output) is dict
                    else _after(history, output)
                )
    return trials | {"output": outputs, "events": events}


def may_have_turns(output: Any) -> bool:
    return type(output) is not str or output.lstrip().startswith(("[", "{"))


def _history(given: Any) -> list[tuple[str, Any]]:
    """The turns of an input that is a chat, up to the assistant's last."""
    chat = split_chat(given) if type(given) in _STRUCTURES else None
    turns = _turns(chat[0]) if chat else []
    while turns and turns[-1][0] == "user":
        turns.pop()
    return turns


def _turns(events: list[Row]) -> list[tuple[str, Any]]:
    """Who spoke and what they said, or which tool was called."""
    return [
        ("call", event.get("name")) if event["type"] == "tool_call" else (event["role"], event.get("text"))
        for event in events
        if event["type"] == "tool_call" or (event["type"] == "message" and event.get("role") in ("user", "assistant"))
    ]


def _after(history: list[tuple[str, Any]], chat: Any) -> Any:
    """A list of messages or events that opens with the history, without it. Any other value stays as it is."""
    if type(chat) is not list:
        return chat
    seen: list[tuple[str, Any]] = []
    kept = []
    for item in chat:
        turns = _turns(chat_events([item]) or []) if len(seen) < len(history) else []
        seen += turns
        if not turns:
            kept.append(item)
    return kept if seen == history else chat
