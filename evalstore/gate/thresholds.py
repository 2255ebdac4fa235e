"""Lines for the candidate's own figures: a mean, pass@k or pass^k, precision, recall or F1."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from evalstore.analysis.confusion import confusion
from evalstore.analysis.repeats import passes
from evalstore.analysis.samples import Sample, sample, trial_rows
from evalstore.gate.unknowns import GatedRuns
from evalstore.gate.verdict import ROUNDING, CaseTrials, Group, RuleResult, RuleStage
from evalstore.scorers.comparing import class_name
from evalstore.scorers.measures import Measure, all_pass
from evalstore.stats.figures import figure
from evalstore.stats.passes import all_of, any_of
from evalstore.text import counted, natural_key, quoted, suggestion
from evalstore_objects import InputError

PASSES = re.compile(r"pass([@^])([1-9]\d{0,4})")
_CLASS_FIGURE = re.compile(r"(precision|recall|f1)(?:\.(.+))?")


def measure_named(gated: GatedRuns, key: str) -> tuple[Measure, str]:
    """With the figure that follows its name, if any. A bare pass@k is about all measures at once."""
    measures = gated.scored.measures[-1]
    if key not in measures and PASSES.fullmatch(key):
        return all_pass("every measure", list(measures.values()), gated.scored.runs[-1].repeats), key
    name = max((name for name in measures if f"{key}.".startswith(f"{name}.")), key=len, default=None)
    if name is None:
        raise InputError(
            f"[gate] names {quoted(key)}, but the candidate has no such measure", suggestion(key, measures, "measures")
        )
    measure, what = measures[name], key[len(name) + 1 :]
    by_class = _CLASS_FIGURE.fullmatch(what) if measure.classes else None
    if what and not PASSES.fullmatch(what) and not by_class:
        hint = "the figures are pass@K and pass^K, and for a classification precision, recall and f1"
        raise InputError(f"[gate] names {quoted(key)}, but {name} has no figure {quoted(what)}", hint)
    if PASSES.fullmatch(what):
        measure.require_fixed_best("the gate")
    if by_class and by_class[2] and measure.classes and class_name(by_class[2]) not in measure.classes.names:
        raise InputError(
            f"[gate] names {quoted(key)}, but there is no such class",
            suggestion(by_class[2], measure.classes.names, "classes"),
        )
    return measure, what


def check_line(key: str, line: float, measure: Measure, what: str, *, is_max: bool) -> None:
    """Raises InputError for a line beyond the worst value, such as 5 for 5%, which every candidate would meet."""
    low, high = (0, 1) if what else (measure.scale.low, measure.scale.high)
    if (what or _has_stated_range(measure)) and (line > high if is_max else line < low):
        raise InputError(
            f"[gate]: {threshold_rule(key, line, is_max=is_max)} always holds on a scale of {low:g} to {high:g}",
            "write the limit on that scale: from 0 to 1, 5% is 0.05",
        )


def check_margin(margin: float, measure: Measure) -> None:
    """Raises InputError for one that is wider than the scale. One that is just as wide says "never mind a drop"."""
    low, high = measure.scale.low, measure.scale.high
    is_a_share = (low, high) == (0, 1) and not measure.scale.lower_is_better
    if margin > high - low and (is_a_share or _has_stated_range(measure)):
        raise InputError(
            f"[gate]: a margin of {margin:g} allows any drop in {measure.name}, on a scale of {low:g} to {high:g}",
            "write the margin on that scale: from 0 to 1, 3 points are 0.03",
        )


def _has_stated_range(measure: Measure) -> bool:
    return not measure.is_imported or bool(measure.option("range")) or measure.option("threshold") is not None


def lacks_its_class(measure: Measure, what: str, rows: Sequence[int]) -> bool:
    """Whether the figure is of a class that none of these cases expects, and so would be 0 whatever the answers."""
    by_class, classes = _CLASS_FIGURE.fullmatch(what), measure.classes
    if not (by_class and classes and (named := by_class[2] or measure.option("positive"))):
        return False
    expected = {classes.names[at] for row in rows if (at := classes.expected[row]) is not None}
    return class_name(named) not in expected


def threshold_rule(label: str, line: float, *, is_max: bool) -> str:
    return f"{label} {'≤' if is_max else '≥'} {line:g}"


def threshold_result(
    gated: GatedRuns,
    stage: RuleStage,
    label: str,
    measure: Measure,
    what: str,
    line: float,
    rows: Sequence[int],
    *,
    is_max: bool = False,
) -> RuleResult:
    if is_max != (measure.scale.lower_is_better and not what):
        better, key = ("higher", "min") if is_max else ("lower", "max")
        raise InputError(f"[gate]: {better} is better for {label}, so its threshold belongs in {key}", "move it there")
    rule = threshold_rule(label, line, is_max=is_max)
    run, taken = gated.scored.runs[-1], sample(gated.scored.scores[-1], measure, rows)
    if not taken.rows:
        return no_cases(gated, stage, rule)
    if (trials := PASSES.fullmatch(what)) and int(trials[2]) > run.repeats:
        step = f"import {gated.names[-1]} again with {trials[2]} trials"
        if run.settings.definition:
            split = [] if " " in gated.scored.split else ["--split", gated.scored.split]
            step = shlex.join(
                ["evalstore", "run", run.settings.system, "--repeats", trials[2], "--reuse", gated.names[-1], *split]
            )
        return RuleResult(
            stage, rule, "inconclusive", f"the run has only {counted(run.repeats, 'trial')} of each case", [], [step]
        )

    def decide(samples: Sequence[Sample]) -> RuleResult:
        value, short = _figure(samples[0], what)
        holds = (line - value if is_max else value - line) >= -ROUNDING
        # A figure that misses its line must not be rounded onto it.
        text = figure(value) if holds or figure(value) != figure(line) else f"{value:.8g}"
        finding = f"it is {text} on {counted(len(taken.rows), 'case')}"
        return RuleResult(stage, rule, "ship" if holds else "do-not-ship", finding, [] if holds else gated.ids(short))

    result = gated.either_way([taken], decide)
    if result.verdict == "ship" and taken.unknown:
        return replace(result, finding=f"even with every unknown against the candidate, {result.finding}")
    return result


def no_cases(gated: GatedRuns, stage: RuleStage, rule: str) -> RuleResult:
    split = gated.scored.split
    return RuleResult(
        stage, rule, "inconclusive", f"it has no case in {split}", [], [f"add cases to {split} for: {rule}"]
    )


def _figure(taken: Sample, what: str) -> tuple[float, list[int]]:
    """With the cases that are short of the best."""
    if trials := PASSES.fullmatch(what):
        counts, chances = passes(taken), any_of if trials[1] == "@" else all_of
        chance = {
            count: next(islice(chances(count, taken.repeats), int(trials[2]) - 1, None)) for count in Counter(counts)
        }
        per_case, best = list(map(chance.__getitem__, counts)), 1.0
    else:
        per_case, best = taken.per_case(), taken.scale.best
    short = [row for row, value in zip(taken.rows, per_case, strict=True) if value != best]
    by_class, classes = _CLASS_FIGURE.fullmatch(what), taken.measure.classes
    if not (by_class and classes):
        return math.fsum(per_case) / len(per_case), short
    # An unknown that is assumed to pass gives the expected class, and one assumed to fail gives the class in question.
    rows, given = trial_rows(taken.rows, taken.repeats), list(classes.given)
    named = by_class[2] or taken.measure.option("positive")
    target = classes.names.index(class_name(named)) if named and class_name(named) in classes.names else None
    for trial, value in zip(rows, taken.values, strict=True):
        expected = classes.expected[trial // taken.repeats]
        if value == best:
            given[trial] = expected
        elif value is not None and taken.measure.values[trial] is None and expected != target:
            given[trial] = target
    table = confusion(taken.measure, replace(classes, given=given), rows, taken.repeats)
    figures = table.classes.get(class_name(by_class[2])) if by_class[2] else table
    return getattr(figures, by_class[1]) if figures else 0.0, short


def group_of(gated: GatedRuns, name: str, measure: Measure, rows: Sequence[int]) -> Group:
    taken, labels = sample(gated.scored.scores[-1], measure, rows), gated.scored.runs[-1].trial_labels
    best, ids = taken.scale.best, gated.scored.dataset.ids
    cases = [
        CaseTrials(ids[row], own.count(best), labels[own.index(best)] if best in own else None)
        for row, own in zip(taken.rows, zip(*[iter(taken.values)] * taken.repeats, strict=True), strict=True)
    ]
    return Group(name, taken.repeats, sorted(cases, key=lambda each: natural_key(each.case)))
