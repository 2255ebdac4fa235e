"""Writes the files of a new project, and overwrites nothing."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from msgspec import Struct

from evalstore.text import some
from evalstore_objects import InputError

_ENV_EXAMPLE = b"""\
# Copy this file to .env, which git ignores, and fill in the keys that your systems need.
OPENAI_API_KEY=
ANTHROPIC_API_KEY=
GEMINI_API_KEY=
"""


# Puts a question with some answers to the user, and gives the place of the one that was picked.
Ask: TypeAlias = Callable[[str, list[str]], int]


class FirstCase(Struct, frozen=True):
    """A case's id, the role and text of each message that a model would get, and its label."""

    id: str
    messages: list[tuple[str, str]]
    expected: Any


class NewProject(Struct, frozen=True):
    folder: str
    files: list[str]
    next: str
    notes: list[str] = []
    first: FirstCase | None = None
    # What the user must still add or mend.
    todo: list[str] = []
    # The run that was made of a log's answers, in words.
    saved: str | None = None


def check_free(folder: Path, names: Iterable[str]) -> None:
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(f"{folder.absolute()} already has {some(taken)}", "init overwrites nothing: name a new folder")


def write_files(folder: Path, files: dict[str, bytes]) -> list[str]:
    check_free(folder, files)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open(folder / name, "xb") as file:
            file.write(content)
    return [*sorted(files), *_guard_keys(folder)]


def _guard_keys(folder: Path) -> Iterator[str]:
    """Gives the files that it wrote or added to."""
    if not os.path.lexists(folder / ".env.example"):
        (folder / ".env.example").write_bytes(_ENV_EXAMPLE)
        yield ".env.example"
    with open(folder / ".gitignore", "a+b") as ignored:
        ignored.seek(0)
        rules = ignored.read()
        if b".env" not in rules.splitlines():
            ignored.write(b".env\n" if rules[-1:] in b"\n" else b"\n.env\n")
            yield ".gitignore"
