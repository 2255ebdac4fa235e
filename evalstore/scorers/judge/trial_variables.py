"""What a rubric can show of a trial beside its output: its `events`, and what was `retrieved`.

A verdict is keyed by the judge's prompt. So these hold nothing that varies by chance, such as times and ids.
"""

import re
from typing import Any

from evalstore.scorers.batches import Answer
from evalstore.scorers.judge.rubric import JudgePrompt, Rubric
from evalstore.scorers.own_answer import replies
from evalstore.scorers.retrieved import (
    document_text,
    documents_in_output,
    documents_in_spans,
    searched_in_vain,
    text_or_document,
)
from evalstore.scorers.steps import replies_in, step_row, steps_of
from evalstore.systems.transcripts.chats import chat_events, split_chat
from evalstore.systems.transcripts.events import (
    Event,
    MessageEvent,
    SpanEvent,
    read_events,
)
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import ShownList, as_text
from evalstore.values import Row
from evalstore_objects import InputError

_UNRECORDED = "the trial does not show what was retrieved: no span has documents, and the output has no field context"
_PLAIN_NAME = re.compile(r"[\w.-]+")


class _NoPrompt(InputError):
    """The rubric cannot be filled in for this trial. The message becomes its evidence, which has no hint."""


def prompt_with_trial(rubric: Rubric, answer: Answer, more: Row) -> JudgePrompt:
    """`more` are further variables of the trial. Raises InputError where it cannot give what the rubric shows."""
    case, graded = answer.case, (answer.part, answer.output)
    of_case = rubric.case_variables(case)
    if rubric.built_in == "faithfulness":
        context, graded = _context(answer, of_case.get("context")), (_all_replies(answer), answer.output)
        if type(context) is ShownList:
            return rubric.prompt(case, graded, {"context": context})
        return rubric.prompt(case | {"context": context}, graded)
    found = {}
    for name, read in (("events", transcript), ("retrieved", _retrieved)):
        if name in rubric.variables and (rubric.built_in or name not in of_case):
            found[name] = read(answer)
        elif name in rubric.variables and answer.events:
            raise _NoPrompt(
                f"the rubric's {name} may be the case's field or the trial's; "
                f"write case.{name} or input.{name} for the field, or rename it"
            )
    if not found and rubric.variables.isdisjoint(rubric.form.graded):
        raise _NoPrompt("the rubric shows the case's own fields, and nothing of the trial; write {{ output }} in it")
    return rubric.prompt(case, graded, found | more)


def _all_replies(answer: Answer) -> Any:
    """A conversation's last reply is often a goodbye, which claims nothing."""
    earlier = replies(replies_in(answer.events or ())[:-1]) if answer.ending else []
    if not earlier or answer.part != replies([answer.output])[0]:
        return answer.part
    return "\n\n".join(map(as_text, [*earlier, answer.part]))


def is_held_to_case(answer: Answer) -> bool:
    """Whether the case's own context stands in for what was retrieved. The system never saw it."""
    return _seen_context(answer) is None


def transcript(answer: Answer) -> ShownList:
    """From the request to the reply. The input and the output stand in for the messages that the events lack."""
    steps = steps_of(answer.output, answer.events, answer.tool_calls)
    speakers = [step.role for step in steps if type(step) is MessageEvent]
    if "user" not in speakers:
        steps = [*_request(answer.case["input"]), *steps]
    if not split_chat(answer.output) and ("assistant" not in speakers or _is_unsaid(answer, steps)):
        steps.append(MessageEvent(role="assistant", text=_reply(answer)))
    rows = list(map(step_row, steps))
    return ShownList(rows, _text_of(rows))


def _is_unsaid(answer: Answer, steps: list[Event]) -> bool:
    """Whether the output is a text that none of the assistant's messages has, as when an app rewrites its draft."""
    said = (as_text(step.text) for step in steps if type(step) is MessageEvent and step.role == "assistant")
    return type(answer.part) is str and not any(answer.part.strip() in text for text in said)


def shown_chat(messages: list[Row]) -> ShownList:
    """Messages that a rubric writes as it does `events`."""
    steps = steps_of(None, events_of(messages), None)
    return ShownList(messages, _text_of(list(map(step_row, steps))))


def _text_of(rows: list[Row]) -> str:
    return "\n".join(_block(*_heading_and_text(row)) for row in rows)


def _request(given: Any) -> list[Event]:
    if chat := chat_events(given.get("messages") if type(given) is dict else given):
        return steps_of(None, chat, None)
    return [] if given is None else [MessageEvent(role="user", text=given)]


def _reply(answer: Answer) -> Any:
    """A model's output has its tool calls too, which are steps already."""
    part = answer.part
    return part["text"] if type(part) is dict and part.keys() == {"text", "tool_calls"} else part


def _heading_and_text(row: Row) -> tuple[str, Any]:
    match row["type"]:
        case "tool_call":
            return f"assistant calls {_name(row['name'])}", row["input"]
        case "tool_result":
            return f"result of {_name(row['name'] or 'tool')}", row["output"]
        case "span":
            return f"documents from {_name(row['name'] or row['kind'])}", _numbered(row["documents"])
    return _name(row["role"]), row["text"]


def _name(name: Any) -> str:
    return text if _PLAIN_NAME.fullmatch(text := as_text(name)) else ascii(text)


def _block(heading: str, body: Any) -> str:
    """Only a heading starts at the margin, so no text can pass for another turn."""
    lines = [] if body is None else as_text(body).splitlines()
    return "\n".join([f"[{heading}]", *(f"> {line}" for line in lines)])


def _numbered(texts: list[Any]) -> str:
    return "\n".join(_block(f"document {place}", text) for place, text in enumerate(texts, 1)) or "(no documents)"


def _retrieved(answer: Answer) -> ShownList:
    """The texts that the spans found, or else the output's. Raises InputError where neither has any."""
    documents = documents_in_spans(answer.events)
    if documents is None or (documents and not any(map(document_text, documents))):
        in_vain = documents is None and searched_in_vain(answer.events)
        documents = documents_in_output(answer.output)
        if documents is None and not in_vain:
            raise _NoPrompt(_UNRECORDED)
    texts = list(
        map(text_or_document, documents if type(documents) is list else [] if documents is None else [documents])
    )
    return ShownList(texts, _numbered(texts))


def _seen_context(answer: Answer) -> Any:
    """What the system retrieved, or else was given in its input, or None."""
    output, given = answer.output, answer.case["input"]
    if type(output) is dict and output.get("context") is not None and documents_in_spans(answer.events) is None:
        return output["context"]
    try:
        return _retrieved(answer)
    except InputError:
        return given.get("context") if type(given) is dict else None


def _context(answer: Answer, of_case: Any) -> Any:
    if (seen := _seen_context(answer)) is not None:
        return seen
    # Where an app's steps are on record and none is a search, the case's context is not what it answered from.
    if of_case is None or read_events(answer.events or (), SpanEvent):
        raise _NoPrompt(_UNRECORDED)
    return of_case
