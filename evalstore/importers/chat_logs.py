"""A plain log of chats: a row for each conversation, for each message, or for each request with its response."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.cases import column_names as names
from evalstore.cases.column_names import is_named, label_rank, words
from evalstore.cases.logged_chats import CONVERSATION, from_message_rows
from evalstore.formats.paths import parts_at, structured
from evalstore.formats.source import Batch, Source, fold
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.importers.output_files import parse_error, parse_number
from evalstore.importers.production import as_messages, production_run, reply_in, request_in, turns_in
from evalstore.runs.record import CHAT_LOG
from evalstore.systems.calls import TrialResult, reply_output
from evalstore.systems.faults.logged import fault_in
from evalstore.systems.transcripts.chat_forms import usual_item
from evalstore.systems.transcripts.chats import chat_events
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import as_text
from evalstore.values import Row

_USAGES = ("", "usage.", "metadata.", "metadata.usage.", "response.", "response.usage.", "request.")
_AMOUNTS = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cached_tokens": ("cached_tokens", "prompt_tokens_details.cached_tokens"),
    "cost": ("cost", "cost_usd", "total_cost"),
}
_SECONDS = {"latency": 1, "latency_s": 1, "duration_s": 1, "latency_ms": 0.001, "duration_ms": 0.001}
_READ = frozenset(("model", "error", *_SECONDS, *(name for each in _AMOUNTS.values() for name in each)))
_RESPONSES = ("response.choices.0.message", "response.message", "response")
_LOOKED_AT = 200
# The fewest rows that a system message serves, on average, for it to be a version of the app's prompt.
_ROWS_OF_A_VERSION = 10
# As in "Latency (ms)" and `inputTokens`. Every row has the same few names.
_spelling = lru_cache(1024)(lambda name: words(re.sub(r"[().]", " ", name)))


class ChatLog(NamedTuple):
    """`column` is the path of each row's messages."""

    rows: list[Row]
    column: str

    @property
    def is_from_production(self) -> bool:
        """Otherwise its replies may be the right ones, as in a file for fine-tuning."""
        rows = self.rows[:_LOOKED_AT]
        chats = _chats(rows, self.column)
        own = {name for row in rows for name in row}
        every = own.union(*(message for chat in chats for message in chat or ()))
        if any(label_rank(name) is not None and fold(name) != "response" for name in own):
            return False
        if self.column != fold(self.column).partition(".")[0] or any(
            is_named(name, names.SIGN_OF_A_LOG) or words(name) in ("usage", "time", "ts") for name in every
        ):
            return True
        has_ids = any(CONVERSATION.fullmatch(words(name)) for name in own if fold(name) != self.column)
        return has_ids and any(len(_asked(chat_events(chat) or [])) > 1 for chat in _chats(self.rows, self.column))

    @property
    def system_prompt(self) -> str | None:
        """The last version of the app's prompt. None where each chat has a system message of its own, or none has."""
        texts = [_system_text(chat) for chat in _chats(self.rows, self.column) if chat]
        versions = [text for text, _ in groupby(filter(None, texts))]
        # Versions follow one another. One that comes back is picked by the request, as a tenant's or a feature's is.
        is_few = len(set(versions)) == len(versions) <= max(1, len(texts) // _ROWS_OF_A_VERSION)
        return versions[-1] if versions and is_few else None

    def as_run(self, path: Path) -> LoggedRun:
        return production_run(CHAT_LOG, path, partial(_trials, self))


def read_chat_log(source: Source) -> ChatLog | None:
    """Only a file that opens as a chat log is read whole."""
    batches = source.batches()
    rows = next(batches, Batch([], [])).rows
    return chat_log_in(rows) and chat_log_in([*rows, *(row for batch in batches for row in batch.rows)])


def chat_log_in(rows: list[Row]) -> ChatLog | None:
    """None unless most of the rows have the user's messages and the assistant's reply."""
    rows = from_message_rows(rows, keep_columns=True) or rows
    first = rows[:_LOOKED_AT]
    for column in (*dict.fromkeys(fold(name) for row in first for name in row), "request.messages"):
        chats = [_events(row, chat) for row, chat in zip(first, _chats(first, column), strict=True)]
        is_answered = [bool(_asked(chat) and reply_in(chat)) for chat in chats]
        has_question = any(
            names.rank(name, names.QUESTION) is not None and fold(name) != column for row in first for name in row
        )
        if 2 * sum(is_answered) >= len(first) > 0 and not (has_question and is_named(column, names.HISTORY)):
            return ChatLog(rows, column)
    return None


def _chats(rows: list[Row], column: str) -> list[list[Row] | None]:
    chats = map(structured, parts_at(rows, column))
    return [chat if type(chat) is list and all(type(each) is dict for each in chat) else None for chat in chats]


def _system_messages(chat: list[Row] | None) -> list[Row]:
    return [each for each in chat or () if each.get("role") in ("system", "developer")]


def _system_text(chat: list[Row] | None) -> str:
    return "\n\n".join(as_text(event.get("text") or "") for event in chat_events(_system_messages(chat)) or ())


def _events(row: Row, chat: list[Row] | None) -> list[Row]:
    """With the response, where that is logged beside the messages."""
    events = chat_events(chat) or []
    return events_of([*events, *_response(row)]) if events else []


def _response(row: Row) -> list[Row]:
    for path in _RESPONSES:
        [reply] = parts_at([row], path)
        if events := chat_events([{"role": "assistant", "content": reply} if type(reply) is str else reply]):
            return events
    return []


def _asked(events: list[Row]) -> list[Row]:
    """The user's turns, without a last one that got no reply, such as a goodbye."""
    replied = [
        at for at, event in enumerate(events) if event["type"] == "tool_call" or event.get("role") == "assistant"
    ]
    return [turn for turn in turns_in(events[: replied[-1] + 1] if replied else events) if turn["role"] == "user"]


def _trials(log: ChatLog, notes: list[str]) -> Iterator[LoggedTrial]:
    chats = _chats(log.rows, log.column)
    has_scripts = any(
        not _response(row) and len(_asked(chat_events(chat) or [])) > 1
        for row, chat in zip(log.rows, chats, strict=True)
    )
    has_own_prompts = any(map(_system_text, chats)) and log.system_prompt is None
    are_bare_questions = all(len(chat) == 1 for chat in chats if chat)
    id_column, left_out = _id_column(log), 0
    for place, (row, chat) in enumerate(zip(log.rows, chats, strict=True)):
        events, response = chat_events(chat) or [], _response(row)
        if not (script := _asked(events)):
            left_out += 1
            continue
        texts = [turn["content"] for turn in script]
        if response or log.column.startswith("request."):
            # One request, whose earlier turns are what the app was given.
            request = request_in(events)
            turns = as_messages(request)
            # Among the turns, the logged system message would be sent beside the prompt that is being tested.
            apart = {"system": _system_text(chat), "messages": turns}
            usual = apart if has_own_prompts else request if are_bare_questions else turns
            others = (turns, request, apart, [*_system_messages(chat), *turns])
            forms = [usual, *(form for form in others if form != usual)]
            events = response
        else:
            # A whole conversation. Its replies are the app's, so a new run is given only what the user said.
            forms = [{"turns": texts}, script, (chat or [])[:-1]]
            if len(texts) == 1:
                forms.insert(1 if has_scripts else 0, texts[0])
        own = row.get(id_column) if id_column else None
        [expected] = parts_at([row], "expected")
        fields = {name: value for name, value in row.items() if name != id_column and _is_field(name, value, log)}
        result = _result(row, chat or [], events)
        yield LoggedTrial(own, forms[0], expected, fields, result, position=place, other_inputs=forms[1:])
    if has_own_prompts and (log.column.startswith("request.") or any(map(_response, log.rows))):
        notes.append("the system message varies, so each input has its own as `system`, beside its `messages`")
    if left_out:
        notes.append(f"left out: {left_out:,} of {len(log.rows):,} rows, with no user's message or an unknown role")


def _id_column(log: ChatLog) -> str | None:
    for name in sorted(log.rows[0], key=lambda name: fold(name) != "id"):
        values = [row.get(name) for row in log.rows]
        is_id = words(name) in ("id", "request_id") or CONVERSATION.fullmatch(words(name))
        is_plain = all(type(value) in (str, int) and value != "" for value in values)
        if is_id and is_plain and len(set(map(str, values))) == len(values) and fold(name) != log.column:
            return name
    return None


def _is_field(name: str, value: Any, log: ChatLog) -> bool:
    """What a slice could be made of. Longer texts and objects may hold the answer."""
    is_short = type(value) in (int, float, bool) or (type(value) is str and len(value) <= 100)
    is_answer = label_rank(name) is not None or is_named(name, names.LOGGED)
    return is_short and not is_answer and _spelling(name) not in _READ and fold(name) not in (log.column, "id", "input")


def _result(row: Row, chat: list[Row], events: list[Row]) -> TrialResult:
    result = TrialResult(events=events or None)
    error = _first(row, ("error",)) or _first(chat[-1], ("error",))
    if error and parse_error(error):
        result.error = as_text(error)
        result.fault = fault_in(as_text(_first(row, ("error.message",)) or error))
    elif reply := reply_in(events):
        result.output, result.tool_calls = reply_output(*reply), reply[1] or None
    else:
        result.error, result.fault = "the log has no reply", "network"
    # A figure is that of the row, or else the sum of its messages'.
    for field, spellings in _AMOUNTS.items():
        amount = _total(row, chat, dict.fromkeys(spellings, 1))
        setattr(result, field, amount if amount is None or field == "cost" else int(amount))
    result.latency = _total(row, chat, _SECONDS)
    model = next((found for each in (row, *reversed(chat)) if (found := _first(each, ("model",)))), None)
    # No model answered a request that failed, and its name there may be an alias of the one that answered the rest.
    result.model = model if type(model) is str and not result.error else None
    return result


def _total(row: Row, chat: list[Row], units: Mapping[str, float]) -> float | None:
    """A sum that lacks a reply's figure would be too low."""
    replies = sum((usual_item(each) or {}).get("role") == "assistant" for each in chat)
    for parts, fewest in (([row], 1), (chat, max(1, replies))):
        for name, unit in units.items():
            amounts = [_amount(found, name) for each in parts if (found := _first(each, (name,))) is not None]
            if len(amounts) >= fewest and all(0 <= amount < 1e12 for amount in amounts):
                return round(math.fsum(amounts) * unit, 12)
    return None


def _amount(value: Any, name: str) -> float:
    """NaN for what is none. "1.400" tokens may be 1400."""
    if name.endswith("tokens") and not re.fullmatch(r"\d+(\.0)?", as_text(value).strip()):
        return math.nan
    try:
        return parse_number(value)
    except ValueError:
        return math.nan


def _first(row: Row, paths: tuple[str, ...]) -> Any:
    row = {_spelling(name): value for name, value in row.items()}
    places = (f"{place}{path}" for path in paths for place in _USAGES)
    found = (parts_at([row], each)[0] for each in places if each.partition(".")[0] in row)
    return next((value for value in found if value not in (None, "")), None)
