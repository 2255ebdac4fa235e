"""Finds the journal that `--resume` goes on with, and says what a plain run leaves aside."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalstore.runner.journal import each_result, is_open, read_modules, read_reads, remove_journal
from evalstore.runs.record import Run
from evalstore.runs.unfinished import Selection, UnfinishedRun, is_superseded, unfinished
from evalstore.store.store import Store
from evalstore.systems.loading import LoadedSystem, differences
from evalstore.text import counted, some
from evalstore_objects import InputError


class Resume(NamedTuple):
    """How far the stopped command had come with a system. With neither a journal nor a run, it had not begun."""

    journal: str | None = None
    # There are several where earlier resumes had other options.
    runs: Sequence[Run] = ()
    # Where it had not begun: the fields of the selection that it was to ask.
    owed: dict[str, Any] | None = None
    # No stopped command is known, so any unfinished run of the system will do.
    is_unknown: bool = False


def journals_to_resume(store: Store, loaded: LoadedSystem, given: Selection, resume: Resume) -> list[UnfinishedRun]:
    """The journal to go on with, then those of other attempts at the same run, whose answers it takes in.

    Raises when the journal that the user must mean no longer fits the system.
    """
    own = list(_journals_of(store, loaded, given.at))
    if not resume.journal and not resume.is_unknown:
        return [] if resume.runs else _attempts_at(store, loaded, given, own)
    own.sort(key=lambda each: (not _was_asked_for(each, given), each.path.name != resume.journal))
    refusal = None
    for journal in own:
        if not (changed := _changes(loaded, journal)):
            others = [each for each in own if each is not journal]
            return [journal, *_attempts_at(store, loaded, journal.header.selection, others)]
        # Where it holds no answer, the change is likely what mends it.
        if not refusal and not is_superseded(store, journal.header) and _answers_in(journal):
            name = loaded.name
            refusal = InputError(
                f"the unfinished run of {name} cannot resume, because the system has changed since: {some(changed)}",
                f"undo that and resume, or start afresh with: evalstore run {name}",
            )
    if refusal:
        raise refusal
    return []


def notices_of_unfinished(store: Store, loaded: LoadedSystem, at: str | None) -> Iterator[str]:
    """For a new run: the saved answers that it does not use."""
    for journal in _journals_of(store, loaded, at):
        if _can_be_taken_up(store, loaded, journal) and (answers := _answers_in(journal)):
            command = resume_command([loaded.name], journal.header.selection)
            yield (
                f"this is a new run, and {loaded.name} has an unfinished one with {counted(answers, 'saved answer')}; "
                f"resume it with: {command}"
            )


def drop_empty_attempts(store: Store, loaded: LoadedSystem, selection: Selection) -> None:
    """Once a run is sealed, a stopped attempt at it that saved nothing could only be resumed by paying again."""
    for journal in list(_journals_of(store, loaded, selection.at)):
        if journal.header.selections == [selection] and not is_open(journal.path) and not _answers_in(journal):
            remove_journal(journal.path)


def resume_command(systems: list[str], selection: Selection) -> str:
    """With the options that tell this run from another unfinished one."""
    words = ["evalstore", "run", *systems, "--resume"]
    options = {"--split": selection.split, "--repeats": selection.repeats, "--limit": selection.limit}
    for option, value in (options | {"--as": selection.ref}).items():
        if value is not None:
            words += [option, str(value)]
    return shlex.join(words)


def _journals_of(store: Store, loaded: LoadedSystem, at: str | None) -> Iterator[UnfinishedRun]:
    for journal in unfinished(store.journals):
        if (journal.header.system, journal.header.selection.at) == (loaded.name, at):
            yield journal


def _attempts_at(
    store: Store, loaded: LoadedSystem, selection: Selection, journals: list[UnfinishedRun]
) -> list[UnfinishedRun]:
    """Another command made these, so their answers are taken only where hashes show that the system is the same."""
    if not loaded.is_provable:
        return []
    return [
        journal
        for journal in journals
        if (journal.header.selection, journal.header.others) == (selection, [])
        and _can_be_taken_up(store, loaded, journal)
    ]


def _can_be_taken_up(store: Store, loaded: LoadedSystem, journal: UnfinishedRun) -> bool:
    # Another process may have finished it since it was listed.
    with suppress(FileNotFoundError):
        return not (is_superseded(store, journal.header) or is_open(journal.path) or _changes(loaded, journal))
    return False


def _was_asked_for(journal: UnfinishedRun, given: Selection) -> bool:
    scope = Selection(split=given.split, repeats=given.repeats, limit=given.limit, cases=given.cases, ref=given.ref)
    return any(scope.over(each) == each for each in journal.header.selections)


def _changes(loaded: LoadedSystem, journal: UnfinishedRun) -> list[str]:
    path, header = journal
    files = header.prompt.files | header.code.files | read_modules(path)
    return differences(loaded, header.definition, files, read_reads(path))


def _answers_in(journal: UnfinishedRun) -> int:
    """0 where another process has finished it since it was listed."""
    with suppress(FileNotFoundError):
        return sum(not line.fault for line in each_result(journal.path))
    return 0
