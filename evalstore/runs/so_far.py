"""Runs of the cases that stopped runs have all answered. The journals stay as they are, to be resumed."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evalstore.runner.journal import each_result, read_header
from evalstore.runs.ledgers import Ledger
from evalstore.runs.plan import Plan
from evalstore.runs.record import Run
from evalstore.runs.recording import Recording
from evalstore.runs.unfinished import RunHeader
from evalstore.store.store import Store

_NOTE = "only the cases that a stopped sweep had answered"


class _Journalled(NamedTuple):
    path: Path
    header: RunHeader
    lines: int
    # For each trial that has a result, the number of its line.
    results: dict[tuple[str, int], int]


def runs_so_far(store: Store, plans: Sequence[Plan], ledgers: Sequence[Ledger]) -> list[Run]:
    """One for each plan, or none where no case has all its trials in all of them."""
    cases = set(compress(plans[0].dataset.ids, plans[0].asked))
    sources: list[Run | _Journalled] = []
    for plan, ledger in zip(plans, ledgers, strict=True):
        if plan.finished:
            sources.append(plan.finished)
            continue
        if not ledger.stage.journal or not (journal := _read(plan, store.journals / ledger.stage.journal)):
            return []
        sources.append(journal)
        cases &= {case for case, count in Counter(case for case, _ in journal.results).items() if count == plan.repeats}
    if not cases:
        return []
    return [
        source if isinstance(source, Run) else _sealed(store, plan, source, cases)
        for plan, source in zip(plans, sources, strict=True)
    ]


def _read(plan: Plan, path: Path) -> _Journalled | None:
    """None without an answer: rejections alone may be about the settings."""
    if not (header := read_header(path, RunHeader)):
        return None
    kept, results, count, has_answer = set(plan.kept.values()), {}, 0, False
    for count, line in enumerate(each_result(path), 1):
        if (count > plan.earlier_lines or count - 1 in kept) and line.fault != "network":
            results[line.id, line.trial] = count - 1
            has_answer = has_answer or not line.fault
    return _Journalled(path, header, count, results) if has_answer else None


def _sealed(store: Store, plan: Plan, journal: _Journalled, cases: set[str]) -> Run:
    part = copy(plan)
    part.asked, part.total = [case in cases for case in plan.dataset.ids], len(cases) * plan.repeats
    part.partial, part.ref, part.selection = True, None, replace(plan.selection, note=_NOTE)
    part.earlier_lines = journal.lines
    part.kept = {trial: number for trial, number in journal.results.items() if trial[0] in cases}
    return Recording(store, part).seal(journal.path, journal.header)
