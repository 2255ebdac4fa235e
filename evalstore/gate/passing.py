"""Whether the candidate passes any case. Where it passes none, a broken setup and a sound one look alike."""

from evalstore.analysis.scored import Scored
from evalstore.gate.rules import GateRules
from evalstore.gate.verdict import RuleResult
from evalstore.scorers.checks import Scale
from evalstore.scorers.measures import EXEMPT


def passes_no_case(scored: Scored, rules: GateRules) -> bool:
    """A trial passes if it has a value, and the worst in none of the measures that a critical case must pass."""
    run = scored.runs[-1]
    measures = [each for name, each in scored.measures[-1].items() if not rules.critical or name in rules.critical]
    if run.is_benchmark or not measures or not scored.rows:
        return False
    failing = [_failing_value(measure.scale) for measure in measures]
    for row in scored.rows:
        for trial in range(row * run.repeats, (row + 1) * run.repeats):
            failures = [
                measure.values[trial] == worst
                for measure, worst in zip(measures, failing, strict=True)
                if measure.values[trial] is not None and not (measure.scope and measure.scope[row] == EXEMPT)
            ]
            if failures and not any(failures):
                return False
    return True


def _failing_value(scale: Scale) -> float | None:
    """None for a count or a loss, whose range may end only where the worst answer happens to be."""
    is_fixed = (scale.low, scale.high) == (0, 1) if scale.lower_is_better else 0 <= scale.low < scale.high
    return scale.worst if is_fixed else None


def no_pass_result(scored: Scored) -> RuleResult:
    return RuleResult(
        "runs",
        "the candidate passes a case",
        "inconclusive",
        f"it passes no case out of {len(scored.rows):,}, so the other rules show nothing",
        settle=["see why with `evalstore score`: the system, a scorer or the labels may be broken"],
    )
