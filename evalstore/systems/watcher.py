"""Gathers what one system reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evalstore.systems.reads import Reads


class Watcher:
    def reads(self) -> Reads:
        return Reads()

    @contextmanager
    def watching(self, on_new: Callable[[Reads], None]) -> Iterator[None]:
        yield
