"""Applies a gate's rules in their order: blockers, graders, measures, criteria, then cost and latency."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from evalstore.analysis.changes import simulator_differences
from evalstore.analysis.diff import Diff, diff
from evalstore.analysis.figures import MeasureDiff, measure_diff
from evalstore.analysis.holdout import HoldoutUse
from evalstore.analysis.samples import Sample
from evalstore.analysis.score import score
from evalstore.analysis.scored import Scored
from evalstore.cases.conditions import matching
from evalstore.cases.dataset import Dataset
from evalstore.cases.slices import THIN_SLICE, slice_column
from evalstore.gate.blockers import find_blockers, unchecked_critical_cases
from evalstore.gate.comparison import max_worse_result, paired_result, paired_rule
from evalstore.gate.criteria import criteria_results
from evalstore.gate.graders import grader_results
from evalstore.gate.limits import limit_results
from evalstore.gate.passing import no_pass_result, passes_no_case
from evalstore.gate.rules import GateRules, SliceThresholds, Thresholds
from evalstore.gate.spec import Criterion
from evalstore.gate.thresholds import (
    PASSES,
    check_line,
    check_margin,
    group_of,
    lacks_its_class,
    measure_named,
    no_cases,
    threshold_result,
)
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import GATE_VERSION, Gate, Group, RuleResult, overall
from evalstore.gate.wording import coverage_text, in_first_words
from evalstore.runs.benchmarks import benchmark_fault
from evalstore.runs.record import Run
from evalstore.scorers.measures import Measure
from evalstore.stats.intervals import ALPHA
from evalstore.text import counted, naturally, quoted, some, suggestion
from evalstore_objects import InputError
from evalstore_refs import RefName

NOTHING_TO_CHECK = RuleResult(
    "measures",
    "the gate has a rule to check",
    "inconclusive",
    "no rule applies",
    settle=["add a line under [gate], such as min = { NAME = 0.9 }"],
)


class GateInputs(Struct, frozen=True, omit_defaults=True):
    """All that a verdict depends on, beside the scores."""

    rules: GateRules
    criteria: list[Criterion] = []
    holdout: HoldoutUse | None = None
    # What `verify` holds against the runs.
    faults: list[str] = []


def apply_gate(
    scored: Scored, inputs: GateInputs, names: Sequence[str], by: Sequence[str] = (), version: int = GATE_VERSION
) -> Gate:
    gated, rules = GatedRuns(scored, names), inputs.rules
    change, alone = None, None
    if gated.has_baseline:
        change = diff(scored, by)
        usages = [change.baseline_usage, change.candidate_usage]
    else:
        alone = score(scored, by)
        usages = [alone.usage]
    measures = _Measures(gated, rules, change, version)
    blocker_results, blockers = find_blockers(gated, rules)
    criteria = list(criteria_results(gated, inputs.criteria))
    results = [
        *blocker_results,
        *grader_results(gated, rules),
        *measures.results(),
        *(result for result, _ in criteria),
        *limit_results(rules, usages, version),
    ]
    if not scored.names:
        results.append(replace(NOTHING_TO_CHECK, settle=["add a scorer that both runs have"]))
    elif not results:
        results.append(NOTHING_TO_CHECK)
    results = [*fault_results(inputs.faults), *_run_results(scored, names), *results]
    if version > 1:
        results += filter(None, (unchecked_critical_cases(gated, rules), _lost_measures(scored)))
    else:
        results = list(map(in_first_words, results))
        criteria = [(ruling, replace(each, finding=in_first_words(ruling).finding)) for ruling, each in criteria]
    gate = replace(
        gate_of(results, [run.id for run in scored.runs], scored.split),
        cases=len(scored.rows),
        blockers=[each for each in blockers if not each.waived],
        waived=[each for each in blockers if each.waived],
        groups=measures.groups,
        criteria=[result for _, result in criteria],
        holdout=inputs.holdout,
        diff=change,
        score=alone,
        caution=None if version == 1 else _caution(scored),
    )
    return gate if version == 1 else requiring_a_pass(gate, scored, rules)


def _caution(scored: Scored) -> str | None:
    """At this share of inputs, the chance that no case meets a fault is as large as the intervals' own 5%."""
    cases = len(scored.rows)
    if not 0 < cases < THIN_SLICE or scored.runs[-1].is_benchmark:
        return None
    share = 1 - ALPHA ** (1 / cases)
    return f"with only {counted(cases, 'case')}, a fault that affects {share:.0%} of inputs could go unseen"


