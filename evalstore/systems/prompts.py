"""From a system's prompt files and a case's input to the messages of a chat."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from evalstore.store.attachments import Attachment, read_attachment, replace_attachments
from evalstore.systems.calls import Question
from evalstore.systems.system import System
from evalstore.systems.users import BRIEFING
from evalstore.text import as_text, quoted
from evalstore.values import to_json
from evalstore_objects import InputError, ObjectStore, canonical

if TYPE_CHECKING:
    from evalstore.systems.templates import Template

# Its `content` is text, or a list of texts, attachments and parts in the provider's own form.
Message: TypeAlias = dict[str, Any]

# Holds an attachment's place in rendered text. It is random, so no case's text can pass for it.
_TOKEN = f"attachment{os.urandom(8).hex()}n"
_TOKENS = re.compile(rf"{_TOKEN}(\d+)x")
_MESSAGES_HINT = 'each message has a role and a content, or is { from = "input.history" }'


class Prompt:
    """Makes each case's messages from a system's prompt files, whose content is in `files`."""

    def __init__(self, system: System, files: Mapping[str, bytes], objects: ObjectStore) -> None:
        self._objects = objects
        # The other fields of a file of messages, such as tools.
        self.fields: dict[str, Any] = {}
        # A message and the template of its content; with no message, the template gives a list of them.
        self._parts: list[tuple[Message | None, Template | None]] = []
        self._input_is_last = system.prompt is None
        if system.system_prompt:
            text = _text(files, system.system_prompt)
            self._add({"role": "system", "content": text}, _name_of(system.system_prompt, text))
        if system.prompt:
            text = _text(files, system.prompt)
            self._add_file(name := _name_of(system.prompt, text), text)
            if not system.user and not any(template and template.variables for _, template in self._parts):
                raise InputError(
                    f"{name} does not use the input, so every case would get the same request",
                    "write {{ input }} where it belongs, or give it as system_prompt",
                )

    def _add_file(self, path: str, text: str) -> None:
        ending = path.lower().rpartition(".")[2]
        if ending not in ("json", "toml", "yaml", "yml"):
            self._add({"role": "user", "content": text}, path)
            return
        document = _parse(text, ending, path)
        if isinstance(document, dict):
            self.fields, document = document, document.pop("messages", None)
        if not isinstance(document, list):
            raise InputError(f"{path} has no list of messages", _MESSAGES_HINT)
        for number, message in enumerate(document, 1):
            self._add(message, f"{path}, message {number}")

    def _add(self, message: Any, place: str) -> None:
        from evalstore.systems.templates import Template  # Brings Jinja, which is slow to import.

        if isinstance(message, dict) and message.keys() == {"from"}:
            self._parts.append((None, Template(f"{{{{ {message['from']} }}}}", place, typed=True)))
        elif not _is_chat([message]):
            raise InputError(f"{place}: {quoted(message)} is not a message", _MESSAGES_HINT)
        elif isinstance(content := message.get("content"), str):
            self._parts.append((message, Template(content, place)))
        elif "{{" in as_text(content):
            raise InputError(
                f"{place}: {{{{ … }}}} is not filled in where the content is a list or a table",
                "write that content as one text",
            )
        else:
            self._parts.append((message, None))

    def messages(self, question: Question) -> list[Message]:
        """Within a conversation, the prompt's own messages come before the chat so far."""
        given = question.turn.input if question.turn else question.input
        marks: list[dict[str, Any]] = []
        if type(given) is not str:
            given = replace_attachments(given, lambda mark: _token(marks, mark))
        messages = self._rendered(question, given) if self._parts else []
        if question.turn:
            messages = self._before_chat(messages, question)
        elif self._input_is_last:
            messages += _as_messages(given, has_attachments=bool(marks))
        if not marks:
            return messages
        files = [read_attachment(self._objects, mark) for mark in marks]
        return [message | {"content": _with_attachments(message.get("content"), files)} for message in messages]

    def _before_chat(self, own: list[Message], question: Question) -> list[Message]:
        if not question.turn or not question.turn.is_simulated:
            return [*own, *question.input]
        briefing, *rest = question.input
        if not self._input_is_last:
            # A simulator's own prompt stands for the input in its briefing, and for the greeting after that.
            briefing, rest = briefing | {"content": BRIEFING}, rest[1:]
        if own and own[0]["role"] == "system" and isinstance(own[0].get("content"), str):
            # Many models take only one system message.
            briefing = own[0] | {"content": f"{briefing['content']}\n\n{own[0]['content']}"}
            own = own[1:]
        return [briefing, *own, *rest]

    def _rendered(self, question: Question, given: Any) -> list[Message]:
        from evalstore.systems.templates import variables_for

        # As a whole, the input would tell the system under test what its user wants.
        variables = given if question.turn and not question.turn.is_simulated else variables_for(given)
        messages = []
        for message, template in self._parts:
            if template and type(given) is dict and "input" in given:
                template.check_unambiguous(given)
            value = template.render(question, variables) if template else None
            if message is not None:
                messages.append(message | {"content": value} if template else message)
            elif _is_chat(value) or value == []:
                messages += value or ()
            else:
                raise InputError(
                    f"the case {quoted(question.case)} has {quoted(value)} where messages belong",
                    "give it a list of messages, each with a role and a content",
                )
        return messages


