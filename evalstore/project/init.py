"""`init`: a new project from an example, or from the user's own file."""

import os
from importlib.util import find_spec
from pathlib import Path

from evalstore.extras import install_command
from evalstore.project.new_project import Ask, NewProject, write_files
from evalstore.text import suggestion
from evalstore_objects import InputError

DEFAULT = "triage"
FIRST_COMMANDS = {
    "triage": "evalstore run baseline candidate",
    "minimal": "evalstore run",
    "model": "evalstore run --dry-run",
    "langchain": "evalstore run",
    "agent": "evalstore run solver boaster cheater",
    "judge": "evalstore run baseline candidate",
    "rag": "evalstore run baseline candidate",
    "chat": "evalstore run baseline candidate",
}
_LIBRARIES = {"langchain": "langchain_core", "rag": "opentelemetry"}


def init(
    folder: str | os.PathLike[str] = ".",
    example: str = DEFAULT,
    *,
    source: str | os.PathLike[str] | None = None,
    ask: Ask | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> NewProject:
    """Writes an example that runs as it is, or a project around `source`: a file of cases, or another tool's log.

    `ask` is called for what the source leaves open. Without it, that is listed in the result's `todo`. With
    `sample`, only that many of its cases are taken, which `seed` draws at random.
    """
    if source is not None:
        from evalstore.project.init_from import init_from  # Brings every reader.

        return init_from(Path(folder), os.fspath(source), ask, sample, seed)
    if sample is not None:
        raise InputError("there is no file to take a sample of", "name one with --from")
    if example not in FIRST_COMMANDS:
        raise InputError(f"there is no example {example!r}", suggestion(example, FIRST_COMMANDS, "examples"))
    template = Path(__file__).parent / "examples" / example
    sources = sorted(path for path in template.rglob("*") if path.is_file() and path.suffix != ".pyc")
    written = write_files(Path(folder), {path.relative_to(template).as_posix(): path.read_bytes() for path in sources})
    library = _LIBRARIES.get(example)
    todo = [install_command(library)] if library and not find_spec(library) else []
    return NewProject(str(folder), written, FIRST_COMMANDS[example], todo=todo)
