"""Makes a system ready to be asked, and stores the files that it is made of."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.secrets import Redactor
from evalstore.systems.calls import Caller
from evalstore.systems.modules import ProjectModules, RepositoryCopy
from evalstore.systems.python import python_caller, source_of
from evalstore.systems.snapshot import Tree, edited_since, listed_files, project_path, store_files
from evalstore.systems.system import System, is_runnable
from evalstore.text import quoted
from evalstore_objects import Hash, InputError, ObjectStore, canonical


class LoadedSystem(NamedTuple):
    name: str
    root: Path
    system: System
    caller: Caller
    redactor: Redactor
    # Free of secrets, and with the endpoint that the environment made of it.
    definition: dict[str, Any]
    prompt: Tree
    code: Tree
    modules: ProjectModules
    # The files that the system reads for itself, so that an edit in mid-run may reach it.
    live: list[str]


@contextlib.contextmanager
def load_system(
    objects: ObjectStore, root: Path, name: str, system: System, redactor: Redactor, moved: RepositoryCopy | None = None
) -> Iterator[LoadedSystem]:
    owner = f"the system {name}"
    definition = redactor.without_credentials(system.definition())
    modules = ProjectModules(root, moved)
    listed = listed_files(root, system, owner)
    prompts = {path: _read_prompt(root, path, owner) for path in (system.system_prompt, system.prompt) if path}
    contents: dict[str, bytes] = {}
    caller: Caller | None
    with modules.importing() if isinstance(system.python, str) else contextlib.nullcontext():
        # Each kind brings libraries that are slow to import.
        if system.kind == "python":
            target = modules.function(system.python, owner)
            contents = {} if isinstance(system.python, str) else source_of(target, modules)
            caller = None if system.agent else _python_caller(target, system, prompts, objects, owner)
            modules.follow_imports()
        elif system.argv:
            from evalstore.systems.benchmark import BenchmarkCaller
            from evalstore.systems.command import CommandCaller, follow_scripts

            caller = (
                None if system.agent else (BenchmarkCaller if system.benchmark else CommandCaller)(root, system, owner)
            )
            follow_scripts(modules, system.argv)
        else:
            caller = _remote_caller(system, prompts, objects, redactor, owner)
            definition["endpoint"] = redactor.without_credentials(caller.endpoint)
        contents |= {project_path(root, path): source for path, source in modules.sources.items()}
        prompt_files = {project_path(root, root / path): text for path, text in prompts.items()}
        with objects.writing() as writer:
            prompt = store_files(writer, root, [], prompt_files, redactor)
            code = store_files(writer, root, listed, contents, redactor)
        if caller is None:
            from evalstore.systems.agent import AgentCaller

            caller = AgentCaller(root, system, prompt.files | code.files, objects, owner)
        live = [path for path in code.files if system.python is None or path not in contents]
        live += prompt.files if not caller.is_remote else ()
        yield LoadedSystem(
            name, root, system, caller, redactor, definition, prompt, code, modules, [] if system.agent else live
        )


def differences(loaded: LoadedSystem, definition: dict[str, Any], files: dict[str, Hash]) -> list[str]:
    """The settings and files in which it is not the system that these were recorded from."""
    own = loaded.prompt.files | loaded.code.files
    keys = [
        key
        for key in definition | loaded.definition
        if not canonical.same(definition.get(key), loaded.definition.get(key))
    ]
    # Modules that were imported only while it ran are not loaded yet.
    late = {path: name for path, name in files.items() if path not in own}
    return keys + [path for path, name in own.items() if files.get(path) != name] + edited_since(loaded.root, late)


def _python_caller(target: Any, system: System, prompts: dict[str, bytes], objects: ObjectStore, owner: str) -> Caller:
    if not is_runnable(target):
        texts = {key: _text(prompts, getattr(system, key)) for key in ("prompt", "system_prompt")}
        return python_caller(target, system, texts | {"model": system.model}, objects, owner)
    from evalstore.systems.langchain import runnable_caller
    from evalstore.systems.prompts import Prompt

    return runnable_caller(target, system, Prompt(system, prompts, objects) if prompts else None, objects)


def _remote_caller(
    system: System, prompts: dict[str, bytes], objects: ObjectStore, redactor: Redactor, owner: str
) -> Caller:
    if system.kind == "http":
        from evalstore.systems.service import ServiceCaller

        return ServiceCaller(system, _text(prompts, system.prompt), objects, redactor, owner)
    from evalstore.systems.model import ModelCaller
    from evalstore.systems.prompts import Prompt

    return ModelCaller(system, Prompt(system, prompts, objects), redactor, owner)


def _text(prompts: dict[str, bytes], path: str | None) -> str | None:
    return prompts[path].decode("utf-8-sig", "surrogateescape") if path else None


def _read_prompt(root: Path, path: str, owner: str) -> bytes:
    if not os.path.isfile(root / path):
        hint = "a prompt is a file, and paths start at the project's folder"
        raise InputError(f"{owner}: the prompt {quoted(path)} was not found", hint)
    return (root / path).read_bytes()