def requiring_a_pass(gate: Gate, scored: Scored, rules: GateRules) -> Gate:
    """Inconclusive where it would ship a candidate that passes no case."""
    if gate.verdict == "ship" and passes_no_case(scored, rules):
        return with_results(gate, [*gate.rules, no_pass_result(scored)])
    return gate


def unsound(faults: list[str], runs: Sequence[str], split: str) -> Gate:
    """For runs whose objects cannot even be read."""
    return gate_of(fault_results(faults), runs, split)


def gate_of(results: list[RuleResult], runs: Sequence[str], split: str) -> Gate:
    """The verdict that the rules' results add up to, with no cases or figures."""
    verdict = overall(result.verdict for result in results)
    telling = results if verdict == "ship" else [result for result in results if result.verdict != "ship"]
    steps = [step for result in results for step in result.settle] if verdict == "inconclusive" else []
    return Gate(
        verdict=verdict,
        reasons=list(map(_reason, telling)),
        settle=list(dict.fromkeys(steps)),
        rules=results,
        baseline=runs[0] if len(runs) > 1 else None,
        candidate=runs[-1],
        split=split,
        cases=0,
        blockers=[],
        waived=[],
        groups=[],
        criteria=[],
        holdout=None,
        diff=None,
        score=None,
    )


def with_results(gate: Gate, results: list[RuleResult]) -> Gate:
    """The gate with these results in place of its own, and the verdict that they add up to."""
    summed = gate_of(results, [gate.candidate], gate.split)
    return replace(gate, verdict=summed.verdict, reasons=summed.reasons, settle=summed.settle, rules=results)


def _reason(result: RuleResult) -> str:
    reason = f"{result.rule}: {result.finding}"
    return f"{reason} ({some(result.cases)})" if result.cases else reason


def fault_results(faults: Sequence[str]) -> list[RuleResult]:
    return [RuleResult("runs", "the runs pass verify", "do-not-ship", fault) for fault in faults]


def _skip_results(scored: Scored) -> Iterator[RuleResult]:
    """A tool's mean leaves out what its grader skipped, and the candidate's worst answers may be among those."""
    candidate = scored.runs[-1]
    for name in candidate.settings.log.skipped if candidate.settings.log else ():
        before, after = scored.measures[0].get(name), scored.measures[-1].get(name)
        lost = set(before.among(scored.rows)).difference(after.among(scored.rows) if after else ()) if before else ()
        if lost:
            cases = naturally(scored.dataset.ids[row] for row in lost)
            finding = f"it has no {name} for {counted(len(cases), 'case')} that the baseline has it for"
            yield RuleResult(
                "runs",
                f"{candidate.id} is scored like the baseline",
                "inconclusive",
                finding,
                cases,
                ["have its tool score them"],
            )


def _lost_measures(scored: Scored) -> RuleResult | None:
    """A score that the project names must not drop out of the gate because the candidate stopped reporting it."""
    before, after = scored.measures[0], scored.measures[-1]
    lost = [name for name, measure in before.items() if measure.option("type") == "reported" and name not in after]
    # A system that evalstore runs reports no scores, so it may replace an imported baseline without them.
    candidate = scored.runs[-1]
    if not lost or (candidate.settings.origin == "recorded" and not candidate.is_benchmark):
        return None
    return RuleResult(
        "runs",
        "the candidate has the baseline's scores",
        "inconclusive",
        f"it has no {some(lost)}",
        settle=[f"have the candidate report {some(lost)}, or remove that from [scorers]"],
    )


def _step_to_the_same_user(baseline: Run, candidate: Run, name: str) -> str:
    """`name` is what the user calls the baseline."""
    old, new, git = baseline.settings.system, candidate.settings.system, baseline.record.git
    if baseline.record.at:
        return "merge the change to the simulated user by itself, and give --at a commit that has it"
    if old != new:
        again = ["evalstore", "run", old]
        if name not in (old, baseline.id) and RefName.allows(name):
            again += ["--as", name]
        return f"see that {old} and {new} have the same `user`, then: {shlex.join(again)}"
    commit = git.commit[:12] if git and git.commit and not git.dirty else "GITREV"
    return f"compare with the baseline's commit: {shlex.join(['evalstore', 'decide', new, '--at', commit])}"


