"""Asks a grader through the runner, as a system is asked."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from evalstore.runner.budget import Account
from evalstore.runner.control import Control
from evalstore.runner.journal import Journal, each_result
from evalstore.runner.journal_reads import journalling_reads
from evalstore.runner.runner import Job, run_jobs
from evalstore.runner.stop_rules import StopRule
from evalstore.runner.targets import Target, program_target
from evalstore.scorers.checks import Check
from evalstore.scorers.context import ScorerContext
from evalstore.systems.calls import Question
from evalstore.systems.watching.watcher import Watcher

T = TypeVar("T")


def ask_grader(
    target: Target,
    questions: Iterator[Question],
    total: int,
    path: Path,
    control: Control,
    stop_rules: Sequence[StopRule] = (),
    watcher: Watcher | None = None,
    account: Account | None = None,
) -> None:
    """The replies are added to the journal at `path`, and are on disk however it ends."""
    with closing(Journal(path) if path.exists() else Journal.create(path, {})) as journal:
        try:
            with journalling_reads(watcher, journal):
                run_jobs(
                    [Job(target, questions, journal, total=total, stop_rules=stop_rules, account=account)], control
                )
        finally:
            journal.sync()


def run_checks(
    check: Callable[[T, threading.Event], Check],
    items: Mapping[str, T],
    path: Path,
    context: ScorerContext,
    control: Control,
) -> None:
    """For a `check` that runs a program on an item, and ends it when the event is set. Programs run on this machine."""
    target = program_target(lambda question, stop: list(check(question.input, stop)), context.root, context.redactor)
    questions = (Question(key, 1, item, "") for key, item in items.items())
    ask_grader(target, questions, len(items), path, control._replace(executor=None))


def journalled_checks(path: Path) -> dict[str, Check]:
    """What `run_checks` has found, by each item's key."""
    if not path.exists():
        return {}
    return {
        line.id: Check(*line.output) if line.error is None else Check(None, f"it cannot be run: {line.error}")
        for line in each_result(path)
    }
