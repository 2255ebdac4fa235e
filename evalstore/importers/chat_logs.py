"""A plain log of chats: a row for each conversation, for each message, or for each request with its response."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from evalstore.cases import column_names as names
from evalstore.cases.column_names import is_named, label_rank, words
from evalstore.cases.logged_chats import CONVERSATION, from_message_rows
from evalstore.formats.columns import parse_id
from evalstore.formats.paths import parts_at, structured
from evalstore.formats.source import Batch, Source, fold
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.importers.logged_files import LoggedFiles, has_files, with_files
from evalstore.importers.logged_usage import LoggedRow, add_logged_usage, is_usage
from evalstore.importers.output_files import parse_error
from evalstore.importers.production import RandomSample, as_messages, production_run, reply_in, request_in, turns_in
from evalstore.runs.record import CHAT_LOG
from evalstore.systems.calls import TrialResult, reply_output
from evalstore.systems.faults.logged import fault_in
from evalstore.systems.transcripts.chats import chat_events
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import as_text
from evalstore.values import Row

_REQUESTS = ("request.messages", "request.input")
# Where Anthropic's API and the Responses API have the system message.
_INSTRUCTIONS = ("request.system", "request.instructions")
_RESPONSES = ("response.choices.0.message", "response.message", "response.output", "response")
_LOOKED_AT = 200
# The fewest rows that a system message serves, on average, for it to be a version of the app's prompt.
_ROWS_OF_A_VERSION = 10


class ChatLog:
    """`rows` reads them afresh, so that a large log need not fit in memory. `column` is the path of their messages."""

    def __init__(self, rows: Callable[[], Iterable[Row]], column: str) -> None:
        self.rows, self.column = rows, column

    @cached_property
    def survey(self) -> "_LogSurvey":
        return _LogSurvey(self)

    @property
    def is_from_production(self) -> bool:
        """Otherwise its replies may be the right ones, as in a file for fine-tuning."""
        rows = list(islice(self.rows(), _LOOKED_AT))
        own = {name for row in rows for name in row}
        every = own.union(*(message for row in rows for message in _chat(row, self.column)))
        if any(label_rank(name) is not None and fold(name) != "response" for name in own):
            return False
        if self.column != fold(self.column).partition(".")[0] or any(
            is_named(name, names.SIGN_OF_A_LOG) or words(name) in ("usage", "time", "ts") for name in every
        ):
            return True
        has_ids = any(CONVERSATION.fullmatch(words(name)) for name in own if fold(name) != self.column)
        return has_ids and self.survey.has_several_turns

    @property
    def system_prompt(self) -> str | None:
        """The last version of the app's prompt. None where each chat has a system message of its own, or none has."""
        return self.survey.system_prompt

    def as_run(self, path: Path, sample: RandomSample | None = None) -> LoggedRun:
        """With a `sample`, the other rows are not read as trials at all."""
        files = LoggedFiles()
        return production_run(CHAT_LOG, path, partial(_trials, self, sample, files))._replace(attachments=files)


