from collections.abc import Iterator

import click

from evalstore.analysis.blame import Blame
from evalstore.analysis.case_view import RunAnswers
from evalstore.render.wording import finding_text
from evalstore.text import excerpt
from evalstore_cli import options
from evalstore_cli.figures import run_text
from evalstore_cli.terminal import emit, next_step, table


@click.command("blame")
@click.argument("case")
@click.option(
    "--run", metavar="RUN", shell_complete=options.complete_refs, help="Go back from here, not from the candidate."
)
@options.as_json
def command(case: str, run: str | None, as_json: bool) -> None:
    """Find the run in which a case's reply last changed, and say what else changed there."""
    found = options.open_project(run).blame(case, run)
    emit(found, as_json, lambda: _lines(found))


def _lines(found: Blame) -> Iterator[str]:
    rows = [("case", found.case), ("last changed in" if found.previous else "unchanged since", run_text(found.info))]
    if found.previous:
        rows += [("from", found.previous), *(("with", change.text()) for change in found.changed)]
    if found.previous and found.score_changed_in != found.run:
        rows.append(("score changed in", found.score_changed_in or "no run"))
    yield from table(rows)
    yield from ("", *table(map(_history_row, found.history)))
    if found.previous:
        yield from ("", next_step("show", found.case, "--run", found.previous, "--run", found.run))


def _history_row(answer: RunAnswers) -> tuple[str, ...]:
    first = answer.trials[0]
    scores = "  ".join(
        f"{name} "
        + ",".join(
            finding_text(found.value, found.passed) for trial in answer.trials if (found := trial.checks.get(name))
        )
        for name in dict.fromkeys(name for trial in answer.trials for name in trial.checks)
    )
    reply = excerpt(f"error: {first.error}" if first.error else first.output, 50)
    return answer.name, answer.run, "older input" if answer.state == "changed" else scores, reply
