"""A list that need not fit in memory."""

import marshal
import tempfile
import weakref
from array import array
from typing import Any


class Spool:
    """Keeps plain values in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._starts = array("Q", [0])
        self._is_at_end = True
        weakref.finalize(self, self._file.close)

    def append(self, value: Any) -> int:
        """Adds a value, and gives its place."""
        if not self._is_at_end:
            self._file.seek(self._starts[-1])
            self._is_at_end = True
        self._starts.append(self._starts[-1] + self._file.write(marshal.dumps(value)))
        return len(self._starts) - 2

    @property
    def byte_count(self) -> int:
        return self._starts[-1]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, place: int) -> Any:
        self._is_at_end = False
        start = self._file.seek(self._starts[place])
        return marshal.loads(self._file.read(self._starts[place + 1] - start))
