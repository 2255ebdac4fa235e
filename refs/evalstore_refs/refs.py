"""A folder of refs. Each is one file that holds its whole log, so a value and its log cannot part."""

import os
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from types import EllipsisType

import msgspec

from evalstore_objects import DamagedObject, Hash, InputError, canonical
from evalstore_objects.disk import make_folder, save_file, sync_folder
from evalstore_objects.locks import locked
from evalstore_refs.names import RefName
from evalstore_refs.revisions import Revision


class Entry(msgspec.Struct, frozen=True):
    name: str
    target: Hash
    time: str
    reason: str


class RefConflict(InputError):
    """The ref does not hold what the writer expected."""


class Refs:
    def __init__(self, folder: Path, beneath: "Refs | None" = None) -> None:
        """A name that is not here is read from `beneath`."""
        self.folder, self._beneath = folder, beneath

    def keys(self) -> list[str]:
        """Every ref's name in lower case, without reading its file."""
        files = os.listdir(self.folder) if self.folder.is_dir() else []
        own = {name for file in files if RefName.allows(name := file.replace("+", "/"))}
        return sorted(own.union(self._beneath.keys() if self._beneath else ()))

    def entries(self) -> list[Entry]:
        """Each ref's newest entry."""
        return [log[0] for key in self.keys() if (log := self.log(key))]

    def log(self, name: str) -> list[Entry]:
        """Newest first, and empty for an unknown name. Letter case does not matter."""
        if not RefName.allows(name):
            return []
        try:
            lines = self._path(name).read_bytes().splitlines()
            entries = [canonical.decode_as(line, Entry) for line in reversed(lines)]
        except FileNotFoundError:
            return self._beneath.log(name) if self._beneath else []
        except (ValueError, msgspec.ValidationError):
            entries = []
        if not entries:
            raise DamagedObject(name, f"its file in {self.folder.name}/ is damaged")
        return entries

    def get(self, name: str) -> Hash | None:
        log = self.log(name)
        return log[0].target if log else None

    def resolve(self, text: str) -> Hash | None:
        """The value of a revision, or None when no such ref exists."""
        name, back = Revision.parse(text)
        log = self.log(name)
        if log and back >= len(log):
            raise InputError(
                f"{text} goes back too far: {name} has had {len(log)} value{'s' * (len(log) > 1)}",
                "see them with `evalstore log REF`",
            )
        return log[back].target if log else None

    def check(self, name: str) -> list[Entry]:
        """The log of a name that may be written to. Raises for any other name."""
        log = self.log(RefName(name))
        if log and log[0].name != name:
            raise InputError(
                f"{name!r} differs from the existing {log[0].name!r} only in letter case",
                "use that spelling, or another name",
            )
        return log

    def move(self, name: str, target: Hash, reason: str = "", *, expect: Hash | EllipsisType | None = ...) -> None:
        """Compare-and-swap when `expect` is given; None expects a new name. A move to the same value is no move."""
        with self._locked():
            log = self.check(name)
            current = log[0].target if log else None
            if current == target:
                return
            if expect is not ... and current != expect:
                raise RefConflict(f"{name} was set by another writer meanwhile", "look at it again, then repeat this")
            self._extend(name, log, target, reason)

    def append(self, name: str, target: Hash, reason: str = "") -> None:
        """For a name whose whole log counts, so that a repeated value is an entry too."""
        with self._locked():
            self._extend(name, self.check(name), target, reason)

    def drop(self, name: str, target: Hash | None = None) -> None:
        """Takes a value out of a log. With none left, or none given, the name goes."""
        with self._locked():
            log = self.log(name)
            rest = [entry for entry in log if target not in (None, entry.target)]
            if log and not rest:
                self._path(name).unlink()
                sync_folder(self.folder)
            elif rest != log:
                self._save(name, rest)

    def _save(self, name: str, log: list[Entry]) -> None:
        save_file(self._path(name), b"".join(canonical.encode(line) + b"\n" for line in reversed(log)))

    def _locked(self) -> AbstractContextManager[None]:
        make_folder(self.folder)
        return locked(self.folder / ".lock")

    def _extend(self, name: str, log: list[Entry], target: Hash, reason: str) -> None:
        entry = Entry(str(name), target, datetime.now(UTC).isoformat(timespec="microseconds"), reason)
        self._save(name, [entry, *log])

    def bind(self, name: str, target: Hash, reason: str = "") -> Hash:
        """Writes a name once. Gives what it is bound to, which is another value if it was bound before."""
        try:
            self.move(name, target, reason, expect=None)
        except RefConflict:
            return self.log(name)[0].target
        return target

    def _path(self, name: str) -> Path:
        return self.folder / RefName(name).file_name
