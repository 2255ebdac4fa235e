"""The files, variables and packages as they are now, and how they differ from what a system once read."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from evalstore.secrets.environment import dotenv_settings, is_dotenv
from evalstore.secrets.redaction import Redactor
from evalstore.systems.watching.hooks import ambient
from evalstore.systems.watching.packages import Packages
from evalstore.systems.watching.reads import ABSENT, EVERY, Reads
from evalstore.systems.watching.variables import state_of
from evalstore_objects import InputError, canonical, hash_of
from evalstore_objects.objects import hash_of_file

ReadKind: TypeAlias = Literal["files", "variables", "packages", "values"]


class Difference(NamedTuple):
    kind: ReadKind
    name: str

    def text(self) -> str:
        return self.name if self.kind == "files" else f"the {self.kind.removesuffix('s')} {self.name}"


class Surroundings:
    """Use it while `.env` is in the environment. `home` is the project's folder, where `root` is a commit's copy."""

    def __init__(self, root: Path, redactor: Redactor, home: Path | None = None) -> None:
        self.root, self.redactor, self._home = root, redactor, home or root
        self.packages = Packages()

    @cached_property
    def settings(self) -> frozenset[str]:
        """The names that `.env` gives a value."""
        return frozenset(name for name, value in dotenv_settings(self._home / ".env").items() if value)

    def variable(self, name: str) -> str:
        return state_of(name, ambient(name), self._home, self.redactor)

    def file(self, path: str) -> str:
        file = self.root / path
        try:
            if not os.path.isfile(file):
                return ABSENT
            if not is_dotenv(path):
                return hash_of_file("file", file)
            assigned = dotenv_settings(file)
        except (OSError, InputError):
            return ABSENT
        # Of its settings alone, so that a new key is no change.
        states = {name: state_of(name, value, self._home, self.redactor) for name, value in assigned.items()}
        settings = {name: state for name, state in states.items() if state != ABSENT}
        return hash_of("settings", canonical.encode(settings)) if settings else ABSENT

    def listing(self, pattern: str) -> str:
        return hash_of("listing", canonical.encode(self.matches(pattern)))

    def matches(self, pattern: str) -> list[str]:
        """Hidden files and bytecode, which come and go, are left out."""
        found = (Path(name) for name in glob.glob(pattern, root_dir=self.root, recursive=True))
        return sorted(name.as_posix() for name in found if "__pycache__" not in name.parts)

    def file_differences(self, reads: Reads) -> Iterator[Difference]:
        yield from _differing("files", reads.files, self.file)
        yield from _differing("files", reads.listings, self.listing)

    def differences(self, reads: Reads, values: Mapping[str, str] | None = None) -> Iterator[Difference]:
        """`values` are what the function holds now, if it is at hand."""
        yield from self.file_differences(reads)
        yield from self.other_differences(reads, values)

    def other_differences(self, reads: Reads, values: Mapping[str, str] | None) -> Iterator[Difference]:
        if values is not None:
            names = sorted(reads.values.keys() | values.keys())
            yield from (Difference("values", name) for name in names if reads.values.get(name) != values.get(name))
        if reads.on_cluster:
            return
        if reads.asked:
            added = self.settings if EVERY in reads.asked else self.settings.intersection(reads.asked)
            unset = dict.fromkeys(added - reads.variables.keys(), ABSENT)
            yield from _differing("variables", unset, self.variable)
        yield from _differing("variables", reads.variables, self.variable)
        yield from _differing("packages", reads.packages, lambda name: self.packages.state(name, reads.packages[name]))
        # One that is missing here may be for another platform.
        needed = {name: state for name, state in reads.dependencies.items() if name not in reads.packages}
        yield from _differing("packages", needed, lambda name: self.packages.version(name) or needed[name])


def _differing(kind: ReadKind, recorded: Mapping[str, str], now: Callable[[str], str]) -> Iterator[Difference]:
    return (Difference(kind, name) for name in sorted(recorded) if now(name) != recorded[name])
