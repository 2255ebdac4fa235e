"""One run's figures on one measure, as the cells that every table of scores and of differences is made from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from evalstore.analysis.confusion import OTHER
from evalstore.render.document import Grid
from evalstore.scorers.measures import IMPORTED_SUFFIX
from evalstore.stats.figures import figure, interval_text, percentage
from evalstore.text import counted

if TYPE_CHECKING:
    from evalstore.analysis.confusion import Confusion
    from evalstore.analysis.figures import Corrected, MeasureScore

NO_MEASURES = "no measures: add a [scorers.NAME] table to evalstore.toml"


class ScoreCells(NamedTuple):
    label: str
    # Such as 94/98, and empty for a measure that is not pass or fail.
    passed: str
    # The mean as such a count. Where lower is better, it counts the failures, so no heading may call it "passed".
    share: str
    mean: str
    interval: str
    errors: str

    @property
    def total(self) -> str:
        """The mean, as a count where it is one."""
        return self.share or self.mean

    @property
    def mean_with_interval(self) -> str:
        return f"{self.mean} {self.interval}".rstrip()


def score_cells(name: str, score: MeasureScore) -> ScoreCells:
    return ScoreCells(
        label=measure_label(name, score),
        passed="" if score.passed is None else f"{score.passed}/{score.cases}",
        share=_share_text(score),
        mean=figure(score.mean),
        interval=interval_text(score.interval),
        errors=errors_text(score) or "0",
    )


def _share_text(score: MeasureScore) -> str:
    if score.passed is None:
        return ""
    return f"{score.cases - score.passed if score.lower_is_better else score.passed}/{score.cases}"


def measure_label(name: str, score: MeasureScore) -> str:
    """The measure's name, marked if it was imported or if lower is better."""
    label = name.removesuffix(IMPORTED_SUFFIX) + IMPORTED_SUFFIX if score.imported else name
    return f"{label} (lower is better)" if score.lower_is_better else label


def plain_figures(*scores: MeasureScore) -> list[str]:
    """For readers who skip the tables. Figures that are read side by side are all percentages, or none is."""
    are_shares = all(score.passed is not None or score.mean is None for score in scores)
    means = (score.mean for score in scores)
    return [percentage(mean) if are_shares and mean is not None else figure(mean) for mean in means]


def errors_text(score: MeasureScore) -> str:
    """The trials without a value, counted by cause. It is empty if there are none."""
    return ", ".join(filter(None, (failures_text(score), awaited_text(score))))


def awaited_text(score: MeasureScore) -> str:
    """The trials that a person or a judge has yet to grade."""
    noun = "open review" if score.found_by == "person" else "missing verdict"
    return counted(score.awaited, noun) if score.awaited else ""


def failures_text(score: MeasureScore) -> str:
    """The trials in which something went wrong."""
    causes = (
        (score.system_errors, "system error"),
        (score.network_errors, "network error"),
        (score.missing, "missing output"),
        (score.scorer_errors, "judge error" if score.found_by == "judge" else "scorer error"),
    )
    return ", ".join(counted(count, noun) for count, noun in causes if count)


def counting_text(score: MeasureScore, own_failures: str) -> str:
    """What a comparison makes of a run's errors. `own_failures` says it of those that are not unknown."""
    if not score.unknown:
        return own_failures
    if score.unknown == score.errors:
        return "left out as unknown"
    return "with unknowns left out and the other errors scored as the worst value"


def known_mean_text(score: MeasureScore) -> str:
    """Why a run's own mean is not its figure in a comparison. It is empty where no error sets them apart."""
    if not isinstance(score.known_mean, float):
        return ""
    return f"the mean counts unknown trials as the worst value; without their cases it is {figure(score.known_mean)}"


def scope_remarks(applying: Mapping[str, int], cases: int) -> Iterator[str]:
    """A mean, unlike a count, does not show that it is of only some `cases`. `applying` has their number by measure."""
    for name, count in applying.items():
        if count < cases:
            yield f"{name} applies to {count:,} of {counted(cases, 'case')}"


def corrected_text(corrected: Corrected, *, signed: bool = False) -> str:
    figures = f"{figure(corrected.value, signed=signed)} {interval_text(corrected.interval, signed=signed)}"
    return f"{figures}, by people's labels on {counted(corrected.cases, 'random case')}"


def grade_remarks(name: str, score: MeasureScore, side: str = "") -> list[str]:
    """What qualifies a figure: unknown trials, the correction by people's labels, and each overruled grade."""
    subject = f"{name} of the {side}" if side else name
    remarks = []
    if known := known_mean_text(score):
        remarks.append(f"{subject}: {known}")
    if score.corrected:
        remarks.append(f"{subject}, corrected: {corrected_text(score.corrected)}")
    if isinstance(score.held_to_case, int):
        remarks.append(
            f"{subject}: the case's context stands in for what was retrieved, "
            f"which is not recorded for {counted(score.held_to_case, 'answer')}"
        )
    for each in score.overruled:
        before = "no value" if each.before is None else f"{each.before:g}"
        remarks.append(
            f"{subject}, overruled in {each.case} from {before} to {each.after:g} "
            f"by {each.author} on {each.time[:10]}: {each.note}"
        )
    return remarks


def confusion_grid(confusion: Confusion, corner: str = "expected") -> Grid:
    """Each expected class with its figures and the classes that were given for it, then the totals."""
    given = list(confusion.classes)
    if any(OTHER in counts for counts in confusion.table.values()):
        given.append(OTHER)
    rows = []
    for name, own in confusion.classes.items():
        counts = [str(confusion.table[name].get(each, 0)) for each in given]
        rows.append([name, figure(own.precision), figure(own.recall), figure(own.f1), *counts])
    totals = map(figure, (confusion.precision, confusion.recall, confusion.f1))
    rows.append([f"total ({confusion.positive or 'macro'})", *totals, *("" for _ in given)])
    header = [corner, "precision", "recall", "F1", *(f"as {name}" for name in given)]
    return Grid(rows, header, right=range(1, len(header)))
