from collections.abc import Iterator

import click

from evalstore.results.score import Score
from evalstore_cli import options
from evalstore_cli.figures import score_lines
from evalstore_cli.terminal import emit, next_step


@click.command("score")
@click.argument("runs", metavar="[RUN]...", nargs=-1, shell_complete=options.complete_refs)
@options.split
@options.by
@options.bootstrap
@options.everything
@options.as_json
def command(
    runs: tuple[str, ...], split: str | None, by: tuple[str, ...], bootstrap: bool, everything: bool, as_json: bool
) -> None:
    """Print each measure with its 95% interval, on the cases and scorers as they are now. No system is called."""
    project = options.open_project()
    scores = [project.score(run, split=split, by=by, method=options.method(bootstrap)) for run in runs or [None]]
    emit(scores[0] if len(scores) == 1 else {"runs": scores}, as_json, lambda: _lines(scores, everything))


def _lines(scores: list[Score], everything: bool) -> Iterator[str]:
    for place, score in enumerate(scores):
        yield from [""] * bool(place)
        yield from score_lines(score, everything)
        if score.error_cases:
            yield next_step("show", score.error_cases[0], "--run", score.run)