class _LogSurvey:
    """What the rows have in common, which decides the form of every input."""

    def __init__(self, log: ChatLog) -> None:
        self.count = 0
        self.has_several_turns = self.has_responses = False
        self.are_bare_questions = True
        # The places of the rows in which a user asks, and of the conversations among them that have files.
        self.asking: list[int] = []
        self.with_files: set[int] = set()
        self._has_conversations, self._chats = False, 0
        self._versions: list[int] = []
        self._last_version = ""
        self._ids = {name: list[Any]() for name in _id_columns(next(iter(log.rows())), log.column)}
        for row in log.rows():
            self._add(row, _chat(row, log.column))
        # A script is text, so where most rows have files, each is taken for its last request.
        self.has_scripts = self._has_conversations and 2 * len(self.with_files) < len(self.asking)
        self.id_column = next((name for name, values in self._ids.items() if _are_ids(values)), None)

    def _add(self, row: Row, chat: list[Row]) -> None:
        is_request, turns = bool(_response(row)), len(_asked(chat_events(chat) or []))
        self.has_responses |= is_request
        self.has_several_turns |= turns > 1
        self._has_conversations |= turns > 1 and not is_request
        self.are_bare_questions &= len(chat) <= 1
        self._chats += bool(chat)
        if has_files(chat):
            self.with_files.add(self.count)
        if turns or self.count in self.with_files:
            self.asking.append(self.count)
        if (text := _system_text(chat)) and text != self._last_version:
            self._versions.append(hash(text))
            self._last_version = text
        for name, values in self._ids.items():
            values.append(row.get(name))
        self.count += 1

    @cached_property
    def system_prompt(self) -> str | None:
        # Versions follow one another. One that comes back is picked by the request, as a tenant's or a feature's is.
        is_few = len(set(self._versions)) == len(self._versions) <= max(1, self._chats // _ROWS_OF_A_VERSION)
        return self._last_version if self._versions and is_few else None

    @property
    def has_own_prompts(self) -> bool:
        return bool(self._versions) and self.system_prompt is None

    def drawn(self, places: list[int], sample: RandomSample) -> list[int]:
        """By each one's `case_key`, as any run's sample is drawn."""
        ids = self._ids[self.id_column] if self.id_column else None
        keys = {(ids is None, place if ids is None else parse_id(ids[place])): place for place in places}
        return [keys[key] for key in sample.of(keys)]


def read_chat_log(source: Source) -> ChatLog | None:
    def rows() -> Iterator[Row]:
        return (row for batch in source.batches() for row in batch.rows)

    first = next(source.batches(), Batch([], [])).rows
    if (log := chat_log_in(first)) is None:
        return None
    # A conversation's messages may be anywhere in the file, so a row for each message is read whole.
    return chat_log_in(list(rows())) if from_message_rows(first) else ChatLog(rows, log.column)


def chat_log_in(rows: list[Row]) -> ChatLog | None:
    """None unless most of the rows have the user's messages and the assistant's reply."""
    rows = from_message_rows(rows, keep_columns=True) or rows
    first = rows[:_LOOKED_AT]
    for column in (*dict.fromkeys(fold(name) for row in first for name in row), *_REQUESTS):
        is_answered = [_is_answered(row, _chat(row, column)) for row in first]
        has_question = any(
            names.rank(name, names.QUESTION) is not None and fold(name) != column for row in first for name in row
        )
        if 2 * sum(is_answered) >= len(first) > 0 and not (has_question and is_named(column, names.HISTORY)):
            return ChatLog(lambda: rows, column)
    return None


def _chat(row: Row, column: str) -> list[Row]:
    """Empty where the row has no messages there."""
    [chat] = parts_at([row], column)
    if column == "request.input" and type(chat) is str and parts_at([row], "request.model")[0]:
        chat = as_messages(chat)
    chat = structured(chat)
    if type(chat) is not list or not all(type(each) is dict for each in chat):
        return []
    instructions = (parts_at([row], path)[0] for path in _INSTRUCTIONS if column in _REQUESTS)
    return [*({"role": "system", "content": text} for text in instructions if text), *chat]


def _system_messages(chat: list[Row]) -> list[Row]:
    return [each for each in chat if each.get("role") in ("system", "developer")]


def _system_text(chat: list[Row]) -> str:
    return "\n\n".join(as_text(event.get("text") or "") for event in chat_events(_system_messages(chat)) or ())


def _is_answered(row: Row, chat: list[Row]) -> bool:
    """The response may be logged beside the messages."""
    events = chat_events(chat) or []
    events = events_of([*events, *_response(row)]) if events else []
    return bool((_asked(events) or has_files(chat)) and reply_in(events))


def _response(row: Row) -> list[Row]:
    for path in _RESPONSES:
        [reply] = parts_at([row], path)
        if type(reply) is str:
            reply = {"role": "assistant", "content": reply}
        if reply and (events := chat_events(reply if path == "response.output" else [reply])):
            return events
    return []


def _asked(events: list[Row]) -> list[Row]:
    """The user's turns, without a last one that got no reply, such as a goodbye."""
    return [turn for turn in turns_in(_up_to_last_reply(events)) if turn["role"] == "user"]


def _up_to_last_reply(events: list[Row]) -> list[Row]:
    replied = [
        at for at, event in enumerate(events) if event["type"] == "tool_call" or event.get("role") == "assistant"
    ]
    return events[: replied[-1] + 1] if replied else events


def _trials(log: ChatLog, sample: RandomSample | None, files: LoggedFiles, notes: list[str]) -> Iterator[LoggedTrial]:
    survey = log.survey
    unscripted = survey.with_files if survey.has_scripts else set()
    places = [place for place in survey.asking if place not in unscripted]
    wanted = set(survey.drawn(places, sample) if sample else places)
    for place, row in enumerate(log.rows()):
        if place in wanted:
            yield _trial(log, place, row, files)
    if survey.has_own_prompts and (log.column in _REQUESTS or survey.has_responses):
        notes.append("the system message varies, so each input has its own as `system`, beside its `messages`")
    if left_out := survey.count - len(survey.asking):
        notes.append(f"left out: {left_out:,} of {survey.count:,} rows, with no user's message or an unknown role")
    if unscripted:
        notes.append(
            f"left out: {len(unscripted):,} of {survey.count:,} conversations, with images or other files, which a "
            "scripted user cannot send; put those in a log of their own"
        )


def _trial(log: ChatLog, place: int, row: Row, files: LoggedFiles) -> LoggedTrial:
    survey = log.survey
    chat, parts = files.take_from(_chat(row, log.column))
    events, response = chat_events(chat) or [], _response(row)
    is_script = False
    if response or log.column in _REQUESTS:
        forms, events = _request_forms(survey, chat, events, parts), response
    elif survey.with_files and not survey.has_scripts:
        forms = _request_forms(survey, chat, _up_to_last_reply(events), parts)
    else:
        # A whole conversation. Its replies are the app's, so a new run is given only what the user said.
        script, is_script = _asked(events), survey.has_scripts
        texts = [turn["content"] for turn in script]
        forms = [{"turns": texts}, script, chat[:-1]]
        if len(texts) == 1:
            forms.insert(1 if is_script else 0, texts[0])
    own = row.get(survey.id_column) if survey.id_column else None
    [expected] = parts_at([row], "expected")
    fields = {name: value for name, value in row.items() if name != survey.id_column and _is_field(name, value, log)}
    result = _result(row, chat, events)
    if is_script and not result.error:
        # So that it is judged and labelled as a whole, as its replay is.
        result.ending = "script"
    return LoggedTrial(own, forms[0], expected, fields, result, position=place, other_inputs=forms[1:])


def _request_forms(survey: _LogSurvey, chat: list[Row], events: list[Row], parts: dict[str, Row]) -> list[Any]:
    """The forms of one request's input, the usual one first. Its earlier turns are what the app was given."""
    request = request_in(events)
    turns = with_files(as_messages(request), parts)
    if parts:
        request = turns
    # Among the turns, the logged system message would be sent beside the prompt that is being tested.
    apart = {"system": _system_text(chat), "messages": turns}
    is_bare = survey.are_bare_questions and not survey.with_files
    usual = apart if survey.has_own_prompts else request if is_bare else turns
    others = (turns, request, apart, [*_system_messages(chat), *turns])
    return [usual, *(form for form in others if form != usual)]


def _id_columns(row: Row, column: str) -> list[str]:
    found = (name for name in row if words(name) in ("id", "request_id") or CONVERSATION.fullmatch(words(name)))
    return sorted((name for name in found if fold(name) != column), key=lambda name: fold(name) != "id")


def _are_ids(values: list[Any]) -> bool:
    is_plain = all(type(value) in (str, int) and value != "" for value in values)
    return is_plain and len(set(map(str, values))) == len(values)


def _is_field(name: str, value: Any, log: ChatLog) -> bool:
    """What a slice could be made of. Longer texts and objects may hold the answer."""
    is_short = type(value) in (int, float, bool) or (type(value) is str and len(value) <= 100)
    return is_short and _may_be_field(name) and fold(name) != log.column


@lru_cache(1024)
def _may_be_field(name: str) -> bool:
    is_answer = label_rank(name) is not None or is_named(name, names.LOGGED)
    return not is_answer and not is_usage(name) and fold(name) not in ("id", "input")


def _result(row: Row, chat: list[Row], events: list[Row]) -> TrialResult:
    result, logged = TrialResult(events=events or None), LoggedRow(row)
    error = logged.get("error") or LoggedRow(chat[-1]).get("error")
    if error and parse_error(error):
        result.error = as_text(error)
        result.fault = fault_in(as_text(logged.get("error.message") or error))
    elif reply := reply_in(events):
        result.output, result.tool_calls = reply_output(*reply), reply[1] or None
    else:
        result.error, result.fault = "the log has no reply", "network"
    add_logged_usage(result, row, chat)
    return result
