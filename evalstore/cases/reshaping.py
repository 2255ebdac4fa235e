"""Chats and lists in forms that no path can take apart, rewritten in the usual form."""

from typing import Any

from evalstore.cases.column_names import CHOICES, HISTORY, is_named
from evalstore.formats.paths import list_in_cell, structured
from evalstore.values import Row

SPEAKER = ("role", "from", "speaker", "author", "sender", "type")
SAID = ("content", "value", "text", "parts", "message", "tool_calls")
ROLE_OF_SPEAKER = {
    **dict.fromkeys(("user", "human", "customer", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "ai", "model", "bot", "agent", "chatgpt"), "assistant"),
    **{role: role for role in ("system", "developer", "tool")},
}


def chat_in(value: Any) -> list[Row] | None:
    """The messages with a `role` and a `content`, if the value is a chat in any usual form."""
    value = list_in_cell(value)
    if not isinstance(value, list) or not value or not all(isinstance(turn, dict) for turn in value):
        return None
    messages = []
    for turn in value:
        speaker, said = (next((key for key in keys if key in turn), None) for keys in (SPEAKER, SAID))
        role = ROLE_OF_SPEAKER.get(str(turn.get(speaker)).lower(), turn.get("role"))
        if not role or not said:
            return None
        is_usual = speaker == "role" and said in ("content", "tool_calls")
        messages.append(turn | {"role": role} if is_usual else {"role": role, "content": _text_of(turn[said])})
    return messages


def _text_of(content: Any) -> Any:
    """Parts that are all text, as one text."""
    parts = content if isinstance(content, list) else [content]
    texts: list[Any] = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else content


def reshaped(rows: list[Row]) -> list[Row] | None:
    """The rows with usual chats and lists, or None if they have no others. A chat's last reply becomes a field."""
    result = [dict(row) for row in rows]
    is_changed = False
    for name in dict.fromkeys(name for row in rows for name in row):
        having = [row for row in result if row.get(name) not in (None, "")]
        if is_named(name, CHOICES):
            for row in having:
                if (choices := list_in_cell(row[name])) != structured(row[name]):
                    row[name], is_changed = choices, True
        elif having and not is_named(name, HISTORY) and all(chat_in(row[name]) for row in having):
            chats = [chat_in(row[name]) or [] for row in having]
            is_usual = all(chat == structured(row[name]) for chat, row in zip(chats, having, strict=True))
            if not is_usual or {_ending(chat) for chat in chats} not in ({"question"}, {"reply"}):
                is_changed = True
                for chat, row in zip(chats, having, strict=True):
                    row[name], reply = _without_reply(chat)
                    row.setdefault("last_reply", reply)
    return result if is_changed else None


def _ending(chat: list[Row]) -> str:
    asked, reply = _without_reply(chat)
    if len(asked) == len(chat):
        return "question"
    return "reply" if len(asked) == len(chat) - 1 and reply == chat[-1].get("content") else "other"


def _without_reply(chat: list[Row]) -> tuple[list[Row], Any]:
    """The chat up to the assistant's last turn, and what it said or called in that."""
    end = len(chat)
    while end and chat[end - 1]["role"] == "assistant":
        end -= 1
    if end == len(chat):
        return chat, None
    calls = chat[-1].get("tool_calls")
    return chat[:end], {"tool_calls": calls} if calls else _text_of(chat[-1].get("content"))
