"""What the readers of production's traces and chats share: a run with no secret in it, a sample, and its cases."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalstore.formats.source import Batch, Source
from evalstore.formats.spool import Spool
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.runs.record import LogInfo
from evalstore.secrets.shapes import may_have_keys, without_keys
from evalstore.systems.calls import TrialResult
from evalstore.systems.pricing import Pricer
from evalstore.systems.system import System
from evalstore.systems.transcripts.usage import add_usage
from evalstore.text import as_text
from evalstore.values import Row
from evalstore_objects import InputError, canonical, hash_of


class RandomSample(NamedTuple):
    """A random `size` of the items. One seed always draws the same ones, and a larger sample holds a smaller one."""

    size: int
    seed: int

    def of(self, keys: Iterable[Any]) -> set[Any]:
        return set(heapq.nsmallest(self.size, set(keys), key=self._rank))

    def of_rows(self, rows: list[Row]) -> list[int]:
        """Their places, in order."""
        texts = list(map(as_text, rows))
        return sorted(heapq.nsmallest(self.size, range(len(rows)), key=lambda at: self._rank(texts[at])))

    def of_source(self, source: Source) -> Source:
        batches = list(source.batches())
        rows, places = [row for each in batches for row in each.rows], [at for each in batches for at in each.places]
        drawn = self.of_rows(rows)
        return source._replace(batches=lambda: iter([Batch([rows[at] for at in drawn], [places[at] for at in drawn])]))

    def of_run(self, run: LoggedRun) -> LoggedRun:
        """With every trial of the cases that are drawn."""
        drawn = self.of(trial.case_key for trial in run.samples())
        return run._replace(samples=lambda: (each for each in run.samples() if each.case_key in drawn), planned=None)

    def _rank(self, key: Any) -> str:
        return hash_of("sample", canonical.encode([self.seed, key]))


def as_sample(size: int | None, seed: int) -> RandomSample | None:
    if size is not None and size < 1:
        raise InputError(f"a sample cannot have {size} cases", "give 1 or more")
    return None if size is None else RandomSample(size, seed)


def production_run(tool: str, path: Path, trials: Callable[[list[str]], Iterable[LoggedTrial]]) -> LoggedRun:
    """`trials` is called once, with a list for its notes. The file is not kept: it holds more than the trials do."""
    notes: list[str] = []
    return LoggedRun(LogInfo(tool=tool), _Trials(lambda: trials(notes)), [path], keeps_files=False, notes=notes)


class _Trials:
    """They are priced and redacted once, and wait on disk."""

    def __init__(self, read: Callable[[], Iterable[LoggedTrial]]) -> None:
        self._read = read

    def __call__(self) -> Iterator[LoggedTrial]:
        for place in range(len(self._spool)):
            trial = LoggedTrial(*canonical.decode(self._spool[place]))
            yield trial._replace(result=msgspec.convert(trial.result, TrialResult))

    @cached_property
    def _spool(self) -> Spool:
        spool, pricer = Spool(), Pricer(System(python=str))
        for trial in self._read():
            trial.result.cost = pricer.cost_of_call(trial.result)
            add_usage(trial.result, pricer)
            data = canonical.encode(tuple(trial))
            if may_have_keys(data) and (clean := without_keys(plain := canonical.decode(data))) != plain:
                clean[LoggedTrial._fields.index("result")]["redacted"] = True
                data = canonical.encode(clean)
            spool.append(data)
        return spool


def cases_source(run: LoggedRun, name: str, unit: str) -> Source:
    """A run's cases as rows, without its answers. `unit` is what each one is in the file."""

    def batches() -> Iterator[Batch]:
        rows = [_case_row(trial) for trial in run.samples()]
        yield Batch(rows, range(1, len(rows) + 1))

    return Source(name, unit, batches)


def _case_row(trial: LoggedTrial) -> Row:
    row = trial.fields | {"id": trial.id, "input": trial.input, "expected": trial.expected}
    return {name: value for name, value in row.items() if value is not None}


def request_in(events: list[Row]) -> Any:
    """What a chat asks: its turns up to the user's last, or the text of its only one. None if the user says nothing.

    The system message is prompt, and tools' results are the work of the app that was logged.
    """
    turns = turns_in(events)
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    return turns[0]["content"] if len(turns) == 1 else turns or None


def as_messages(request: Any) -> list[Row]:
    return [{"role": "user", "content": request}] if type(request) is str else request or []


def turns_in(events: list[Row]) -> list[Row]:
    """The user's and the assistant's messages, with those in a row from one of them joined."""
    turns: list[Row] = []
    for event in events:
        if event["type"] == "message" and event.get("role") in ("user", "assistant") and event.get("text"):
            if turns and turns[-1]["role"] == event["role"]:
                turns[-1]["content"] += f"\n\n{as_text(event['text'])}"
            else:
                turns.append({"role": event["role"], "content": as_text(event["text"])})
    return turns


def reply_in(events: list[Row]) -> tuple[str, list[Row]] | None:
    """The text and the tool calls of the assistant's last message, or None if it has none."""
    texts: list[str] = []
    calls: list[Row] = []
    for event in reversed(events):
        if event["type"] == "tool_call":
            calls.insert(0, {"name": event.get("name"), "arguments": event.get("input")})
        elif event["type"] == "message" and event.get("role") == "assistant":
            texts.insert(0, as_text(event.get("text") or ""))
        elif (texts or calls) and event["type"] in ("message", "tool_result"):
            break
    return ("\n\n".join(texts), calls) if texts or calls else None
