"""Chats logged as a row for each message, or as one text. Sent as they are, they would give the answer away."""

import re
from datetime import UTC, datetime
from typing import Any

from evalstore.cases.column_names import label_rank, words
from evalstore.cases.guessing import guess_layout
from evalstore.cases.reshaping import ROLE_OF_SPEAKER, SAID, SPEAKER
from evalstore.formats.source import fold
from evalstore.text import as_text
from evalstore.values import Row

CONVERSATION = re.compile(r"(conversation|conv|session|thread|chat|dialog(ue)?|ticket|trace)(_?(id|uuid|no|number))?")
_ORDER = re.compile(r"(turn|message|msg)_(id|idx|index|no|number)|turn|seq(uence)?|order|position|step")
_TIME = re.compile(r"time_?stamp|ts|(date_?)?time|date|(created|sent)(_(at|on|time))?")
_HEADINGS = ROLE_OF_SPEAKER | {
    **dict.fromkeys(("instruction", "input", "question", "q", "prompt", "inst"), "user"),
    **dict.fromkeys(("response", "output", "answer", "a", "/inst"), "assistant"),
}
_NAMES = "|".join(_HEADINGS)
# A heading or a name with a colon, or else the tokens of ChatML, Llama 3, Gemma, Zephyr or Mistral.
_TURN = re.compile(
    rf"### ?({_NAMES})(?::| *$)|^(?:\*\*)?({_NAMES}):(?:\*\*)?|(?-i:(?<= )(ASSISTANT|USER):)"
    rf"|(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)({_NAMES})\b|<\|?({_NAMES})(?:\|>|>:)|\[(/?INST)\]",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_TOKENS = re.compile(r"</?s>|<bos>|<eos>|<end_of_turn>|<\|\w+\|>")


def logged_chats(rows: list[Row]) -> list[Row] | None:
    """The rows with a list of messages for each chat, or None if they hold no such chats."""
    return from_message_rows(rows) or _from_transcripts(rows)


def from_message_rows(rows: list[Row], *, keep_columns: bool = False) -> list[Row] | None:
    """With `keep_columns`, a message has what its row has beyond the rest of its chat, such as its tokens."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    speaker = next((name for name in columns if _names_speakers(name, rows)), None)
    said = next((name for key in (*SAID, "body", "utterance") for name in columns if words(name).endswith(key)), None)
    if not speaker or not said or said == speaker:
        return None
    others = [name for name in columns if name not in (speaker, said)]
    chats = _conversations(rows, speaker, others)
    shared = [name for name in others if all(row.get(name) == chat[0].get(name) for chat in chats for row in chat)]
    # Where each message has a label of its own, the messages are the cases.
    if any(
        label_rank(name) is not None and name not in shared and all(name in row and row[name] != "" for row in rows)
        for name in others
    ):
        return None
    own = [name for name in others if keep_columns and name not in shared]

    def message(row: Row) -> Row:
        return {name: row.get(name) for name in own} | {"role": _role(row, speaker), "content": row.get(said) or ""}

    return [{name: chat[0].get(name) for name in shared} | {"messages": list(map(message, chat))} for chat in chats]


def _role(row: Row, speaker: str) -> str:
    name = as_text(row.get(speaker)).strip().lower()
    return ROLE_OF_SPEAKER.get(name, name)


def _names_speakers(name: str, rows: list[Row]) -> bool:
    is_named = not {*SPEAKER, "who"}.isdisjoint(words(name).split("_"))
    return is_named and {"user", "assistant"} <= {_role(row, name) for row in rows}


def _conversations(rows: list[Row], speaker: str, columns: list[str]) -> list[list[Row]]:
    """Where no column says which messages belong together, each reply ends a conversation."""
    order = next((name for name in columns if _ORDER.fullmatch(words(name))), None)
    keys = [name for name in columns if CONVERSATION.fullmatch(words(name))] or [
        name for name in columns if words(name) == "id" and len({as_text(row.get(name)) for row in rows}) < len(rows)
    ]
    time = next((name for name in columns if _TIME.fullmatch(words(name))), None)
    if time and not keys:
        rows = _oldest_first(rows, time, only_reversed=True)
    chats: dict[str | int, list[Row]] = {}
    count, last = 0, ""
    for row in rows:
        if last == "assistant" and _role(row, speaker) in ("user", "system"):
            count += 1
        last = _role(row, speaker)
        chats.setdefault(as_text(row.get(keys[0])) if keys else count, []).append(row)
    if order and all(re.fullmatch(r"\d{1,18}", as_text(row.get(order))) for row in rows):
        return [sorted(chat, key=lambda row: int(row[order])) for chat in chats.values()]
    return [_oldest_first(chat, time) if time else chat for chat in chats.values()]


def _oldest_first(rows: list[Row], time: str, *, only_reversed: bool = False) -> list[Row]:
    """A log is often exported with its newest message first, which would put each reply after the wrong question."""
    try:
        times = [_seconds(as_text(row.get(time)).strip()) for row in rows]
    except (ValueError, OverflowError):
        return rows
    places = list(range(len(rows)))
    # Messages of one second keep the order that the file's direction gives them.
    if times[0] > times[-1] and times == sorted(times, reverse=True):
        places.reverse()
    return [rows[at] for at in (places if only_reversed else sorted(places, key=times.__getitem__))]


def _seconds(text: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _from_transcripts(rows: list[Row]) -> list[Row] | None:
    layout = guess_layout(rows)
    if not layout.texts:
        return None
    *beside, path = layout.texts
    columns = layout.columns
    chats = list(map(_messages, columns[path]))
    if not _mostly(list(map(_reply, chats))):
        return None
    if layout.label:
        labels = columns[layout.label]
        # In a file of preferences, the label is the same chat with a better reply.
        if _mostly(preferred := list(map(_messages, labels))):
            chats, path = preferred, layout.label
        # A dialogue that is to be classified or summed up is an input, with all of its turns.
        elif not _mostly([as_text(label).strip() in _reply(chat) for label, chat in zip(labels, chats, strict=True)]):
            return None
    replaced = {fold(each.partition(".")[0]) for each in (path, *layout.texts)}
    rewritten = []
    for at, row in enumerate(rows):
        context = [{"role": "system", "content": as_text(columns[each][at])} for each in beside if columns[each][at]]
        chat = chats[at] or [{"role": "user", "content": columns[layout.texts[-1]][at] or ""}]
        kept = {name: value for name, value in row.items() if fold(name) not in replaced}
        rewritten.append(kept | {"messages": context + chat})
    return rewritten


def _reply(chat: list[Row]) -> str:
    return str(chat[-1]["content"]) if len(chat) > 1 and chat[-1]["role"] == "assistant" else ""


def _mostly(values: list[Any]) -> bool:
    return 2 * sum(map(bool, values)) >= len(values) > 0


def _messages(text: Any) -> list[Row]:
    """Empty unless the text has a turn of the user's, and one of the assistant's."""
    turns = list(_TURN.finditer(text)) if type(text) is str else []
    roles = [_HEADINGS.get(turn[turn.lastindex or 0].lower(), "user") for turn in turns]
    # Before "B:", "A:" is a choice or one of two speakers.
    if not {"user", "assistant"} <= set(roles) or re.search(r"(?ms)^A:.*^B:", text):
        return []
    starts, ends = [0, *(turn.end() for turn in turns)], [*(turn.start() for turn in turns), len(text)]
    messages: list[Row] = []
    for role, start, end in zip(["system", *roles], starts, ends, strict=True):
        if not (content := _OTHER_TOKENS.sub("", text[start:end]).strip()):
            continue
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{content}"
        else:
            messages.append({"role": role, "content": content})
    return messages
