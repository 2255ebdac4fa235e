"""Reports: their stored inputs, their bytes, and pins."""

from collections.abc import Sequence

from msgspec import Struct

from evalstore.cases.dataset import Dataset
from evalstore.cases.slices import slice_column
from evalstore.release.markdown import RENDERER_VERSION, render_markdown
from evalstore.results.cases import default_slices
from evalstore.results.diff import Diff, Pair
from evalstore.results.status import command_to_renew
from evalstore.results.wording import coverage_text
from evalstore.runs.record import Run
from evalstore.scoring.scores import Scores
from evalstore.stats.intervals import STATISTICS_VERSION, Method
from evalstore.store import Store
from evalstore.workspace import Workspace
from evalstore_objects import Hash, InputError, ObjectStore, canonical, hash_of


class ReportInputs(Struct, frozen=True, kw_only=True):
    """Each of `scores` names its run, its dataset and its scorers: the baseline's first."""

    scores: tuple[Hash, Hash]
    splits: list[str]
    by: list[str]
    method: Method
    statistics: int
    renderer: int


class ReportRecord(Struct, frozen=True):
    inputs: Hash
    text: Hash


class Report(Struct, frozen=True, kw_only=True):
    hash: Hash
    inputs: Hash
    pin: str | None
    markdown: str
    diff: Diff


def stored_pair(objects: ObjectStore, inputs: ReportInputs) -> Pair:
    first, second = (objects.load(name, "scores", Scores) for name in inputs.scores)
    runs = Run(objects, first.run), Run(objects, second.run)
    return Pair(runs, (first, second), Dataset(objects, first.dataset), set(inputs.splits))


def render(pair: Pair, inputs: ReportInputs) -> tuple[bytes, Diff]:
    diff = pair.diff(inputs.by, inputs.method)
    return render_markdown(pair, diff, hash_of("report-inputs", canonical.encode(inputs))).encode(), diff


def make_report(
    space: Workspace,
    named: Sequence[tuple[str, Run]],
    split: str | None,
    by: Sequence[str],
    method: Method,
    *,
    for_pin: bool,
) -> Report:
    pair = Pair.scored(space, named[0][1], named[1][1], split, afresh=for_pin)
    if for_pin:
        _require_coverage(space, named, pair)
    dataset = pair.dataset
    with space.store.objects.writing() as writer:
        inputs = ReportInputs(
            scores=(writer.save("scores", pair.scores[0]), writer.save("scores", pair.scores[1])),
            splits=sorted(dataset.splits_for(split)),
            by=[slice_column(dataset, field) for field in by or default_slices(space, dataset)],
            method=method,
            statistics=STATISTICS_VERSION,
            renderer=RENDERER_VERSION,
        )
        text, diff = render(pair, inputs)
        record = ReportRecord(writer.save("report-inputs", inputs), writer.put("markdown", text))
        name = writer.save("report", record)
        writer.flush()
        space.store.reports.bind(record.inputs, name, "report")
    return Report(hash=name, inputs=record.inputs, pin=None, markdown=text.decode(), diff=diff)


def _require_coverage(space: Workspace, named: Sequence[tuple[str, Run]], pair: Pair) -> None:
    gaps = [
        (name, run, gap)
        for (name, run), gap in zip(named, (pair.baseline_left_out, pair.candidate_left_out), strict=True)
        if gap
    ]
    if gaps:
        raise InputError(
            f"a pinned report must cover every current case in {pair.split}: "
            + "; ".join(f"{name} leaves out {coverage_text(gap)}" for name, _, gap in gaps),
            " && ".join(command_to_renew(space, run, name, pair.split) for name, run, _ in gaps),
        )


def pin_report(store: Store, name: str, report: Report) -> None:
    if store.pins.bind(name, report.hash, "pin") != report.hash:
        raise InputError(f"the pin {name} already names another report, and a pin never moves", "choose a new name")