def _name_of(given: str, text: str) -> str:
    """Its path, unless the text itself was given."""
    return f"the prompt {quoted(text)}" if given == text else given


def _token(marks: list[dict[str, Any]], mark: dict[str, Any]) -> str:
    marks.append(mark)
    return f"{_TOKEN}{len(marks) - 1}x"


def _text(files: Mapping[str, bytes], path: str) -> str:
    try:
        return files[path].decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "save it as UTF-8") from None


def _parse(text: str, ending: str, path: str) -> Any:
    import yaml

    try:
        if ending == "json":
            return canonical.decode(text.encode())
        return to_json(tomllib.loads(text) if ending == "toml" else yaml.safe_load(text), keep_order=True)
    except (ValueError, TypeError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid {ending.upper()}: {error}", "put each template in quotes") from None


def _is_chat(value: Any) -> bool:
    return (
        type(value) is list
        and bool(value)
        and all(type(item) is dict and "role" in item and item.keys() & {"content", "tool_calls"} for item in value)
    )


def _as_messages(given: Any, *, has_attachments: bool) -> list[Message]:
    """An input that is a chat is sent as one. Any other is the user's message."""
    if type(given) is str:
        return [{"role": "user", "content": given}]
    chat = given["messages"] if type(given) is dict and given.keys() == {"messages"} else given
    if _is_chat(chat):
        return list(chat)
    if has_attachments:
        lines = given if type(given) is list else [f"{key}: {as_text(value)}" for key, value in given.items()]
        given = "\n".join(map(as_text, lines))
    return [{"role": "user", "content": as_text(given)}]


def _with_attachments(content: Any, files: list[Attachment]) -> Any:
    """A message's content, split at each token into texts and the files that the tokens stand for."""
    if _TOKEN not in as_text(content):
        return content
    parts: list[Any] = []
    for item in content if type(content) is list else [content]:
        pieces = _TOKENS.split(item if type(item) is str else as_text(item))
        if type(item) is not str and len(pieces) == 1:
            parts.append(item)
        else:
            parts += (files[int(piece)] if at % 2 else piece for at, piece in enumerate(pieces) if piece.strip())
    return parts


def content_parts(content: list[Any], part_for: Callable[[Attachment], Any]) -> list[Any]:
    """A message's content in a wire format: texts and text files as text parts, and other files by `part_for`."""
    parts = []
    for item in content:
        if type(item) is str:
            parts.append({"type": "text", "text": item})
        elif not isinstance(item, Attachment):
            parts.append(item)
        elif _is_text(item):
            parts.append({"type": "text", "text": item.data.decode("utf-8-sig", "replace")})
        else:
            parts.append(part_for(item))
    return parts


def _is_text(file: Attachment) -> bool:
    return file.media_type.startswith("text/") or file.media_type.endswith(("/json", "/xml"))
