"""What a command has done and spent, kept until it ends, so that `--resume` goes on with the whole command."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalstore.runner.budget import Budget, Charge
from evalstore.runner.control import Control
from evalstore.runner.journal import Journal, read_header, read_lines
from evalstore.runs.provenance import now
from evalstore.store.store import Store
from evalstore_objects import InputError, canonical


class LedgerHeader(Struct, frozen=True, kw_only=True):
    # A system's name, or what is being judged.
    subject: str
    # The same in all ledgers of one command.
    command: str
    started: str
    # Those that say what a run covers.
    options: dict[str, Any]
    is_resume: bool


class Stage(Struct, frozen=True):
    """How far the command has come with a subject: the name of its journal, and the ID of its run."""

    journal: str | None
    run: str | None
    is_done: bool


class BatchedLine(Struct, frozen=True):
    """Whether the command asks in batches from here on."""

    is_batched: bool


class LedgerEntry(NamedTuple):
    path: Path
    header: LedgerHeader

    def stage(self) -> Stage:
        return self._stages()[-1]

    def runs(self) -> list[str]:
        """The IDs of those that it has sealed."""
        return list(dict.fromkeys(stage.run for stage in self._stages() if stage.run))

    def is_batched(self) -> bool:
        lines = [BatchedLine(is_batched=False)]
        with suppress(FileNotFoundError):
            lines += read_lines(self.path, BatchedLine)
        return lines[-1].is_batched

    def _stages(self) -> list[Stage]:
        stages = [Stage(None, None, is_done=False)]
        with suppress(FileNotFoundError):
            stages += read_lines(self.path, Stage)
        return stages


class Ledger:
    """A command has one for each of its subjects. Open means locked."""

    def __init__(self, entry: LedgerEntry, file: Journal) -> None:
        self.path, self.header = entry
        self._file = file
        self.stage = entry.stage()
        self.is_batched = entry.is_batched()
        self.is_blank = self.stage.journal is None

    def charge(self, charge: Charge) -> None:
        self.is_blank = False
        self._file.append(canonical.encode(charge))

    def advance(self, **reached: Any) -> None:
        self.stage, self.is_blank = replace(self.stage, **reached), False
        self._file.append(canonical.encode(self.stage))

    def set_batched(self, is_batched: bool) -> None:
        if is_batched != self.is_batched:
            self.is_batched, self.is_blank = is_batched, False
            self._file.append(canonical.encode(BatchedLine(is_batched)))
            self._file.sync()

    def charging(self, control: Control) -> Control:
        return control._replace(on_charge=self.charge)


def stopped_ledger(store: Store, subject: str, options: Mapping[str, Any]) -> LedgerEntry | None:
    """The newest one whose command had these options, or else the newest."""
    own = [entry for entry in _entries(store) if entry.header.subject == subject]
    agreeing = (entry for entry in own if entry.header.options | dict(options) == entry.header.options)
    return next(agreeing, own[0] if own else None)


def ledger_of_run(store: Store, run_id: str) -> LedgerEntry | None:
    """That of a command that sealed this run, and was stopped before its verdicts were in."""
    stages = ((entry, entry.stage()) for entry in _entries(store))
    return next((entry for entry, stage in stages if stage.run == run_id and not stage.is_done), None)


@contextmanager
def ledgers_for(
    store: Store,
    subjects: Mapping[str, LedgerEntry | None],
    options: Mapping[str, Any],
    control: Control,
    *,
    is_resume: bool,
) -> Iterator[tuple[list[Ledger], Control]]:
    """Goes on with each subject's stopped ledger, or begins one. The control gets a budget with what they spent."""
    command, folder = os.urandom(6).hex(), store.journals / "commands"
    ledgers: list[Ledger] = []
    with store.objects.writing():
        pass  # Makes the store, where this is its first command.
    try:
        with ExitStack() as stack:
            for place, (subject, entry) in enumerate(subjects.items()):
                if entry is None:
                    header = LedgerHeader(
                        subject=subject, command=command, started=now(), options=dict(options), is_resume=is_resume
                    )
                    entry = LedgerEntry(folder / f"{command}-{place}.jsonl", header)
                    file = Journal.create(*entry)
                else:
                    file = Journal(entry.path)
                ledgers.append(Ledger(entry, stack.enter_context(closing(file))))
            spent = (charge for ledger in ledgers for charge in read_lines(ledger.path, Charge))
            yield ledgers, control._replace(budget=Budget(control.max_cost, spent))
            for ledger in ledgers:
                # A resume that asked for less has left its journal unfinished.
                if not has_journal(store, ledger.stage):
                    ledger.advance(is_done=True)
    finally:
        if all(ledger.is_blank for ledger in ledgers):
            _remove([ledger.path for ledger in ledgers if ledger.header.command == command])
    _remove(_finished(store, ledgers))


def _finished(store: Store, ledgers: Sequence[Ledger]) -> list[Path]:
    """Those of commands that are done with every subject, and older ones that these have taken the place of."""
    own = {ledger.header.subject: ledger.header for ledger in ledgers if ledger.stage.is_done}
    finished, remaining = [], []
    for entry in _entries(store):
        stage, newer = entry.stage(), own.get(entry.header.subject)
        is_replaced = newer and newer != entry.header and not has_journal(store, stage)
        if newer and is_replaced and (newer.options == entry.header.options or (stage.journal and not stage.run)):
            finished.append(entry.path)
        else:
            remaining.append((entry, stage))
    going_on = {entry.header.command for entry, stage in remaining if not stage.is_done}
    return finished + [entry.path for entry, _ in remaining if entry.header.command not in going_on]


def _remove(paths: Sequence[Path]) -> None:
    for path in paths:
        # Another process may be using it.
        with suppress(InputError):
            Journal(path, patience=0).remove()


def has_journal(store: Store, stage: Stage) -> bool:
    return stage.journal is not None and (store.journals / stage.journal).exists()


def _entries(store: Store) -> list[LedgerEntry]:
    """Newest first."""
    paths = (store.journals / "commands").glob("*.jsonl")
    found = [LedgerEntry(path, header) for path in paths if (header := read_header(path, LedgerHeader))]
    return sorted(found, key=lambda entry: entry.header.started, reverse=True)
