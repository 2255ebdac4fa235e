"""What is said about a run wherever it appears: where it came from, its model and its settings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from evalstore.cases.fields import ALL
from evalstore.render.document import Grid
from evalstore.text import counted, excerpt

if TYPE_CHECKING:
    from evalstore.analysis.run_info import RunInfo
    from evalstore.runs.record import Run

SIDES = ("Baseline", "Candidate")


def origin_text(info: RunInfo) -> str:
    """Whether the run was recorded, imported or amended, and from what."""
    if info.origin == "amended":
        return f"amended from {info.parent}: {info.note}"
    if info.log:
        source = ", ".join(filter(None, (info.log.tool, info.log.part)))
        return "; ".join(filter(None, (f"imported from {source}", *info.warnings, totals_text(info))))
    parts: list[str] = [info.origin]
    if info.sandbox == "none":
        parts.append("with no sandbox")
    if info.parent:
        parts.append(f"with {counted(info.reused, 'answer')} reused from {info.parent}")
    return ", ".join(parts)


def totals_text(info: RunInfo) -> str | None:
    """The figures that a log's tool gave to the whole run, where no measure here has them."""
    if not info.log or not info.log.totals:
        return None
    return "its own figures: " + ", ".join(f"{name} {value:.4g}" for name, value in info.log.totals.items())


def model_text(info: RunInfo) -> str | None:
    """The model that was asked for, and the one that answered if that has another name."""
    resolved = " and ".join(info.resolved_models)
    if info.model and resolved and resolved not in (info.model, info.model.partition("/")[2]):
        return f"{info.model}, resolved to {resolved}"
    return info.model or resolved or None


def run_text(info: RunInfo) -> str:
    """The run's ID, with its note, and its origin unless it was simply recorded."""
    remarks = []
    if (origin := origin_text(info)) != "recorded":
        remarks.append(origin)
    # An amended run's note is part of its origin.
    if info.note and info.origin != "amended":
        remarks.append(info.note)
    return "  ".join([info.id, *(f"({excerpt(remark, 200)})" for remark in remarks)])


def cases_text(cases: int, split: str, dataset_version: str, repeats: int = 1) -> str:
    trials = f", {repeats} trials each" if repeats > 1 else ""
    return f"{cases:,}{in_split(split)}{trials}, dataset {dataset_version[:12]}"


def sides_header(runs: int) -> tuple[str, ...]:
    """The header of a table that has labels, then a column for one run or for each of two."""
    return ("", *SIDES) if runs == 2 else ("", "")


def settings_grid(runs: Iterable[Run], infos: Iterable[RunInfo], *, is_earlier: bool = False) -> Grid:
    """How one run was made, or two side by side."""
    columns = [_settings(run, info, is_earlier) for run, info in zip(runs, infos, strict=True)]
    rows = [[label, *(column[label] or "none" for column in columns)] for label in columns[0]]
    return Grid(rows, sides_header(len(columns)))


def _settings(run: Run, info: RunInfo, is_earlier: bool) -> dict[str, str | None]:
    split = f" in {info.split}" if is_earlier else in_split(info.split)
    unknown = None if run.settings.definition else "not recorded"
    commit = info.commit and info.commit[:12]
    if commit and info.dirty:
        commit += ", with changes"
    return {
        "Run": info.id,
        "Origin": origin_text(info),
        "Prompt": unknown or ", ".join(f"{path} ({name[:12]})" for path, name in sorted(run.prompt.files.items())),
        "Model": model_text(info) or unknown,
        "Code": unknown or (info.code and info.code[:12]),
        "Git commit": unknown or commit,
        "Asked": f"{counted(info.cases, 'case')}{split}, {counted(info.repeats, 'trial')} each",
        "Inputs version": info.inputs_version,
        "Dataset version when recorded": run.dataset.version,
        "Note": info.note,
    }


def in_split(split: str) -> str:
    """What follows a count of cases: nothing, where they are from every split."""
    return "" if split == ALL else f" in {split}"
