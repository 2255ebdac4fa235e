"""Copies an example into a folder, and overwrites nothing."""

import os
from pathlib import Path

from msgspec import Struct

from evalstore.text import some, suggestion
from evalstore_objects import InputError

DEFAULT = "triage"
FIRST_COMMANDS = {"triage": "evalstore run baseline candidate", "minimal": "evalstore run"}


class NewProject(Struct, frozen=True):
    folder: str
    files: list[str]
    next: str


def init(folder: str | os.PathLike[str] = ".", example: str = DEFAULT) -> NewProject:
    """Writes a project that runs as it is, with no key and no network."""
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
    return NewProject(str(target), [source.name for source in sources], FIRST_COMMANDS[example])
