"""Images and files inside a value. One that lies on another host is named, and never fetched."""

import re
from typing import Any

from evalstore.render.values.parts import Part, remark
from evalstore.store.attachments import MARK, media_type_of

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")

_DATA_URL = re.compile(r"data:([\w.+/-]{1,100})(?:;[\w=.-]{1,100}){0,3};base64,([A-Za-z0-9+/=\r\n]+)")
# How each format's first bytes read in base64.
_SIGNATURES = {"iVBORw0KGgo": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif"}
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]{40,}")


def attached(value: dict[str, Any]) -> Part | None:
    name, stored = value.get(MARK), value.get("hash")
    if not (isinstance(name, str) and isinstance(stored, str)):
        return None
    return Part("image" if media_type_of(name) in IMAGE_TYPES else "file", text=name, hash=stored)


def embedded(text: str) -> Part | None:
    """The file that a text is, as a data URL or as an image's bare base64."""
    if found := _DATA_URL.fullmatch(text):
        return encoded(found[1], found[2])
    for start, media_type in _SIGNATURES.items():
        if text.startswith(start) and _BASE64.fullmatch(text):
            return encoded(media_type, text)
    return None


def encoded(media_type: str, base64: str) -> Part:
    base64 = "".join(base64.split())
    size = len(base64.rstrip("=")) * 3 // 4
    kind = media_type.lower()
    text = f"{media_type}, {size:,} bytes"
    return Part("image" if kind in IMAGE_TYPES else "file", text=text, data=f"data:{kind};base64,{base64}")


def linked(address: str) -> list[Part]:
    if found := embedded(address):
        return [found]
    return [remark("A link, which is not fetched:"), Part("code", text=address)]
