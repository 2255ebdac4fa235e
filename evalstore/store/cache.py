"""Keeps what takes long to work out from large inputs. An entry that is lost or damaged is worked out again."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from evalstore.version import VERSION
from evalstore_objects import Hash, canonical, hash_of
from evalstore_objects.disk import replace_file
from evalstore_objects.objects import HASH, hash_of_file

T = TypeVar("T")

# Below these, the work takes about as long as looking it up.
FEWEST_TRIALS = 20_000
_FEWEST_BYTES = 8 << 20
# File systems round times, so a file that is newer than this could change again unseen.
_SETTLED_SECONDS = 2


class Memo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def of(self, inputs: list[Any], shape: type[T], work: Callable[[], T]) -> T:
        """`inputs` are all that the result depends on."""
        path = self.folder / hash_of("memo", canonical.encode_in_order([VERSION, *inputs]))
        with suppress(OSError):
            check, _, data = path.read_bytes().partition(b"\n")
            if check == hash_of(path.name, data).encode():
                return canonical.decode_as(data, shape)
        data = canonical.encode_in_order(result := work())
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            replace_file(path, b"%b\n%b" % (hash_of(path.name, data).encode(), data), sync=False)
        return result

    def hash_of_file(self, path: Path) -> Hash:
        """As git does, it takes a file whose size, times and inode are as they were for unchanged."""
        found = path.stat()
        # No program can set the time of the last change back. Windows has no such time.
        if found.st_size < _FEWEST_BYTES or time.time() - found.st_ctime < _SETTLED_SECONDS or os.name == "nt":
            return hash_of_file("file", path)
        stamp = [str(path), found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]
        return self.of(stamp, str, lambda: hash_of_file("file", path))


class NoMemo(Memo):
    """Works everything out afresh."""

    def of(self, inputs: list[Any], shape: type[T], work: Callable[[], T]) -> T:
        return work()


class Cache:
    """Remembers which object some work gave. Any entry may be lost, so none is synced."""

    def __init__(self, folder: Path, beneath: Path | None = None) -> None:
        self.folder, self._beneath = folder, beneath

    @staticmethod
    def key(*inputs: Any) -> str:
        return hash_of("key", canonical.encode([VERSION, *inputs]))

    def get(self, key: str) -> Hash | None:
        try:
            name = (self.folder / key).read_text("ascii", "replace")
        except FileNotFoundError:
            return Cache(self._beneath).get(key) if self._beneath else None
        return name if HASH.fullmatch(name) else None

    def set(self, key: str, name: Hash) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        replace_file(self.folder / key, name.encode(), sync=False)

    def targets(self) -> list[Hash]:
        return [name for path in sorted(self.folder.glob("[0-9a-f]*")) if (name := self.get(path.name))]


class NoCache(Cache):
    """Remembers nothing."""

    def get(self, key: str) -> None:
        return None

    def set(self, key: str, name: Hash) -> None:
        pass
