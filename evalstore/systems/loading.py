"""Makes a system ready to be asked, and stores the files that it is made of."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.secrets import Redactor
from evalstore.systems.calls import Caller
from evalstore.systems.faults.retrying import RetryingCall
from evalstore.systems.kinds import definition_of, make_caller
from evalstore.systems.modules import ProjectModules, RepositoryCopy
from evalstore.systems.reads import Reads
from evalstore.systems.setup import SystemSetup
from evalstore.systems.snapshot import Tree, edited_since, store_files
from evalstore.systems.system import System
from evalstore.systems.watcher import Watcher
from evalstore_objects import Hash, ObjectStore, canonical


class LoadedSystem(NamedTuple):
    """A system that can be asked. `definition`, `prompt` and `code` together are its identity."""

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
    # None for a model or a service, which reads nothing here.
    watcher: Watcher | None = None


@contextlib.contextmanager
def load_system(
    objects: ObjectStore, root: Path, name: str, system: System, redactor: Redactor, moved: RepositoryCopy | None = None
) -> Iterator[LoadedSystem]:
    """Loads a system's code and stores its files. It asks nothing, and needs no key.

    With `moved`, the project's modules come from that copy of another commit.
    """
    definition = redactor.without_credentials(definition_of(system))
    setup = SystemSetup(system, f"the system {name}", ProjectModules(root, moved), objects, redactor)
    with setup.exit_stack:
        caller = make_caller(setup)
        if not caller.is_remote:
            caller.call = RetryingCall(caller, setup)
        if caller.endpoint:
            definition["endpoint"] = redactor.without_credentials(caller.endpoint)
        with objects.writing() as writer:
            prompt = store_files(writer, root, [], setup.prompt_files(), redactor)
            code = store_files(writer, root, setup.listed_files, setup.code_files(), redactor)
        live = _live_files(setup, caller, prompt, code)
        yield LoadedSystem(name, root, system, caller, redactor, definition, prompt, code, setup.modules, live)


def _live_files(setup: SystemSetup, caller: Caller, prompt: Tree, code: Tree) -> list[str]:
    if setup.system.agent:
        return []  # It works on a copy.
    # A function runs from the bytes that were hashed, and requests are made from the prompts that were.
    read_once = setup.code_files() if setup.system.python is not None else {}
    live = [path for path in code.files if path not in read_once]
    if not caller.is_remote:
        live += prompt.files
    return live


def differences(
    loaded: LoadedSystem, definition: dict[str, Any], files: dict[str, Hash], reads: Reads | None = None
) -> list[str]:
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
