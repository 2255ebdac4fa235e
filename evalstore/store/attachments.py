"""Files in a case's input. `{"$file": PATH}` names one, and is stored with the hash of its content beside it."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from evalstore_objects import ObjectStore

MARK = "$file"


class Attachment(NamedTuple):
    """What a Python system gets in place of a `{"$file": PATH}`."""

    path: str
    media_type: str
    data: bytes

    @property
    def base64(self) -> str:
        import base64

        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def replace_attachments(value: Any, replacement: Callable[[dict[str, Any]], Any]) -> Any:
    """A deep copy of a JSON value, with what `replacement` gives in place of each attachment's mark."""
    if type(value) is list:
        return [replace_attachments(item, replacement) for item in value]
    if type(value) is not dict:
        return value
    if MARK in value:
        return replacement(value)
    return {key: replace_attachments(item, replacement) for key, item in value.items()}


def media_type_of(path: str) -> str:
    return _media_types().get("." + path.rpartition(".")[2].lower(), "application/octet-stream")


@cache
def _media_types() -> dict[str, str]:
    import mimetypes

    # The built-in table alone, so that a request does not depend on the machine.
    return mimetypes.MimeTypes().types_map[True] | {".webp": "image/webp", ".md": "text/markdown"}


def read_attachment(objects: ObjectStore, mark: dict[str, Any]) -> Attachment:
    return Attachment(mark[MARK], media_type_of(mark[MARK]), objects.get(mark["hash"], "file"))
