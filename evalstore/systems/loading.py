"""Makes a system ready to be asked, and stores the files that it is made of."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalstore.secrets.redaction import Redactor
from evalstore.systems.calls import Caller, Question
from evalstore.systems.faults.retrying import RetryingCall
from evalstore.systems.kinds import definition_of, make_caller
from evalstore.systems.modules import ProjectModules, RepositoryCopy
from evalstore.systems.setup import SystemSetup
from evalstore.systems.snapshot import Tree, edited_since, project_path, store_files
from evalstore.systems.system import DEFAULT_CONCURRENCY, System
from evalstore.systems.users import first_questions
from evalstore.systems.watching.captured import Captured, passed_in
from evalstore.systems.watching.packages import Environment
from evalstore.systems.watching.reads import Reads
from evalstore.systems.watching.surroundings import Surroundings
from evalstore.systems.watching.variables import header_values
from evalstore.systems.watching.watcher import Watcher
from evalstore_objects import Hash, ObjectStore, canonical


class Simulator(NamedTuple):
    """The system that plays the user."""

    system: System
    caller: Caller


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
    # None for a model or a service that reads nothing here.
    watcher: Watcher | None
    # Where a cluster's workers make the calls: the environments that they have reported.
    workers: list[Environment]
    # Its settings and files are part of the identity above.
    simulator: Simulator | None

    @property
    def is_provable(self) -> bool:
        """Whether hashes, or else versions, show that it is the same system as before."""
        sides = [(self.system, self.caller), *filter(None, [self.simulator])]
        return all(system.version is not None or not caller.needs_version for system, caller in sides)

    @property
    def check(self) -> Callable[[Question], Any] | None:
        """It raises InputError for a question that cannot be asked."""
        return self._check_conversation if self.system.user else self.caller.check

    def preview(self, question: Question) -> dict[str, Any]:
        """The first request. In a conversation, that of the system and, under `user`, that of its simulator."""
        if not self.system.user:
            return self.caller.preview(question)
        own, users = first_questions(self.system, question)
        shown = self.caller.preview(own)
        return shown | {"user": self.simulator.caller.preview(users)} if self.simulator and users else shown

    def _check_conversation(self, question: Question) -> None:
        callers = self.caller, self.simulator and self.simulator.caller
        for caller, first in zip(callers, first_questions(self.system, question), strict=True):
            if caller and caller.check_case:
                caller.check_case(question)
            if caller and caller.check and first:
                caller.check(first)


@contextlib.contextmanager
def load_system(
    objects: ObjectStore, root: Path, name: str, system: System, redactor: Redactor, moved: RepositoryCopy | None = None
) -> Iterator[LoadedSystem]:
    """Loads a system's code and stores its files. It asks nothing, and needs no key.

    With `moved`, the project's modules come from that copy of another commit.
    """
    definition = redactor.without_credentials(definition_of(system))
    modules = ProjectModules(root, moved)
    setup = SystemSetup(system, f"the system {name}", modules, objects, redactor)
    watcher = _watcher_for(setup, Surroundings(root, redactor, moved.original_of(root) if moved else None))
    with setup.exit_stack:
        sides: list[tuple[SystemSetup, Caller]] = []
        simulator = None
        # The simulator is first, so that the modules so far are its own.
        if system.simulator:
            users = _simulator_setup(setup, system.simulator, f"the simulated user of {name}")
            simulator = Simulator(users.system, _loaded_caller(users, watcher))
            users.inline_code = {f"<user's {key[1:]}": code for key, code in users.inline_code.items()}
            sides.append((users, simulator.caller))
            definition["user_files"] = sorted(users.all_paths())
            if simulator.caller.endpoint:
                definition["user_endpoint"] = redactor.without_credentials(simulator.caller.endpoint)
        caller = _loaded_caller(setup, watcher)
        sides.append((setup, caller))
        if caller.endpoint:
            definition["endpoint"] = redactor.without_credentials(caller.endpoint)
        prompts = {path: text for side, _ in sides for path, text in side.prompt_files().items()}
        sources = {path: text for side, _ in sides for path, text in side.code_files().items()}
        with objects.writing() as writer:
            prompt = store_files(writer, root, [], prompts, redactor)
            code = store_files(
                writer, root, [path for side, _ in sides for path in side.listed_files], sources, redactor
            )
        live = list(dict.fromkeys(path for side in sides for path in _live_files(*side)))
        yield LoadedSystem(
            name, root, system, caller, redactor, definition, prompt, code, modules, live, watcher, [], simulator
        )


def _simulator_setup(setup: SystemSetup, simulator: System, owner: str) -> SystemSetup:
    """Unless it has a concurrency of its own, it keeps up with the system."""
    if simulator.concurrency == DEFAULT_CONCURRENCY:
        simulator = replace(simulator, concurrency=setup.system.concurrency)
    users = SystemSetup(simulator, owner, setup.modules, setup.objects, setup.redactor)
    users.exit_stack, users.is_talking = setup.exit_stack, True
    return users


def _is_in_process(system: System) -> bool:
    return (system.python is not None and not system.agent) or bool(system.tools)


def _watcher_for(setup: SystemSetup, surroundings: Surroundings) -> Watcher | None:
    """One serves both a system and its simulator."""
    sides = setup.system.sides
    is_in_process = any(map(_is_in_process, sides))
    in_headers = header_values(setup.system)
    if not is_in_process and not in_headers and not any(side.argv or side.agent for side in sides):
        return None
    watcher = Watcher(setup.modules, surroundings, setup.objects.root, is_in_process=is_in_process)
    if functions := passed_in(setup.system):
        watcher.captured = Captured(functions, setup.redactor)
        watcher.add(Reads(values=watcher.captured.values))
        watcher.add_imports(watcher.captured.modules)
    if in_headers:
        watcher.add(Reads(values=in_headers))
    return watcher


def _loaded_caller(setup: SystemSetup, watcher: Watcher | None) -> Caller:
    caller = _watched_caller(setup, watcher) if watcher else make_caller(setup)
    if not caller.is_remote:
        caller.call = RetryingCall(caller, setup)
    return caller


def _watched_caller(setup: SystemSetup, watcher: Watcher) -> Caller:
    system = setup.system
    if _is_in_process(system):
        with watcher.watching():
            return make_caller(setup)
    if system.agent:
        # It is given no other variables, and no files but its own.
        watcher.add_variables(system.env or ())
    caller = make_caller(setup)
    if system.argv and not system.agent:
        watcher.add_program(system.argv)
    return caller


def _live_files(setup: SystemSetup, caller: Caller) -> list[str]:
    if setup.system.agent:
        return []  # It works on a copy.
    # A function runs from the bytes that were hashed, and requests are made from the prompts that were.
    read_once = setup.code_files() if _is_in_process(setup.system) else {}
    code = {project_path(setup.root, path) for path in setup.listed_files}
    if not caller.is_remote:
        code.update(setup.code_files())
    live = sorted(code - read_once.keys())
    if not caller.is_remote:
        live += setup.prompt_files()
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
