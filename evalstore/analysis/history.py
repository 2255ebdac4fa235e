"""The runs so far, and the names that point at them."""

from collections.abc import Callable, Iterable
from itertools import islice

from msgspec import Struct

from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.run_info import RunInfo, run_info
from evalstore.analysis.score import score
from evalstore.analysis.scored import NothingCovered, Scored
from evalstore.cases.fields import HOLDOUT
from evalstore.project.run_names import newest_runs, unknown_run
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore_objects import InputError


class LogEntry(Struct, frozen=True, kw_only=True):
    """Scored on the current cases, with the current scorers."""

    run: str
    time: str
    refs: list[str]
    split: str
    # The --split that gives these scores.
    selection: str | None
    cases: int
    measures: dict[str, MeasureScore]
    branch: str | None
    note: str | None
    info: RunInfo


class Log(Struct, frozen=True):
    runs: list[LogEntry]
    total: int
    notes: list[str]


class Ref(Struct, frozen=True):
    name: str
    run: str


def log(
    space: Workspace,
    ref: str | None,
    split: str | None,
    limit: int | None,
    skip: int = 0,
    keep: Callable[[Run], bool] | None = None,
) -> Log:
    store = space.store
    names: dict[str, list[str]] = {}
    if ref is None:
        runs, total = newest_runs(store), len(store.runs.keys())
        for entry in store.refs.entries():
            names.setdefault(entry.target, []).append(entry.name)
    else:
        entries = store.refs.log(ref)
        if not entries:
            raise unknown_run(space, ref)
        runs, total = ((Run(store.objects, entry.target), entry.time) for entry in entries), len(entries)
    if split is not None and space.has_cases:
        space.dataset().splits_for(split)
    numbered: Iterable[tuple[int, tuple[Run, str]]] = enumerate(runs)
    if keep:
        kept = [each for each in numbered if keep(each[1][0])]
        numbered, total = kept, len(kept)
    listed: list[LogEntry] = []
    notes: list[str] = []
    for back, (run, time) in islice(numbered, min(skip, total), None if limit is None else min(skip + limit, total)):
        # A holdout run has shown its score once already. Any other keeps its holdout cases out of sight.
        result, shown = None, split or (HOLDOUT if run.record.split == HOLDOUT else None)
        try:
            result = None if notes else score(Scored.of(space, [run], shown, is_glance=True))
        except NothingCovered:
            pass
        except InputError as error:  # History stays readable while the cases or a scorer are broken.
            notes.append(f"no scores are shown: {error.message}")
        info = run_info(run)
        listed.append(
            LogEntry(
                run=run.id,
                time=time,
                refs=names.get(run.hash, []) if ref is None else [f"{ref}~{back}" if back else ref],
                split=result.split if result else info.split,
                selection=shown,
                cases=result.cases if result else info.cases,
                measures=result.measures if result else {},
                branch=info.branch,
                note=info.note,
                info=info,
            )
        )
    return Log(listed, total, notes)


def refs(space: Workspace) -> list[Ref]:
    return [Ref(entry.name, Run(space.store.objects, entry.target).id) for entry in space.store.refs.entries()]
