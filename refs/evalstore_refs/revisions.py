"""`NAME` is a ref's value, and `NAME~2` is its value two moves ago."""

import re
from typing import NamedTuple, Self

_REVISION = re.compile(r"(.*?)((?:~\d{0,9})*)", re.DOTALL)


class Revision(NamedTuple):
    name: str
    back: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _REVISION.fullmatch(text)
        assert match  # Any text is at least a name.
        return cls(match[1], sum(int(step or 1) for step in match[2].split("~")[1:]))
