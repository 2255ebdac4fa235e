"""Makes a system ready to be asked, and stores the files that it is made of."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.secrets.redaction import Redactor
from evalstore.systems.calls import Caller
from evalstore.systems.captured import Captured
from evalstore.systems.faults.retrying import RetryingCall
from evalstore.systems.kinds import definition_of, make_caller
from evalstore.systems.modules import ProjectModules, RepositoryCopy
from evalstore.systems.packages import Environment
from evalstore.systems.reads import Reads
from evalstore.systems.setup import SystemSetup
from evalstore.systems.snapshot import Tree, edited_since, store_files
from evalstore.systems.surroundings import Surroundings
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
    watcher: Watcher | None
    # Where a cluster's workers make the calls: the environments that they have reported.
    workers: list[Environment]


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
        caller, watcher = _watched_caller(
            setup, Surroundings(root, redactor, moved.original_of(root) if moved else None)
        )
        if not caller.is_remote:
            caller.call = RetryingCall(caller, setup)
        if caller.endpoint:
            definition["endpoint"] = redactor.without_credentials(caller.endpoint)
        with objects.writing() as writer:
            prompt = store_files(writer, root, [], setup.prompt_files(), redactor)
            code = store_files(writer, root, setup.listed_files, setup.code_files(), redactor)
        live = _live_files(setup, caller, prompt, code)
        yield LoadedSystem(
            name, root, system, caller, redactor, definition, prompt, code, setup.modules, live, watcher, []
        )


def _watched_caller(setup: SystemSetup, surroundings: Surroundings) -> tuple[Caller, Watcher | None]:
    system = setup.system
    if system.python is None and not system.argv:
        return make_caller(setup), None
    watcher = Watcher(
        setup.modules, surroundings, setup.objects.root, is_in_process=not system.argv and not system.agent
    )
    if system.agent:
        # It is given no other variables, and no files but its own.
        watcher.add_variables(system.env or ())
        return make_caller(setup), watcher
    if system.argv:
        caller = make_caller(setup)
        watcher.add_program(system.argv)
        return caller, watcher
    if not isinstance(system.python, str):
        watcher.captured = Captured(system.python, setup.redactor)
        watcher.add(Reads(values=watcher.captured.values))
        watcher.add_imports(watcher.captured.modules)
    with watcher.watching():
        return make_caller(setup), watcher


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
    loaded: LoadedSystem,
    definition: dict[str, Any],
    files: dict[str, Hash],
    reads: Reads | None = None,
    *,
    goes_on: bool = True,
) -> list[str]:
    """The settings, files, variables and packages in which it is not the system that these were recorded from.

    For a run that `goes_on` after a stop or an error, a file that was missing and has been supplied is no change.
    """
    own = loaded.prompt.files | loaded.code.files
    found = [
        key
        for key in definition | loaded.definition
        if not canonical.same(definition.get(key), loaded.definition.get(key))
    ]
    found += (path for path, name in own.items() if files.get(path) != name)
    # Modules that were imported only while it ran are not loaded yet.
    found += edited_since(loaded.root, {path: name for path, name in files.items() if path not in own})
    if reads and (watcher := loaded.watcher):
        changed = watcher.surroundings.differences(reads.for_going_on() if goes_on else reads, watcher.reads().values)
        found += (each.text() for each in changed)
    return list(dict.fromkeys(found))
