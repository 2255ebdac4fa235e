"""Copies an example into a folder, and overwrites nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from evalstore.text import some, suggestion
from evalstore_objects import InputError

DEFAULT = "triage"
FIRST_COMMANDS = {
    "triage": "evalstore run baseline candidate",
    "minimal": "evalstore run",
    "model": "evalstore run --dry-run",
    "langchain": "evalstore run",
}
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


def init(folder: str | os.PathLike[str] = ".", example: str = DEFAULT) -> NewProject:
    """Writes a project that runs as it is. Only the example `model` needs a key and the network."""
    if example not in FIRST_COMMANDS:
        raise InputError(f"there is no example {example!r}", suggestion(example, FIRST_COMMANDS, "examples"))
    target = Path(folder)
    sources = sorted(path for path in (Path(__file__).parent / "templates" / example).iterdir() if path.is_file())
    if taken := [source.name for source in sources if os.path.lexists(target / source.name)]:
        raise InputError(f"{target.absolute()} already has {some(taken)}", "init overwrites nothing: name a new folder")
    target.mkdir(parents=True, exist_ok=True)
    for source in sources:
        with open(target / source.name, "xb") as file:
            file.write(source.read_bytes())
    return NewProject(
        str(target), [*(source.name for source in sources), *_guard_keys(target)], FIRST_COMMANDS[example]
    )


def _guard_keys(folder: Path) -> Iterator[str]:
    """Gives the files that it wrote or added to."""
    if not os.path.lexists(folder / ".env.example"):
        (folder / ".env.example").write_bytes(_ENV_EXAMPLE)
        yield ".env.example"
    with open(folder / ".gitignore", "a+b") as ignored:
        ignored.seek(0)
        rules = ignored.read()
        if b".env" not in rules.splitlines():
            ignored.write(b"\n" * (rules[-1:] not in b"\n") + b".env\n")
            yield ".gitignore"
