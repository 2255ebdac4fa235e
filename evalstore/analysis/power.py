"""How many cases or repeats does it take to show an effect?"""

import math
from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from evalstore.analysis.samples import Sample, known_in_all
from evalstore.analysis.scored import Scored
from evalstore.stats.intervals import ALPHA, mean, variance
from evalstore.stats.power import cases_needed, detectable_effect, repeats_needed
from evalstore.stats.quantiles import Z
from evalstore_objects import InputError

USUAL_EFFECT = 0.03
# Beyond this, a square or a product may not fit a float.
_LARGEST = 1e100
_REPEATS_SHOWN = (1, 2, 4, 8, 16)


class SampleSize(Struct, frozen=True, kw_only=True):
    effect: float
    # Of one case's difference, at the repeats that the runs have, or at one.
    variance: float
    cases_needed: int
    # The rest is known only with a number of cases in hand, or with the part of the variance that is between trials.
    cases: int | None
    detectable_effect: float | None
    repeats_needed: int | None
    cases_needed_by_repeats: dict[str, int]
    # From runs: their difference, and the further cases that would show it. That is 0 where it shows already.
    observed: float | None = None
    more_to_settle: int | None = None


class Power(Struct, frozen=True):
    alpha: float
    power: float
    measures: dict[str, SampleSize]


def check_figures(effect: float | None, alpha: float, power: float) -> None:
    if not (1e-12 <= alpha < 0.999 and 0.5 <= power < 1 and (effect is None or 1e-9 < abs(effect) < _LARGEST)):
        raise InputError(
            "--alpha must be from 1e-12 to 0.999, --power from 0.5 to below 1, and --effect from 1e-9 to 1e100",
            "leave an option out to get its default",
        )


def need(
    spread: float, within: float | None, repeats: float, cases: int | None, effect: float, alpha: float, power: float
) -> SampleSize:
    """`spread` is the variance at `repeats`, and `within` is what one pair of trials adds to that between cases."""
    between = max(0, spread - within / repeats) if within else spread
    return SampleSize(
        effect=effect,
        variance=spread,
        cases_needed=cases_needed(spread, effect, alpha, power),
        cases=cases,
        detectable_effect=detectable_effect(spread, cases, alpha, power) if cases else None,
        repeats_needed=repeats_needed(between, within, cases, effect, alpha, power) if within and cases else None,
        cases_needed_by_repeats={
            str(count): cases_needed(between + within / count, effect, alpha, power)
            for count in _REPEATS_SHOWN
            if within
        },
    )


def power_from_figures(
    spread: float, within: float | None, cases: int | None, effect: float | None, alpha: float, power: float
) -> Power:
    check_figures(effect, alpha, power)
    if cases is not None and not 0 < cases < _LARGEST:
        raise InputError("the number of cases must be from 1 to 1e100", "change --size, or leave it out")
    if not 0 < spread < _LARGEST or not 0 <= (within or 0) <= spread:
        raise InputError(
            "--variance must be between 0 and 1e100, and --within from 0 to --variance",
            "correct them, or name two runs to have both worked out",
        )
    return Power(alpha, power, {"stated": need(spread, within, 1, cases, effect or USUAL_EFFECT, alpha, power)})


def power_from_runs(pair: Scored, effect: float | None, alpha: float, power: float) -> Power:
    check_figures(effect, alpha, power)
    pair.require_cases()
    pair.basis.require_cases_to_add()
    needs = {}
    for name, samples in pair.applying().items():
        before, after = known_in_all(samples)
        if not before.rows:
            continue
        span, cases = before.scale.high - before.scale.low, len(before.rows)
        changes = Counter(new - old for old, new in zip(before.per_case(), after.per_case(), strict=True))
        # With half a case that moves each way, or a pair in which nothing moved would need no cases at all.
        spread = variance({**changes, -span: changes[-span] + 0.5, span: changes[span] + 0.5})
        if abs(effect or 0) > span:
            raise InputError(
                f"an effect of {effect:g} is larger than the range of {name}", "write 5 percentage points as 0.05"
            )
        pairs = Counter(zip(before.per_case(), after.per_case(), strict=True))
        difference, ((low, high), _) = mean(changes), pair.basis.difference_interval(before, after, pairs, ALPHA)
        if pair.basis.clusters:
            spread = max(spread, cases * ((high - low) / 2 / Z) ** 2)
        within, repeats = _trial_noise(before, after)
        # By chance, the cases' differences can vary less than the noise of their trials alone would make them.
        spread = max(spread, (within or 0) / repeats)
        more = max(1, cases_needed(spread, difference, alpha, power) - cases) if abs(difference) > 1e-9 else None
        needs[name] = replace(
            need(spread, within, repeats, cases, effect or USUAL_EFFECT * span, alpha, power),
            observed=difference,
            more_to_settle=more if low <= 0 <= high else 0,
        )
    if pair.names and not needs:
        raise InputError("no case has a known value in both runs", "see what is missing with `evalstore diff`")
    return Power(alpha, power, needs)


def _trial_noise(before: Sample, after: Sample) -> tuple[float | None, float]:
    """The variance that one pair of trials adds, and what these runs' repeats divide it by. They may be unequal."""
    if min(before.repeats, after.repeats) == 1:
        return None, 1
    old, new = _between_trials(before), _between_trials(after)
    left = old / before.repeats + new / after.repeats
    return old + new, (old + new) / left if left else 1


def _between_trials(taken: Sample) -> float:
    cases = Counter(zip(*[iter(taken.filled())] * taken.repeats, strict=True))
    return math.fsum(variance(Counter(trials)) * count for trials, count in cases.items()) / len(taken.rows)
