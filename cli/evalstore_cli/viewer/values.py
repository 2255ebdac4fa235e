"""How a JSON value is laid out on a page."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstore.store.attachments import MARK, media_type_of
from evalstore.store.trees import TREE
from evalstore_cli.viewer.addresses import url
from evalstore_objects import canonical

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
MAX_CHARACTERS = 200_000
_INLINE_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
_DEEPEST = 6


class Part(NamedTuple):
    """`kind` is text, code, patch, image or file."""

    label: str
    kind: str
    text: str
    source: str = ""


def parts_of(value: Any, label: str = "", depth: int = 0) -> Iterator[Part]:
    """Texts and images each get a part, with their path for a label. What holds neither stays JSON."""
    if isinstance(value, str):
        yield Part(label, "image", "an image", value) if _INLINE_IMAGE.fullmatch(value) else Part(label, "text", value)
    elif isinstance(value, dict) and all(isinstance(value.get(key), str) for key in (MARK, "hash")):
        kind = "image" if media_type_of(value[MARK]) in IMAGE_TYPES else "file"
        yield Part(label, kind, value[MARK], url("/file", id=value["hash"], q=value[MARK]))
    elif isinstance(value, dict) and isinstance(value.get(TREE), str):
        yield Part(label, "code", value[TREE])
    elif isinstance(value, dict) and value.keys() == {"message", "base", "changes", "diff"}:
        yield from (
            Part("last words", "text", text_of(value["message"])),
            Part("patch", "patch", text_of(value["diff"])),
        )
    elif _is_message(value):
        yield from parts_of(value["content"], value["role"], depth + 1)
    elif isinstance(value, dict) and depth < _DEEPEST and _has_prose(value):
        # A block of a message says what it is by its other key.
        is_block = len(value) == 2 and isinstance(value.get("type"), str) and value["type"] in value
        for key, inner in [("", value[value["type"]])] if is_block else value.items():
            yield from parts_of(inner, ".".join(filter(None, (label, key))), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST and _has_prose(value):
        for inner in value:
            yield from parts_of(inner, label, depth + 1)
    else:
        yield Part(label, "code", text_of(value))


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else canonical.pretty(value).decode().rstrip()


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"role", "content"} and isinstance(value["role"], str)


def _has_prose(value: Any) -> bool:
    if isinstance(value, dict):
        return MARK in value or TREE in value or _is_message(value) or any(map(_has_prose, value.values()))
    if isinstance(value, list):
        return any(map(_has_prose, value))
    return isinstance(value, str) and (len(value) > 80 or "\n" in value)


def has_images(value: Any) -> bool:
    return any(part.kind == "image" for part in parts_of(value))


def patch_lines(text: str) -> list[tuple[str, str]]:
    kinds = {"+++ ": "file", "--- ": "file", "@@": "hunk", "+": "added", "-": "removed", "": "same"}
    lines = text[:MAX_CHARACTERS].split("\n")
    found = [(next(kind for start, kind in kinds.items() if line.startswith(start)), line) for line in lines]
    if len(text) > MAX_CHARACTERS:
        found.append(("hunk", "… and more, which `evalstore show` prints"))
    return found
