"""Makes a system ready to be asked, and stores the files that it is made of."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.systems.modules import ProjectModules
from evalstore.systems.python import is_async, python_caller, source_of
from evalstore.systems.snapshot import Tree, listed_files, project_path, store_files
from evalstore.systems.system import Question, System
from evalstore_objects import InputError, ObjectStore


class LoadedSystem(NamedTuple):
    call: Callable[[Question], Any]
    is_async: bool
    prompt: Tree
    code: Tree
    modules: ProjectModules
    # The files that the system reads for itself, so that an edit in mid-run may reach it.
    live: list[str]


@contextlib.contextmanager
def load_system(objects: ObjectStore, root: Path, name: str, system: System) -> Iterator[LoadedSystem]:
    owner = f"the system {name}"
    modules = ProjectModules(root)
    listed = listed_files(root, system, owner)
    prompt = _read_prompt(root, system.prompt, owner) if system.prompt else {}
    contents: dict[str, bytes] = {}
    with modules.importing() if isinstance(system.python, str) else contextlib.nullcontext():
        call: Callable[[Question], Any]
        if system.python is None:
            from evalstore.systems.command import command_caller  # Brings asyncio, which is slow to import.

            call, awaited = command_caller(root, system, owner), True
            scripts = _python_scripts(root, system.argv)
            for script in scripts:
                modules.source(script)
            modules.follow_imports(*(script.parent for script in scripts))
        else:
            function = modules.function(system.python, owner)
            if callable(system.python):
                contents = source_of(function, modules)
            text = next((data.decode("utf-8-sig", "surrogateescape") for data in prompt.values()), None)
            call, awaited = python_caller(function, system, text, owner), is_async(function)
            modules.follow_imports()
        contents |= {project_path(root, path): source for path, source in modules.sources.items()}
        with objects.writing() as writer:
            prompt_tree, code = store_files(writer, root, [], prompt), store_files(writer, root, listed, contents)
        live = [*prompt, *(path for path in code.files if system.python is None or path not in contents)]
        yield LoadedSystem(call, awaited, prompt_tree, code, modules, live)


def _read_prompt(root: Path, path: str, owner: str) -> dict[str, bytes]:
    if not (root / path).is_file():
        raise InputError(
            f"{owner}: the prompt {path} was not found", "a prompt is a file, and paths start at the project's folder"
        )
    return {project_path(root, root / path): (root / path).read_bytes()}


def _python_scripts(root: Path, argv: list[str]) -> list[Path]:
    names = [word for word in argv if word.endswith(".py")]
    if "-m" in argv[:-1]:
        module = argv[argv.index("-m") + 1].replace(".", "/")
        names += (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")
    return [root / name for name in names if len(name) < 256 and (root / name).is_file()]
