"""`log` and `ref`."""

from collections.abc import Callable, Iterable
from itertools import islice

from evalstore.analysis.history import Log, LogEntry, Ref
from evalstore.analysis.run_info import run_info
from evalstore.analysis.score import score
from evalstore.analysis.scored import NothingCovered
from evalstore.cases.fields import HOLDOUT
from evalstore.project.opened import OpenProject
from evalstore.runs.record import Run, newest_runs
from evalstore_objects import InputError


def list_runs(
    project: OpenProject,
    ref: str | None,
    split: str | None,
    limit: int | None,
    skip: int = 0,
    keep: Callable[[Run], bool] | None = None,
    *,
    hides_holdout: bool = False,
) -> Log:
    """Every run, or each value that `ref` has had, newest first. It passes over the first `skip` to `keep`.

    If it `hides_holdout`, even a run that was made on the holdout is scored on it only where `split` says so.
    """
    store = project.store
    names: dict[str, list[str]] = {}
    if ref is None:
        runs, total = newest_runs(store), len(store.runs.keys())
        for entry in store.refs.entries():
            names.setdefault(entry.target, []).append(entry.name)
    else:
        entries = store.refs.log(ref)
        if not entries:
            raise project.runs.unknown(ref)
        runs, total = ((Run(store.objects, entry.target), entry.time) for entry in entries), len(entries)
    if split is not None and project.cases.are_defined:
        project.cases.dataset().splits_for(split)
    numbered: Iterable[tuple[int, tuple[Run, str]]] = enumerate(runs)
    if keep:
        kept = [each for each in numbered if keep(each[1][0])]
        numbered, total = kept, len(kept)
    listed: list[LogEntry] = []
    notices: list[str] = []
    for back, (run, time) in islice(numbered, min(skip, total), None if limit is None else min(skip + limit, total)):
        # A holdout run has shown its score once already. Any other keeps its holdout cases out of sight.
        result, shown = None, split or (HOLDOUT if run.record.split == HOLDOUT else None)
        is_hidden = hides_holdout and shown != split
        try:
            result = None if notices or is_hidden else score(project.suite.glance_at([run], shown))
        except NothingCovered:
            pass
        except InputError as error:  # History stays readable while the cases or a scorer are broken.
            notices.append(f"no scores are shown: {error.message}")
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
    return Log(listed, total, notices)


def list_refs(project: OpenProject) -> list[Ref]:
    return [Ref(entry.name, Run(project.store.objects, entry.target).id) for entry in project.store.refs.entries()]


def read_ref(project: OpenProject, name: str) -> Ref:
    return Ref(name, project.runs.resolve(name).id)


def move_ref(project: OpenProject, name: str, run: str) -> Ref:
    target = project.runs.resolve(run or name)
    project.store.check_ref_name(name)
    project.store.refs.move(name, target.hash, f"ref {run}")
    return Ref(name, target.id)
