import math
import shlex
from typing import Literal

from evalstore.scorers.base import Scorer


class Command(Scorer, frozen=True):
    """A program with the answer on stdin. Exit status 0 passes, unless its last line is a number: that is the score."""

    command: list[str] | str
    files: list[str] = []  # noqa: RUF012 (msgspec copies it)
    score: Literal["status", "last-line"] | None = None
    range: tuple[float, float] = (0, 1)
    timeout: float = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (shlex.split(self.command) if isinstance(self.command, str) else self.command):
            raise ValueError("the command is empty")
        if not 0 < self.timeout < math.inf:
            raise ValueError("the timeout must be above zero")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range
