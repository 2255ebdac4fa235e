"""Writes the files of a new project, and overwrites nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from evalstore.text import some
from evalstore_objects import InputError

_ENV_EXAMPLE = b"""\
# Copy this file to .env, which git ignores, and fill in the keys that your systems need.
OPENAI_API_KEY=
ANTHROPIC_API_KEY=
GEMINI_API_KEY=
"""


class NewProject(Struct, frozen=True):
    folder: str
    files: list[str]
    next: str
    notes: list[str] = []


def write_files(folder: Path, files: dict[str, bytes]) -> list[str]:
    if taken := [name for name in files if os.path.lexists(folder / name)]:
        raise InputError(f"{folder.absolute()} already has {some(taken)}", "init overwrites nothing: name a new folder")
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