def _run_results(scored: Scored, names: Sequence[str]) -> Iterator[RuleResult]:
    yield from _skip_results(scored)
    if len(scored.runs) > 1 and (differences := simulator_differences(scored.runs[0], scored.runs[-1])):
        yield RuleResult(
            "runs",
            "both runs have the same simulated user",
            "inconclusive",
            f"it differs in {some(differences)}, which alone can move the scores",
            settle=[_step_to_the_same_user(scored.runs[0], scored.runs[-1], names[0])],
        )
    for run, gap in zip(scored.runs, scored.left_out, strict=True):
        if gap:
            finding = f"it leaves out {coverage_text(gap)}"
            yield RuleResult(
                "runs", f"{run.id} covers every case", "inconclusive", finding, [], [f"run {run.id} again"]
            )
        if run.settings.log and run.settings.log.incomplete:
            finding = " and ".join(run.settings.log.incomplete)
            yield RuleResult(
                "runs", f"{run.id} is complete", "inconclusive", finding, [], ["give the log of a whole run"]
            )
        if fault := benchmark_fault(run):
            yield RuleResult(
                "runs",
                f"{run.id} is steady",
                "inconclusive",
                fault,
                [],
                ["make the benchmark less noisy, and run it again"],
            )


def slice_flags(dataset: Dataset, name: str, lines: SliceThresholds) -> list[bool]:
    """For each case, whether it is in the slice."""
    condition = lines.where or {"tags": name}
    columns = [slice_column(dataset, field) for field in condition]
    flags = matching(condition, {column: dataset.values(column) for column in ("id", *columns)})
    if not any(flags):
        raise InputError(f"[gate.slices.{name}]: no case matches {quoted(condition)}", "check its `where`")
    return flags


def _span(measure: Measure) -> float:
    return measure.scale.high - measure.scale.low


class _Measures:
    def __init__(self, gated: GatedRuns, rules: GateRules, change: Diff | None, version: int) -> None:
        self._version = version
        self._gated, self._rules, self._scored = gated, rules, gated.scored
        self._whole = change.measures if change else {}
        self.groups: list[Group] = []

    def results(self) -> Iterator[RuleResult]:
        scored = self._scored
        self._check_names(self._rules.critical or (), scored.measures[-1])
        yield from self._of(self._rules, None, scored.rows)
        for name, lines in self._rules.slices.items():
            flags = slice_flags(scored.dataset, name, lines)
            yield from self._of(lines, name, [row for row in compress(range(len(flags)), flags) if scored.shared[row]])

    def _of(self, lines: Thresholds, group: str | None, rows: Sequence[int]) -> Iterator[RuleResult]:
        within = f" in {group}" if group else ""
        for key, line, is_max in lines.each_line():
            measure, what = measure_named(self._gated, key)
            result = threshold_result(self._gated, "measures", key + within, measure, what, line, rows, is_max=is_max)
            if self._version > 1:
                check_line(key + within, line, measure, what, is_max=is_max)
                if result.verdict == "do-not-ship" and lacks_its_class(measure, what, rows):
                    result = no_cases(self._gated, "measures", result.rule)
            yield result
            if group and PASSES.fullmatch(what) and group not in (each.name for each in self.groups):
                self.groups.append(group_of(self._gated, group, measure, rows))
        counts = lines.max_worse_of(self._scored.applying_names(rows))
        self._check_names([*lines.margin, *counts], self._scored.names)
        if not self._gated.has_baseline:
            return
        if self._version > 1 and not self._scored.runs[-1].is_benchmark:
            for name, margin in lines.margin.items():
                check_margin(margin, max((own[name] for own in self._scored.measures), key=_span))
        for name in self._scored.names:
            yield from self._paired(
                name, name + within, lines.margin.get(name), counts.get(name), rows, is_whole=not group
            )

    def _paired(
        self, name: str, label: str, margin: float | None, most: int | None, rows: Sequence[int], *, is_whole: bool
    ) -> Iterator[RuleResult]:
        """A slice is compared only by rules of its own, or every one of many would be a chance of a false alarm."""
        scored = self._scored
        deciders = [] if most is None else [partial(max_worse_result, label, most=most)]
        if is_whole or margin is not None:
            deciders.append(partial(paired_result, label, margin=margin, basis=scored.basis, version=self._version))
        samples = scored.samples(name, rows) if deciders else []
        if samples and not samples[0].rows:
            if margin is not None or most is not None:
                yield no_cases(self._gated, "measures", paired_rule(label, None, self._version))
            return

        def compared(pair: Sequence[Sample]) -> MeasureDiff:
            is_known = is_whole and pair is samples
            return self._whole[name] if is_known else measure_diff(pair[0], pair[1], scored.dataset.ids, scored.basis)

        for decider in deciders:
            yield self._gated.either_way(samples, lambda pair, decider=decider: decider(compared(pair)))  # type: ignore[misc]

    @staticmethod
    def _check_names(names: Sequence[str], known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise InputError(
                    f"[gate] names {quoted(name)}, but the runs have no such measure",
                    suggestion(name, known, "measures"),
                )
