"""Names the runs in logs, puts them in the order in which they were made, and pairs like with like."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from evalstore.importers.base import LoggedRun
from evalstore.importers.registry import reading
from evalstore.text import quoted
from evalstore_objects import InputError

_DATE_AND_TIME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)[T_-](\d\d)-?(\d\d)-?(\d\d)")


class NamedRun(NamedTuple):
    """A logged run, with the RUN argument that names it alone."""

    name: str
    logged: LoggedRun

    def has_samples(self) -> bool:
        with reading(self.name):
            return any(True for _ in self.logged.samples())

    @property
    def subject(self) -> tuple[str, str | None]:
        """What runs of two logs share if one is the other made again."""
        return self.logged.info.tool, self.logged.task or self.logged.info.part


def part_name(run: LoggedRun) -> str:
    """What follows the # in its name, as that reads once it has been part of a path."""
    return re.sub(r"/(\.?/)+", "/", run.info.part or "").rstrip("/.")


def pick(runs: Sequence[LoggedRun], path: Path, part: str | None) -> LoggedRun:
    """The run that `part` names: by its number, its name, or any piece of its name that no other has."""
    names = list(map(part_name, runs))
    if part and part.isdecimal() and 1 <= int(part) <= len(runs):
        return runs[int(part) - 1]
    wanted = (part or "").rstrip(".")
    fitting = [at for at, name in enumerate(names) if wanted and name == wanted]
    if not fitting:
        fitting = [at for at, name in enumerate(names) if wanted.lower() in name.lower()]
    if len(fitting) == 1:
        return runs[fitting[0]]
    if not runs:
        raise InputError(f"{path} has no results", "give the log of a run that has finished")
    problem = f"{quoted(part)} does not pick one of the runs in {path}" if part else f"{path} holds {len(runs)} runs"
    listed = ""
    for number, (run, name) in enumerate(zip(runs, names, strict=True), 1):
        source = f"  ({run.files[0].name})" if path.is_dir() and run.files and not run.task else ""
        listed += f"\n  {path}#{number}  {name}{source}"
    raise InputError(f"{problem}:{listed}", f"name one, or see them all with: evalstore score {path}")


def start_time(run: LoggedRun) -> tuple[float, float]:
    """By what the log says, or else the date in its name. When its file was written breaks a tie, or stands in."""
    file = run.files[0] if run.files else None
    written = file.stat().st_mtime if file else 0
    with suppress(ValueError, OverflowError):
        if run.info.started:
            started = datetime.fromisoformat(run.info.started)
            return started.replace(tzinfo=started.tzinfo or UTC).timestamp(), written
        if file and (found := _DATE_AND_TIME.search(file.name)):
            return datetime.strptime("".join(found.groups()), "%Y%m%d%H%M%S").astimezone().timestamp(), written
    return written, written


def pairs_within(runs: Sequence[NamedRun]) -> list[tuple[NamedRun, NamedRun]]:
    """Of runs in the order in which they were made: the last two of each subject, or the only two that there are."""
    by_subject: dict[tuple[str, str | None], list[NamedRun]] = {}
    for run in runs:
        by_subject.setdefault(run.subject, []).append(run)
    if len(runs) == 2 and _may_pair(*runs):
        return [(runs[0], runs[1])]
    return [(own[-2], own[-1]) for own in by_subject.values() if len(own) > 1]


def pairs_between(before: Sequence[NamedRun], after: Sequence[NamedRun]) -> list[tuple[NamedRun, NamedRun]]:
    """Each subject's last run on either side. Where one is left over on each, such as an edited prompt, those too."""
    old, new = latest_of_each(before), latest_of_each(after)
    pairs = [(first, second) for second in new for first in old if _is_like(first, second, old, new)]
    left_old = [run for run in old if not any(run is pair[0] for pair in pairs)]
    left_new = [run for run in new if not any(run is pair[1] for pair in pairs)]
    if len(left_old) == len(left_new) == 1 and _may_pair(left_old[0], left_new[0]):
        pairs.append((left_old[0], left_new[0]))
    return pairs


def latest_of_each(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """Without the runs that a later log has made again. Runs of one log all stay, though their names be alike."""
    latest = {run.subject: run.logged.files for run in runs}
    return [run for run in runs if run.logged.files == latest[run.subject]]


def _is_like(first: NamedRun, second: NamedRun, old: Sequence[NamedRun], new: Sequence[NamedRun]) -> bool:
    """Runs that have one name in their log, as one provider with two settings has, pair in their order."""

    def copy_number(run: NamedRun, among: Sequence[NamedRun]) -> int:
        return [each.name for each in among if each.subject == run.subject].index(run.name)

    return first.subject == second.subject and copy_number(first, old) == copy_number(second, new)


def _may_pair(first: NamedRun, second: NamedRun) -> bool:
    return first.logged.task == second.logged.task or None in (first.logged.task, second.logged.task)
