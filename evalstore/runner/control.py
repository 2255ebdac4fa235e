"""How the caller of a run follows it, limits it and stops it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from evalstore.runner.budget import Account, Budget, Charge, OverBudget
from evalstore.systems.calls import Halt
from evalstore_objects import EvalstoreError

if TYPE_CHECKING:
    from evalstore.runner.executors import Executor


class Progress(NamedTuple):
    done: int
    total: int
    errors: int


class Control(NamedTuple):
    progress: Callable[[Progress], None] | None = None
    # Gets the notices that are known before the first call.
    notify: Callable[[str], None] | None = None
    max_cost: float | None = None
    stop: threading.Event | None = None
    # Without one, the calls are made in this process.
    executor: "Executor | None" = None
    # All of the command's calls are charged to this, and each charge is given to `on_charge`.
    budget: Budget | None = None
    on_charge: Callable[[Charge], None] | None = None

    def account(self, payer: str) -> Account:
        return Account(self.budget or Budget(self.max_cost), payer, self.on_charge)


class RunStopped(EvalstoreError):
    """The run could not finish. Its answers so far are kept."""

    status = 4


class CostLimitReached(RunStopped):
    """It was `--max-cost` that stopped it."""


def stopped(subject: str, error: BaseException, saved: str, resume_command: str) -> RunStopped:
    """The error that tells the user why `subject` stopped, what is `saved`, and how to go on."""
    cause = "" if isinstance(error, KeyboardInterrupt) else f": {error}"
    remedy = f"{error.remedy}, then " if isinstance(error, Halt) and error.remedy else ""
    kind = CostLimitReached if isinstance(error, OverBudget) else RunStopped
    return kind(f"{subject} was stopped{cause}\n{saved}", f"{remedy}resume with: {resume_command}")
