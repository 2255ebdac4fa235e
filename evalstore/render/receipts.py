"""The line or two with which a command confirms what it wrote, moved or removed."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from evalstore.render.document import BLANK, Block, Grid, Labelled, next_line, next_step
from evalstore.text import as_text, counted


class FirstCaseLike(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def messages(self) -> Sequence[tuple[str, str]]: ...
    @property
    def expected(self) -> Any: ...


class NewProjectLike(Protocol):
    """What is read of a `NewProject`, which a later package defines."""

    @property
    def folder(self) -> str: ...
    @property
    def files(self) -> Sequence[str]: ...
    @property
    def next(self) -> str: ...
    @property
    def first(self) -> FirstCaseLike | None: ...
    @property
    def todo(self) -> Sequence[str]: ...
    @property
    def saved(self) -> str | None: ...


def describe_new_project(project: NewProjectLike) -> Iterator[Block]:
    if first := project.first:
        yield Labelled("first case", first.id, 13)
        for role, text in first.messages:
            yield Labelled(f"  {role}", _both_ends(text), 13)
        yield Labelled("  expected", "(none)" if first.expected is None else _both_ends(as_text(first.expected)), 13)
        yield BLANK
    yield f"wrote   {', '.join(project.files)}"
    if project.saved:
        yield f"saved   {project.saved}"
    for step in project.todo:
        yield f"to do   {step}"
    if Path(project.folder) == Path():
        yield next_line(project.next)
    else:
        yield next_line(f"cd {shlex.quote(project.folder)} && {project.next}")


def _both_ends(text: str) -> str:
    return text.strip("\n") if len(text) <= 1500 else f"{text[:700]}\n…\n{text[-700:]}"


def describe_export(run: str, out: Path) -> Iterator[Block]:
    yield f"run     {run}"
    yield f"wrote   {out}"
    yield next_step("verify", str(out))


def describe_results_file(out: Path, rows: int) -> Iterator[Block]:
    yield f"wrote   {out}, with {counted(rows, 'row')}"


def describe_report_file(
    out: Path, *, verdict: str | None, digest: str, pin: str | None, is_stored: bool
) -> Iterator[Block]:
    rows = [("verdict", verdict.replace("-", " "))] if verdict else []
    rows += [("report", digest), ("wrote", str(out))]
    if pin:
        rows.append(("pinned", pin))
    yield Grid(rows)
    if pin:
        yield next_step("bundle", pin, "--out", str(out.with_suffix(".bundle")))
    elif is_stored:
        yield next_step("verify", str(out))
    else:
        yield "this report on logs was not stored; to check it later with `verify`, add --pin NAME"


def pin_notice(pin: str, digest: str) -> str:
    return f"pinned as {pin}: {digest}"


def describe_refs(runs_by_ref: Mapping[str, str]) -> Iterator[Block]:
    yield Grid(list(runs_by_ref.items()))


def describe_moved_ref(ref: str, run: str) -> Iterator[Block]:
    yield f"{ref}  {run}"


def describe_signature(name: str, digest: str) -> Iterator[Block]:
    yield f"signed {name}, {digest}"


def describe_forgotten(run: str) -> Iterator[Block]:
    yield f"forgot {run}"
    yield next_step("gc")


def describe_collection(*, removed: int, size: int, kept: int, is_busy: bool, dry_run: bool) -> Iterator[Block]:
    """What `gc` did. `is_busy` says that another command was writing, whose objects were spared."""
    verb = "would remove" if dry_run else "removed"
    spared = ", including everything that a running command has written" if is_busy else ""
    yield f"{verb} {counted(removed, 'object')}, {counted(size, 'byte')}; {kept:,} stay{spared}"


def describe_sheet(out: Path, answers: int) -> Iterator[Block]:
    yield f"wrote {counted(answers, 'answer')} to {out}; fill in its score column"


def describe_imported_labels(count: int) -> Iterator[Block]:
    yield f"imported {counted(count, 'label')}"


def describe_filtered_review(*, labelled: int, tagged: int, total: int, left_out: int) -> Iterator[Block]:
    yield f"{counted(total, 'answer')} selected: {tagged:,} tagged, {labelled:,} labelled"
    if left_out:
        yield f"{left_out:,} more with no output to grade, as after a crash; use `evalstore tag` for those"


def describe_review_progress(*, labelled: int, still_open: int, total: int) -> Iterator[Block]:
    yield f"{labelled:,} labelled, {still_open:,} of {total:,} open"
