"""The images and other files in a logged user's messages, which become the attachments of its case."""

import base64
import mimetypes
import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalstore.formats.spool import Spool
from evalstore.store.attachments import MARK
from evalstore.values import Row
from evalstore_objects import hash_of

_FOLDER = "attachments"
_KINDS = ("image", "image_url", "input_image", "file", "input_file", "document", "audio", "input_audio")
_DATA_URL = re.compile(r"data:([\w.+/-]+)[^,]{0,200};base64,")


class LoggedFiles(Mapping[str, bytes]):
    """Each file's content by its path in a project. They wait on disk."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._places: dict[str, int] = {}

    def __getitem__(self, path: str) -> bytes:
        content: bytes = self._spool[self._places[path]]
        return content

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def take_from(self, chat: list[Row]) -> tuple[list[Row], dict[str, Row]]:
        """The chat with a name in brackets for each file, and the part of a message that each name stands for."""
        parts: dict[str, Row] = {}

        def named(block: Any) -> Any:
            if not _is_file(block):
                return block
            name, part = self._part(block, len(parts) + 1)
            parts[f"[{name}]"] = part
            return {"type": "text", "text": f"[{name}]"}

        return [
            each | {"content": list(map(named, each["content"]))} if _has_file(each) else each for each in chat
        ], parts

    def _part(self, block: Row, number: int) -> tuple[str, Row]:
        """A file that the log only links to stays a link."""
        if (found := _content_of(block)) is None:
            url = _fields(block).get("url") or block.get("image_url")
            if "image" in block["type"] and type(url) is str:
                return url, {"type": "image_url", "image_url": {"url": url}}
            return f"file {number}", block
        media_type, content = found
        digest = hash_of("file", content)
        # Not every Python knows this one.
        ending = ".webp" if media_type == "image/webp" else mimetypes.guess_extension(media_type) or ""
        path = f"{_FOLDER}/{digest[:16]}{ending}"
        if path not in self._places:
            self._places[path] = self._spool.append(content)
        return path, {MARK: path, "hash": digest}


def has_files(chat: list[Row]) -> bool:
    return any(map(_has_file, chat))


def with_files(messages: list[Row], parts: Mapping[str, Row]) -> list[Row]:
    """Puts back what `take_from` named."""
    names = re.compile(f"({'|'.join(map(re.escape, parts))})")
    restored = []
    for message in messages:
        pieces = names.split(message["content"]) if parts and message["role"] == "user" else []
        content = [parts[each] if at % 2 else each.strip() for at, each in enumerate(pieces) if each.strip()]
        restored.append(message | {"content": content} if len(pieces) > 1 else message)
    return restored


def _has_file(message: Row) -> bool:
    content = message.get("content")
    return type(content) is list and message.get("role") == "user" and any(map(_is_file, content))


def _is_file(block: Any) -> bool:
    return type(block) is dict and block.get("type") in _KINDS


def _fields(block: Row) -> Row:
    """OpenAI puts them under the block's type, and Anthropic under `source`."""
    inner = block.get(block["type"]) or block.get("source")
    return block | inner if type(inner) is dict else block


def _content_of(block: Row) -> tuple[str, bytes] | None:
    """The media type and the bytes, where the block holds them."""
    fields = _fields(block)
    media_type, data = fields.get("media_type") or fields.get("mime_type"), fields.get("data") or fields.get("base64")
    for key in ("url", "image_url", "file_data"):
        if type(url := fields.get(key)) is str and (start := _DATA_URL.match(url)):
            media_type, data = start[1], url[start.end() :]
    if type(media_type) is not str or type(data) is not str:
        return None
    if fields["type"] == "text":
        return media_type, data.encode(errors="replace")
    try:
        return media_type, base64.b64decode(data, validate=True)
    except ValueError:  # A logger may have cut it short.
        return None
