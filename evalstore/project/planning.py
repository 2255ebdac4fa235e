"""From what a caller asks for to a plan, with its system loaded."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from evalstore.cases.dataset import Dataset
from evalstore.project.benchmarks import own_cases_of
from evalstore.project.config import FILE_NAME, Config, choose_system, read_systems
from evalstore.project.current_cases import CurrentCases
from evalstore.project.label_check import check_labels
from evalstore.project.opened import OpenProject
from evalstore.project.run_options import RunOptions
from evalstore.project.simulated_user import with_todays_user
from evalstore.runner.journal import read_header
from evalstore.runs.plan import Plan
from evalstore.runs.resuming import Resume
from evalstore.runs.unfinished import RunHeader, Selection, newest_unfinished
from evalstore.scorers.selection import validate_before_run
from evalstore.secrets.redaction import Redactor
from evalstore.systems.loading import LoadedSystem, load_system
from evalstore.systems.modules import RepositoryCopy
from evalstore.systems.system import System
from evalstore.systems.users import with_simulator
from evalstore.text import as_names
from evalstore_objects import InputError


@contextmanager
def planned(project: OpenProject, name: str | None, options: RunOptions, resume: Resume | None) -> Iterator[Plan]:
    """It finds all that can be found wrong before a call is paid for."""
    _check_options(options)
    prepare_scorers(project)
    revision = options.get("at") or _commit_to_go_on_at(project, name, options, resume)
    with _system_found(project, name, options, revision) as found, ExitStack() as stack:
        own_cases, ids = own_cases_of(found.system), options.get("ids")
        selection = Selection(
            split=None if own_cases else options.get("split"),
            repeats=options.get("repeats"),
            limit=options.get("limit"),
            cases=None if ids is None else as_names(ids),
            ref=options.get("ref"),
            note=found.redactor.redact(options.get("note")),
            reuse=options.get("reuse"),
            retry=options.get("retry_errors"),
            at=found.commit,
        )
        cases = CurrentCases(project.root, project.store, Config(), own_cases) if own_cases else project.cases
        with cases.being_read():
            loaded = stack.enter_context(_loaded(project, found))
        plan = Plan(project.store, cases.dataset(), loaded, selection, project.runs.resolve, resume=resume)
        if not own_cases:
            check_cases(project, plan.dataset, plan.asked)
        yield plan


@contextmanager
def system_loaded(project: OpenProject, name: str | None, revision: str | None) -> Iterator[LoadedSystem]:
    """The system as it is now, or as it was at a commit."""
    with _system_found(project, name, {}, revision) as found, _loaded(project, found) as loaded:
        yield loaded


def prepare_scorers(project: OpenProject) -> None:
    with project.suite.context() as context:
        for name, scorer in project.config.scorers.items():
            scorer.prepare(name, context)


def check_cases(project: OpenProject, dataset: Dataset, asked: list[bool]) -> None:
    """Raises InputError where a scorer could not score these cases."""
    validate_before_run(project.config.scorers, dataset)
    check_labels(project.config.scorers, dataset, asked)


class _FoundSystem(NamedTuple):
    name: str
    system: System
    root: Path
    redactor: Redactor
    commit: str | None
    copy: RepositoryCopy | None


@contextmanager
def _system_found(
    project: OpenProject, name: str | None, options: RunOptions, revision: str | None
) -> Iterator[_FoundSystem]:
    """Inside, the process has the project's environment, and is in the checkout of the `revision`."""
    with ExitStack() as stack:
        root, systems, copy, commit = project.root, project.config.systems, None, None
        if revision:
            from evalstore.runs.checkouts import checked_out  # Few runs need it.

            commit, root, copy = stack.enter_context(checked_out(project.root, revision))
            if not (root / FILE_NAME).is_file():
                hint = "name a later commit; a pull request that adds the file has nothing to be compared with"
                raise InputError(f"there was no {FILE_NAME} at {revision}", hint)
            systems = read_systems(root / FILE_NAME)
        redactor = stack.enter_context(project.environment(commit_root=root if commit else None))
        name, system = _system_to_ask(project.config, systems, name, options)
        if commit and (today := project.config.systems.get(name)):
            system = with_todays_user(system, with_simulator(name, today, project.config.systems), project.root, root)
        yield _FoundSystem(name, system, root, redactor, commit, copy)


@contextmanager
def _loaded(project: OpenProject, found: _FoundSystem) -> Iterator[LoadedSystem]:
    objects = project.store.objects
    with load_system(objects, found.root, found.name, found.system, found.redactor, found.copy) as loaded:
        if found.system.agent:
            from evalstore.project.hiding import hide_answers  # Brings the sandbox, which only agents need.

            hide_answers(project, loaded)
        yield loaded


def _check_options(options: RunOptions) -> None:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"run() has no option {unknown.pop()!r}")
    if options.get("reuse") and options.get("retry_errors"):
        raise InputError(
            "a run can reuse answers or retry errors, but not both",
            "leave out --reuse or --retry-errors",
        )


def _commit_to_go_on_at(
    project: OpenProject, name: str | None, options: RunOptions, resume: Resume | None
) -> str | None:
    """A run that was made at a commit is resumed or retried there."""
    if resume and resume.journal and (header := read_header(project.store.journals / resume.journal, RunHeader)):
        return header.selection.at
    if resume and resume.is_unknown and (header := newest_unfinished(project.store, name)):
        return header.selection.at
    if retried := options.get("retry_errors"):
        return project.runs.resolve(retried).record.at
    return None


def _system_to_ask(
    config: Config, systems: Mapping[str, System], name: str | None, options: RunOptions
) -> tuple[str, System]:
    """One of `systems`, which may be an older commit's, at the pace that the options set."""
    judges = config.systems.keys() - config.candidates.keys() - {name}
    name, system = choose_system({key: each for key, each in systems.items() if key not in judges}, name)
    settings = asdict(with_simulator(name, system, systems))
    for key in ("concurrency", "timeout"):
        if options.get(key) is not None:
            settings[key] = options.get(key)
    # Prices are no part of what a system is, so an older commit's may have today's.
    if not system.prices and (today := config.systems.get(name)) and today.model == system.model:
        settings["prices"] = today.prices
    try:
        return name, System(**settings)
    except ValueError as error:
        raise InputError(f"the system {name}: {error}", "give --timeout and --concurrency a finite number") from None
