"""Whether the gate's verdict on every case and trial is certain already, by all of its rules together."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from evalstore.analysis.scored import Scored
from evalstore.gate.blockers import find_blockers
from evalstore.gate.comparison import max_worse_rule, paired_rule
from evalstore.gate.decision import GateInputs, apply_gate, requiring_a_pass, slice_flags, with_results
from evalstore.gate.forecast import Chances, MeasureForecast
from evalstore.gate.order import CaseOrder
from evalstore.gate.passing import passes_no_case
from evalstore.gate.rules import Thresholds
from evalstore.gate.spec import rows_by_criterion
from evalstore.gate.stopped import Noise, Stopped
from evalstore.gate.thresholds import PASSES, measure_named, threshold_rule
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import Gate, RuleResult, Verdict
from evalstore.scorers.measures import GUARDS
from evalstore.stats.arrays import Flags
from evalstore.text import counted

# Raise this with any change to where `decide` stops: a decision records it.
STOPPING_VERSION = 1
# How likely a verdict must be while cases are unasked.
CERTAIN_OF_CASES = 0.99
# Once only further trials are left: how likely it must be that the candidate ships, and that it does not.
CERTAIN_TO_SHIP = 0.975
CERTAIN_NOT_TO_SHIP = 0.96
_FEWEST_SAMPLED = 20


class RunsSoFar(NamedTuple):
    """The runs at one point of a decision. `first` has only the trials that `run` would make."""

    first: Scored
    latest: Scored
    # For each run, None where its system gives the same answers again or was not tried twice.
    noises: Sequence[Noise | None]

    @property
    def asked(self) -> Flags:
        return np.array(self.first.shared, bool)

    @property
    def rounds(self) -> int:
        """The trials of each case so far, in the runs that are being repeated."""
        own = zip(self.latest.scores, self.noises, strict=True)
        return min((scores.repeats for scores, noise in own if noise and noise.trials), default=1)


class _Forecast(NamedTuple):
    rule: str
    chances: Chances
    kind: Literal["comparison", "line", "max_worse"]

    def chance_of(self, verdict: Verdict) -> float:
        ship, do_not_ship = self.chances
        return {"ship": ship, "do-not-ship": do_not_ship, "inconclusive": 1 - ship - do_not_ship}[verdict]


class Outlook:
    """What a look says of the verdict after all cases and trials."""

    def __init__(self, look: RunsSoFar, inputs: GateInputs, order: CaseOrder, names: Sequence[str]) -> None:
        self.look, self._inputs, self._order, self._names = look, inputs, order, names
        self._gated, self._asked = GatedRuns(look.latest, names), look.asked
        # The cases of the rules that are not forecast. Only a refusal is certain without them.
        self.required = order.critical.copy()
        # The trials that a rule on pass@k or pass^k needs.
        self.fewest_rounds = 1
        self._figure_rules: set[str] = set()
        self._require_cases_of_other_rules()
        self._passes_no_case = passes_no_case(look.latest, inputs.rules)
        if self._passes_no_case:
            self.required |= order.selected
        self._forecasts = list(self._forecast_all())
        blocker_results, _ = find_blockers(GatedRuns(look.first, names), inputs.rules)
        self.is_blocked = any(result.verdict == "do-not-ship" for result in blocker_results)
        self.has_all_cases = bool(self._asked[order.selected].all())
        self._chances = self._overall_chances()
        self.likeliest, self.chance = max(self._chances.items(), key=lambda item: item[1])

    @property
    def is_likely_enough(self) -> bool:
        if not self._forecasts:
            return True
        sampled = self._order.reached(self._asked) - self._order.critical_units
        return self.chance >= CERTAIN_OF_CASES and sampled >= _FEWEST_SAMPLED

    @property
    def is_certain(self) -> bool:
        if self.is_blocked:
            return True
        has_required = self._asked[self.required].all() and self.look.rounds >= self.fewest_rounds
        if not self.has_all_cases:
            return self.is_likely_enough and (has_required or self.likeliest == "do-not-ship")
        # Every case is in, so the verdict is the gate's own, once more trials would hardly change it.
        if self._chances["do-not-ship"] >= CERTAIN_NOT_TO_SHIP:
            return self.gate_so_far.verdict == "do-not-ship"
        if self._chances["ship"] >= CERTAIN_TO_SHIP:
            holds = all(each.verdict == "ship" for each in self._forecast_results())
            return has_required and holds and not self._passes_no_case
        blocked = max((1 - each.chance_of("ship") for each in self._forecasts), default=0)
        return has_required and blocked >= CERTAIN_NOT_TO_SHIP and self.gate_so_far.verdict != "ship"

    @property
    def depends_on_noise(self) -> bool:
        return not self.is_blocked and (bool(self._forecasts) or self.fewest_rounds > 1)

    @property
    def stopped(self) -> Stopped:
        """Why a decision that ends at this look ends."""
        if self.has_all_cases and not any(noise and noise.trials for noise in self.look.noises):
            return "complete"
        return "certain" if self.is_certain and not self.is_last_round else "limit"

    @property
    def is_last_round(self) -> bool:
        return any(noise and noise.trials == self.look.rounds for noise in self.look.noises)

    def _forecast_results(self) -> Iterator[RuleResult]:
        rules = {each.rule for each in self._forecasts}
        return (each for each in self.gate_so_far.rules if each.rule in rules)

    @cached_property
    def gate_so_far(self) -> Gate:
        """The gate's own verdict on the answers so far, with blockers and `max_worse` by the first trials alone."""
        gate = apply_gate(self.look.latest, self._inputs, self._names)
        if self.look.first is self.look.latest:
            return gate
        once = apply_gate(self.look.first, self._inputs, self._names)
        counts = {each.rule for each in self._forecasts if each.kind == "max_worse"}
        firsts = {each.rule: each for each in once.rules if each.stage == "blockers" or each.rule in counts}
        results = [firsts.get(each.rule, each) for each in gate.rules]
        gate = with_results(replace(gate, blockers=once.blockers, waived=once.waived), results)
        return requiring_a_pass(gate, self.look.latest, self._inputs.rules)

    def gate(self) -> Gate:
        """Where cases are unasked, each rule has its forecast, and is open unless the verdict is certain."""
        gate = self.gate_so_far
        if self.has_all_cases:
            if self.stopped != "limit" or self.is_last_round:
                return gate
            noisy = {each.rule for each in self._forecasts if each.kind != "max_worse"}
            doubt = "more trials could change it"
            return with_results(gate, [_open(each, doubt) if each.rule in noisy else each for each in gate.rules])
        so_far = {each.rule: each for each in gate.rules}
        has_required = self._asked[self.required].all()
        results = []
        for each in gate.rules:
            is_replaced = each.stage == "measures" and each.rule not in self._figure_rules
            if is_replaced or (each.stage == "runs" and each.rule.endswith("covers every case")):
                continue
            is_settled = has_required or (each.stage in ("runs", "blockers") and each.verdict != "ship")
            results.append(each if is_settled else _open(each, "not all of its cases were asked"))
        results += (self._result(each, so_far.get(each.rule)) for each in self._forecasts)
        return requiring_a_pass(with_results(gate, results), self.look.latest, self._inputs.rules)

    def _result(self, forecast: _Forecast, so_far: RuleResult | None) -> RuleResult:
        verdict: Verdict = max(("ship", "do-not-ship", "inconclusive"), key=forecast.chance_of)
        outcome = {"ship": "hold", "do-not-ship": "fail", "inconclusive": "stay open"}[verdict]
        # Draws cannot show that anything is more likely than this.
        percent = min(99, int(forecast.chance_of(verdict) * 100))
        finding = f"{percent}% likely to {outcome} on all {counted(int(self._order.selected.sum()), 'case')}"
        if forecast.chance_of(verdict) < CERTAIN_OF_CASES or not self.is_likely_enough:
            return RuleResult("measures", forecast.rule, "inconclusive", finding)
        if so_far and verdict == "ship" and forecast.kind == "comparison":
            finding += f"; so far, {so_far.finding}"
        cases = so_far.cases if so_far and verdict != "ship" else []
        return RuleResult("measures", forecast.rule, verdict, finding, cases)

    def _overall_chances(self) -> dict[Verdict, float]:
        """The chances are lower bounds, which hold however the rules depend on one another."""
        refusals = [each.chance_of("do-not-ship") for each in self._forecasts]
        doubts = (
            each.chance_of("inconclusive") + own - sum(refusals)
            for each, own in zip(self._forecasts, refusals, strict=True)
        )
        return {
            "ship": 1 - sum(1 - each.chance_of("ship") for each in self._forecasts),
            "do-not-ship": max(refusals, default=0),
            "inconclusive": max(doubts, default=0),
        }

    def _require_cases_of_other_rules(self) -> None:
        scored, rules, selected = self.look.latest, self._inputs.rules, self._order.selected
        for measure in scored.scores[-1].measures:
            if measure.scope and GUARDS in measure.scope:
                self.required |= selected & (np.frombuffer(measure.scope.encode(), np.uint8) == ord(GUARDS))
            if measure.is_reviewed:
                self.required |= selected
        if criteria := self._inputs.criteria:
            for rows in rows_by_criterion(scored.dataset, criteria).values():
                self.required[rows] |= selected[rows]
            for criterion in criteria:
                self._require_trials(criterion.figure)
        limits = rules.max_cost_per_1000, rules.max_cost_ratio, rules.max_p95_latency, rules.max_p95_latency_ratio
        if any(limit is not None for limit in limits) or rules.min_kappa or rules.min_self_agreement:
            self.required |= selected

    def _require_trials(self, figure: str) -> None:
        if trials := PASSES.fullmatch(figure):
            self.fewest_rounds = max(self.fewest_rounds, int(trials[2]))

    def _forecast_all(self) -> Iterator[_Forecast]:
        rules, selected = self._inputs.rules, self._order.selected
        yield from self._forecast(rules, "", selected)
        for name, lines in rules.slices.items():
            rows = selected & np.array(slice_flags(self.look.latest.dataset, name, lines), bool)
            yield from self._forecast(lines, f" in {name}", rows)

    def _forecast(self, lines: Thresholds, within: str, rows: Flags) -> Iterator[_Forecast]:
        first, latest, noises = self.look
        for key, line, is_max in lines.each_line():
            measure, figure = measure_named(self._gated, key)
            rule = threshold_rule(key + within, line, is_max=is_max)
            if figure:
                self.required |= rows
                self._figure_rules.add(rule)
                self._require_trials(figure)
            else:
                forecast = MeasureForecast(latest, measure.name, rows, self._order, noises)
                yield _Forecast(rule, forecast.of_line(line), "line")
        if not self._gated.has_baseline:
            return
        counts = lines.max_worse_of(latest.names)
        for name in latest.names:
            most, margin = counts.get(name), lines.margin.get(name)
            if most is not None:
                forecast = MeasureForecast(first, name, rows, self._order, noises)
                if forecast.has_cases:
                    yield _Forecast(max_worse_rule(name + within, most), forecast.of_max_worse(most), "max_worse")
            if not within or margin is not None:
                forecast = MeasureForecast(latest, name, rows, self._order, noises)
                if forecast.has_cases or margin is not None:
                    yield _Forecast(paired_rule(name + within, margin), forecast.of_comparison(margin), "comparison")


def _open(result: RuleResult, doubt: str) -> RuleResult:
    return replace(result, verdict="inconclusive", finding=f"{doubt}; so far, {result.finding}", cases=[], settle=[])
