"""Names that are safe as a file's name on any system."""

import re
from typing import Self

from evalstore_objects import InputError

MAX_LENGTH = 160
_PART = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]*[A-Za-z0-9_])?"
_NAME = re.compile(rf"{_PART}(?:/{_PART})*")
# Windows keeps these for devices, and git takes a folder with a HEAD for a repository.
_RESERVED = re.compile(r"head|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)


class RefName(str):
    """Letters, digits, `_`, `-`, `.` and `/`."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        if not cls.allows(text):
            raise InputError(
                f"{text!r} cannot be a name",
                f"use up to {MAX_LENGTH} of A-Z, a-z, 0-9 and _, with - . or / between them; "
                "`..`, HEAD and Windows' device names are not allowed",
            )
        return super().__new__(cls, text)

    @staticmethod
    def allows(text: str) -> bool:
        return (
            len(text) <= MAX_LENGTH
            and ".." not in text
            and bool(_NAME.fullmatch(text))
            and not _RESERVED.fullmatch(text)
        )

    @property
    def file_name(self) -> str:
        """In lower case, so that names clash in the same way on every disk."""
        return self.lower().replace("/", "+")
