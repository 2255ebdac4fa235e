from evalstore.render.frontier import describe_frontier, frontier_markdown
from evalstore_cli import options
from evalstore_cli.tables import TableFormatOption
from evalstore_cli.terminal import emit


def command(
    runs: options.RunsArgument,
    split: options.SplitOption = None,
    measure: options.MeasureOption = None,
    axes: options.AxisOption = (),
    require: options.RequireOption = (),
    form: TableFormatOption = "text",
    as_json: options.JsonFlag = False,
) -> None:
    """Compare runs on success, cost, latency, tokens, model calls and variance, using the cases that they share.

    A run is on the front if no other beats it on the chosen axes. Each gap has a paired interval.
    """
    limits = options.parse_limits(require)
    frontier = options.open_project(*runs).frontier(runs, split=split, measure=measure, axes=axes, limits=limits)
    emit(
        frontier,
        as_json,
        frontier_markdown(frontier).splitlines() if form == "markdown" else describe_frontier(frontier),
    )
