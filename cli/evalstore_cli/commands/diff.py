from collections.abc import Iterator

import click

from evalstore.analysis.diff import Diff, Reply
from evalstore.text import as_text, counted
from evalstore_cli import options
from evalstore_cli.figures import cases_text, changes_rows, diff_figures, first_moved, left_out_rows, run_text
from evalstore_cli.terminal import emit, labelled, next_step, note, table

_FEW_OUTPUTS = 20


@click.command("diff")
@click.argument("baseline", metavar="[A]", required=False, shell_complete=options.complete_refs)
@click.argument("candidate", metavar="[B]", required=False, shell_complete=options.complete_refs)
@options.split
@options.by
@click.option("-p", "--patch", is_flag=True, help="Show the lines of the prompt and the code that changed.")
@click.option("--outputs", is_flag=True, help="Show the replies that changed, whatever their score.")
@options.bootstrap
@options.everything
@options.as_json
def command(
    baseline: str | None,
    candidate: str | None,
    split: str | None,
    by: tuple[str, ...],
    patch: bool,
    outputs: bool,
    bootstrap: bool,
    everything: bool,
    as_json: bool,
) -> None:
    """Say what changed from run A to run B, the paired difference with its interval, and which cases moved.

    Without A: baseline, or else B's run before this one. Without B too: candidate, or the only system.
    """
    replies = outputs and (everything or as_json or _FEW_OUTPUTS)
    diff = options.open_project(baseline, candidate).diff(
        baseline, candidate, split=split, by=by, method=options.method(bootstrap), patch=patch, outputs=replies
    )
    note(*diff.notes)
    names = diff.names or (diff.baseline, diff.candidate)
    emit(diff, as_json, lambda: _lines(diff, names, everything))


def _lines(diff: Diff, names: tuple[str, str], everything: bool) -> Iterator[str]:
    yield from table(
        [
            ("baseline", run_text(diff.baseline_info)),
            ("candidate", run_text(diff.candidate_info)),
            *changes_rows(diff),
            ("cases", cases_text(diff.cases, diff.split, diff.dataset_version)),
            *left_out_rows(diff),
        ]
    )
    yield ""
    for change in diff.changed:
        if change.patch:
            yield from (change.text(), *(f"  {line}" for line in change.patch), "")
    yield from diff_figures(diff, everything)
    if diff.changed_outputs is not None and diff.outputs is not None:
        yield from ("", f"replies changed in {counted(len(diff.changed_outputs), 'case')}", "")
        for item in diff.outputs:
            yield from (item.case, *_replies("  -", item.baseline), *_replies("  +", item.candidate), "")
        if rest := len(diff.changed_outputs) - len(diff.outputs):
            yield f"and {rest:,} more (--all)"
    if case := first_moved(diff):
        yield next_step("show", case, "--run", names[0], "--run", names[1])


def _replies(mark: str, replies: list[Reply]) -> Iterator[str]:
    return (labelled(mark, f"error: {reply.error}" if reply.error else as_text(reply.output), 4) for reply in replies)
