"""Calls a benchmark script: a command whose last line holds its scores."""

import math
from contextlib import suppress
from typing import Any

from evalstore.systems.calls import Caller, CaseError, Question, TrialResult
from evalstore.systems.command import CommandCaller
from evalstore.systems.scripts import follow_scripts
from evalstore.systems.setup import SystemSetup
from evalstore_objects import canonical


def load(setup: SystemSetup) -> Caller:
    follow_scripts(setup.modules, setup.system.argv)
    return BenchmarkCaller(setup)


class BenchmarkCaller(CommandCaller):
    needs_own_machine = True

    def answer(self, question: Question) -> TrialResult:
        output = super().answer(question)
        return TrialResult(output, scores=_scores_in(output.strip().rpartition("\n")[2].strip()))


def _scores_in(line: str) -> dict[str, float]:
    with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
        found: Any = canonical.decode(line.encode()) if line.startswith("{") else {"primary": float(line)}
        scores = {**(found.get("sub_scores") or {}), "primary": found["primary"]}
        if all(isinstance(value, int | float) and math.isfinite(value) for value in scores.values()):
            return {name: float(value) for name, value in scores.items()}
    raise CaseError('its last line is neither a number nor {"primary": NUMBER, "sub_scores": {…}}', line or None)
