"""Each measure over a series of runs."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.analysis.history import LogEntry
from evalstore.analysis.repeats import repeats
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.project.opened import OpenProject
from evalstore.render.measures import measure_label
from evalstore.runs.record import Run
from evalstore.stats.intervals import Interval


class Step(NamedTuple):
    entry: LogEntry
    value: float
    interval: Interval


def time_of(entry: LogEntry) -> str:
    return entry.info.started or entry.time


def split_of(entry: LogEntry) -> str:
    """The split that its figures are of: the one that is shown, or the run's own where that is only a part of it."""
    is_wide = entry.split in (ALL, f"all but {HOLDOUT}")
    return entry.info.split if is_wide and entry.info.split != ALL else entry.split


def trends(project: OpenProject, entries: Sequence[LogEntry]) -> dict[str, list[Step]]:
    """Oldest first, and without tries on a few cases. Each split has plots of its own.

    k is the fewest trials of the runs that have several.
    """
    whole = sorted((entry for entry in entries if entry.measures and not entry.info.partial), key=time_of)
    k = str(min((entry.info.repeats for entry in whole if entry.info.repeats > 1), default=1))
    means: dict[str, list[Step]] = {}
    passes: dict[str, list[Step]] = {}
    for entry in whole:
        within = "" if split_of(entry) == ALL else f" in {split_of(entry)}"
        for name, score in entry.measures.items():
            if score.mean is not None and score.interval:
                means.setdefault(measure_label(name + within, score), []).append(
                    Step(entry, score.mean, score.interval)
                )
        if entry.info.repeats > 1:
            scored = project.suite.glance_at([Run(project.store.objects, entry.info.hash)], entry.selection)
            for name, own in repeats(scored, ()).measures.items():
                if not own.pass_at:
                    continue
                passes.setdefault(f"{name}, pass@{k}{within}", []).append(
                    Step(entry, own.pass_at[k], own.pass_at_intervals[k])
                )
                passes.setdefault(f"{name}, pass^{k}{within}", []).append(
                    Step(entry, own.pass_all[k], own.pass_all_intervals[k])
                )
    return means | passes
