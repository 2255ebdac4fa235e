"""From what a caller asks for to a plan, with its system loaded."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypedDict

import msgspec

from evalstore.project.config import FILE_NAME, read_systems
from evalstore.project.run_names import resolve_run
from evalstore.project.workspace import Workspace, choose_system
from evalstore.systems.system import System
from evalstore.text import as_names
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.runner.runner import Progress
    from evalstore.runs.plan import Plan


class RunOptions(TypedDict, total=False):
    ref: str | None
    split: str | None
    repeats: int | None
    limit: int | None
    ids: Sequence[str] | None
    note: str | None
    concurrency: int | None
    timeout: float | None
    resume: bool
    reuse: str | None
    retry_errors: str | None
    at: str | None
    max_cost: float | None
    judge: bool
    # The address of a Dask scheduler.
    cluster: str | None
    progress: "Callable[[Progress], None] | None"
    # Gets the notes that are known before the first call.
    notify: Callable[[str], None] | None


@contextmanager
def planned(space: Workspace, name: str | None, options: RunOptions) -> Iterator["Plan"]:
    # Only a run needs these, and they are slow to import.
    from evalstore.runs.benchmarks import CASE
    from evalstore.runs.plan import Plan
    from evalstore.runs.unfinished import Selection
    from evalstore.systems.loading import load_system

    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"run() has no option {unknown.pop()!r}")
    if options.get("reuse") and options.get("retry_errors"):
        raise InputError(
            "give a run to reuse, or a run whose errors are to be asked again, not both",
            "leave out --reuse or --retry-errors",
        )
    with ExitStack() as stack:
        redactor = stack.enter_context(space.environment())
        root, systems, moved, commit = space.root, space.config.systems, None, None
        if revision := options.get("at") or _commit_to_go_on_at(space, name, options):
            from evalstore.runs.checkouts import checked_out

            commit, root, moved = stack.enter_context(checked_out(space.root, revision))
            if not (root / FILE_NAME).is_file():
                raise InputError(f"there was no {FILE_NAME} at {revision}", "name a later commit")
            systems = read_systems(root / FILE_NAME)
        judges = space.config.systems.keys() - space.config.candidates.keys() - {name}
        name, system = choose_system({key: each for key, each in systems.items() if key not in judges}, name)
        pace: dict[str, Any] = {
            key: value for key in ("concurrency", "timeout") if (value := options.get(key)) is not None
        }
        # Prices are no part of what a system is, so an older commit's may have today's.
        if not system.prices and (today := space.config.systems.get(name)) and today.model == system.model:
            pace["prices"] = today.prices
        system = System(**msgspec.structs.asdict(system) | pace)
        chosen = options.get("ids")
        selection = Selection(
            split=None if system.benchmark else options.get("split"),
            repeats=options.get("repeats"),
            limit=options.get("limit"),
            cases=None if chosen is None else as_names(chosen),
            ref=options.get("ref"),
            note=redactor.redact(options.get("note")),
            reuse=options.get("reuse"),
            retry=options.get("retry_errors"),
            at=commit,
        )
        asked = space.with_cases([CASE]) if system.benchmark else space
        # Cases that cannot be read are found before any code is loaded.
        asked.dataset()
        loaded = stack.enter_context(load_system(space.store.objects, root, name, system, redactor, moved))
        yield Plan(asked, loaded, selection, resume=options.get("resume", False))


def _commit_to_go_on_at(space: Workspace, name: str | None, options: RunOptions) -> str | None:
    """A run that was made at a commit is resumed or retried there."""
    from evalstore.runs.unfinished import newest_unfinished

    if options.get("resume") and (header := newest_unfinished(space.store, name)):
        return header.selection.at
    if retried := options.get("retry_errors"):
        return resolve_run(space, retried).record.at
    return None
