"""Errors that say nothing of the candidate: a scorer's, the baseline's, and the network's."""

import shlex
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from evalstore.analysis.grades import command_for
from evalstore.analysis.samples import Sample
from evalstore.analysis.scored import Scored
from evalstore.gate.verdict import RuleResult
from evalstore.scorers.alignment import ANSWERED
from evalstore.text import counted, naturally


class GatedRuns:
    """The runs before a gate, and what the user calls them."""

    def __init__(self, scored: Scored, names: Sequence[str]) -> None:
        self.scored, self.names = scored, names
        self.has_baseline = len(scored.runs) > 1

    def ids(self, rows: Sequence[int]) -> list[str]:
        return naturally(map(self.scored.dataset.ids.__getitem__, set(rows)))

    def either_way(self, samples: Sequence[Sample], decide: Callable[[Sequence[Sample]], RuleResult]) -> RuleResult:
        """Decides with the luckiest, then the unluckiest values for the unknowns. The candidate's sample is last."""
        plain = decide(samples)
        sides = list(zip(range(-len(samples), 0), samples, strict=True))
        # A baseline that failed by itself must not make the candidate look good either.
        doubtful = [taken.unknown if side == -1 else _without_value(taken) for side, taken in sides]
        if not any(doubtful):
            return plain
        lucky, unlucky = (
            decide(
                [
                    taken.assuming(taken.scale.best if is_lucky == (side == -1) else taken.scale.worst, trials)
                    for (side, taken), trials in zip(sides, doubtful, strict=True)
                ]
            )
            for is_lucky in (True, False)
        )
        is_certain = lucky.verdict == unlucky.verdict == plain.verdict
        if is_certain and (plain.verdict == "ship" or not any(taken.unknown for taken in samples)):
            return plain
        if is_certain and plain.verdict == "do-not-ship":
            return replace(lucky, finding=f"even with every unknown in the candidate's favour, {lucky.finding}")
        found = [
            (side, taken.rows[trial // taken.repeats], taken.states[trial])
            for (side, taken), trials in zip(sides, doubtful, strict=True)
            for trial in trials
        ]
        errors = counted(len(found), "error")
        finding = f"the result depends on {errors}: at best, {lucky.finding}; at worst, {unlucky.finding}"
        if not all(taken.has_figure for taken in samples):
            finding = f"there is no figure yet: {counted(len(found), 'trial')} without a verdict"
        return self.undecided(plain, finding, found)

    def undecided(self, result: RuleResult, finding: str, errors: Sequence[tuple[int, int, str]]) -> RuleResult:
        """Each error is a run's place from the end, a case's row and the trial's state."""
        steps = {(side, state == ANSWERED): row for side, row, state in reversed(errors)}
        settle = [self._remedy(side, row, by_scorer) for (side, by_scorer), row in sorted(steps.items())]
        cases = self.ids([row for _, row, _ in errors])
        return replace(result, verdict="inconclusive", finding=finding, cases=cases, settle=settle)

    def _remedy(self, side: int, row: int, by_scorer: bool) -> str:
        name, run = self.names[side], self.scored.runs[side]
        measures = self.scored.scores[side].measures if by_scorer else []
        for measure in measures:
            if not measure.is_combined and any(trial // run.repeats == row for trial in measure.awaited):
                return command_for(self.scored, name, measure)
            if (
                measure.is_judged
                and measure.among([row])
                and None in measure.values[row * run.repeats : (row + 1) * run.repeats]
            ):
                return f"{command_for(self.scored, name, measure)} --retry-errors, or overrule the judge"
        if by_scorer:
            return f"fix the scorer or the label: {shlex.join(['evalstore', 'show', *self.ids([row]), '--run', name])}"
        if run.settings.origin != "recorded":
            return f"import {name} again, with an output in place of each error"
        return shlex.join(["evalstore", "run", "--retry-errors", name])


def _without_value(taken: Sample) -> list[int]:
    return [trial for trial, value in enumerate(taken.values) if value is None] if taken.errors else []
