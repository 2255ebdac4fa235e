from pathlib import Path
from typing import Annotated

import typer

from evalstore.project.sheets import write_sheet
from evalstore.render.receipts import (
    describe_filtered_review,
    describe_imported_labels,
    describe_review_progress,
    describe_sheet,
)
from evalstore_cli import options
from evalstore_cli.keyboard_review import ask_for_grades
from evalstore_cli.terminal import emit, write_notices


def command(
    context: typer.Context,
    runs: options.RunsArgument = (),
    scorer: options.ScorerOption = None,
    split: options.SplitOption = None,
    sample: Annotated[
        int | None,
        typer.Option("--sample", metavar="N", min=1, help="Grade a random N cases, to check and correct a judge."),
    ] = None,
    ids: Annotated[
        tuple[str, ...],
        typer.Option("--cases", metavar="ID", help="Grade this case, outside the random sample. May be repeated."),
    ] = (),
    where: options.WhereOption = (),
    against: options.AgainstOption = None,
    mine: Annotated[bool, typer.Option("--mine", help="Go through your own grades, to change them.")] = False,
    sheet: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write the ungraded answers as CSV, to be graded elsewhere."),
    ] = None,
    filled: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Import a filled-in sheet, or a file with id and score."),
    ] = None,
    author: options.AuthorOption = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Grade answers with one key each, in a random order and blind to their run. Stop at any time, and go on later.

    The default runs are those that `diff` compares. With --author, only that person's labels count as done.
    With --where, it shows the answers of one run that the filter selects, to be tagged or graded.
    """
    project = options.open_project(*runs)
    if sheet and filled:
        context.fail("give either --out or --from")
    if filled and (where or against):
        context.fail("a sheet names its own answers, so --from takes no filter")
    if filled:
        labelled = project.import_labels(filled, runs, scorer=scorer, split=split, author=author)
        emit({"labelled": labelled}, as_json, describe_imported_labels(labelled))
        return
    review = project.review(
        runs, scorer=scorer, split=split, sample=sample, ids=ids, author=author, where=where, against=against, mine=mine
    )
    if sheet:
        notices: list[str] = []
        rows = write_sheet(review, sheet, notices.append)
        write_notices(notices)
        emit({"rows": rows, "notes": notices}, as_json, describe_sheet(sheet, rows))
        return
    labelled, tagged = ask_for_grades(review) if review.items else (0, 0)
    still_open = 0 if mine else len(review.items) - labelled
    description = describe_review_progress(labelled=labelled, still_open=still_open, total=review.total)
    counts = {"labelled": labelled, "open": still_open}
    if where:
        counts |= {"tagged": tagged, "left_out": review.left_out}
        description = describe_filtered_review(
            labelled=labelled, tagged=tagged, total=review.total, left_out=review.left_out
        )
    emit(counts, as_json, description)
