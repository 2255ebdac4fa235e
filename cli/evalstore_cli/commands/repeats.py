from evalstore.render.repeats import describe_repeats
from evalstore_cli import options
from evalstore_cli.terminal import emit


def command(
    run: options.OptionalRunArgument = None,
    split: options.SplitOption = None,
    by: options.ByOption = (),
    everything: options.AllFlag = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Print pass@k (any of k trials passes) and pass^k (all do), the spread between trials, and the unstable cases."""
    repeats = options.open_project(run).repeats(run, split=split, by=by)
    emit(repeats, as_json, describe_repeats(repeats, options.extent(everything), split, run))
