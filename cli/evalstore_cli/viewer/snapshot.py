"""A project as it stands, for one page after another. Only the paths that it was given are ever read as logs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations, islice
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.analysis.effects import sweeps_in
from evalstore.analysis.history import Log
from evalstore.analysis.scored import Scored
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.formats.source import split_part
from evalstore.project.benchmarks import without_benchmarks
from evalstore.project.comparing import pair_notices
from evalstore.project.history import list_runs
from evalstore.project.opened import OpenProject
from evalstore.project.review import Review
from evalstore.project.run_names import BASELINE, CANDIDATE
from evalstore.project.showing import find_case
from evalstore.reports.report import ReportRecord, stored_text
from evalstore.runs.notes import SweepRecord
from evalstore.runs.record import Run
from evalstore.text import natural_key, naturally, quoted, suggestion, tidy
from evalstore_cli.viewer.case_texts import CaseTexts
from evalstore_cli.viewer.comparison import ComparedRuns, faults_unless_known
from evalstore_cli.viewer.decisions import Stop, stops_in
from evalstore_cli.viewer.fronts import Front, front_of
from evalstore_cli.viewer.sides import baseline_first
from evalstore_cli.viewer.stamps import Stamp, stamp_of, times_of
from evalstore_cli.viewer.trends import Step, trends
from evalstore_objects import EvalstoreError, Hash, InputError
from evalstore_objects.objects import HASH

RUNS_ON_A_PAGE = 30
_REFS_READ_AHEAD = 4
_MOST_CASES_TO_HOLD_TWICE = 200_000


class _Kept(NamedTuple):
    """What outlives a snapshot. Each label, tag or first look at the holdout makes a new one."""

    texts: CaseTexts
    # These two last until the project changes.
    reviews: dict[Any, Review]
    sound: set[Hash]


class Snapshot:
    """It remembers what it has worked out, so it must be dropped when a file changes."""

    def __init__(self, project: OpenProject, names: Sequence[str], kept: _Kept) -> None:
        self.is_of_logs = any(project.runs.is_path(name) for name in names)
        self.project = project = project.over_scratch() if self.is_of_logs else project
        pairs, names = project.runs.like_pairs(names), project.runs.each_named(names)
        folders = {os.path.dirname(name.partition("#")[0]) + os.sep for name in names}
        folder = folders.pop() if self.is_of_logs and len(folders) == 1 else ""
        runs = {name: project.runs.resolve(name) for name in names}
        self.given = {_label(name.removeprefix(folder), run): run for name, run in runs.items()}
        # A baseline and a candidate for each task or prompt that the given logs share.
        self.pairs = [[runs[name] for name in pair] for pair in pairs if runs.keys() >= set(pair)]
        self.texts, self.reviews, self._sound = kept
        self.history = lru_cache(16)(self._history)
        self.frontier = lru_cache(16)(self._frontier)
        self._compared = lru_cache(6)(self._comparison)

    def run(self, name: str) -> Run:
        if self.is_of_logs:
            known = {run.id: run for run in self.given.values()} | self.given
            if name not in known:
                raise InputError(f"{quoted(name)} is not among the runs given", suggestion(name, self.given, "runs"))
            return known[name]
        if found := self.project.runs.find(name):
            return Run(self.project.store.objects, found)
        raise self.project.runs.unknown(name)

    @cached_property
    def named(self) -> dict[str, Run]:
        """The logs that were given, or else the refs, the last moved first."""
        store = self.project.store
        entries = sorted(store.refs.entries(), key=lambda entry: entry.time, reverse=True)
        return self.given if self.is_of_logs else {each.name: Run(store.objects, each.target) for each in entries}

    @cached_property
    def _names(self) -> dict[Hash, str]:
        refs = self.project.store.refs
        earlier = (
            (entry.target, f"{name}~{back}")
            for name in reversed(self.named)
            for back, entry in reversed(list(enumerate(refs.log(name))))
        )
        return dict(earlier) | {run.hash: name for name, run in reversed((self.given | self.named).items())}

    def name_of(self, run: Hash, otherwise: str) -> str:
        """What a person would call it."""
        return self._names.get(run, otherwise)

    def usual(self) -> list[Run]:
        """The runs to open with: those given, those that a bare `diff` would compare, or the last decision's."""
        if self.given:
            return self.pairs[0] if self.pairs else list(self.given.values())[-1:]
        if not self.named and self.stops:
            return self.stops[0].runs
        names = self.project.runs.usual()
        return list(map(self.run, names)) if len(names) <= 2 else self.in_order(list(self.named.values())[:2])

    def usual_for_frontier(self) -> list[Run]:
        named = self.given if len(self.given) > 2 else {name: self.named[name] for name in naturally(self.named)}
        runs = list({run.hash: run for run in named.values()}.values())
        return [run for run in without_benchmarks(runs) if run.record.split != HOLDOUT] or runs or self.usual()

    def in_order(self, runs: Sequence[Run]) -> list[Run]:
        """Runs that were picked with no word on their order. Of two, the baseline comes first."""
        if len(runs) != 2:
            return sorted(runs, key=lambda run: natural_key(self.name_of(run.hash, run.id)))
        given = [[old, new] for old, new in combinations(self.given.values(), 2)] if self.is_of_logs else []
        decided = [stop.runs for stop in self.stops if any(run.record.partial for run in stop.runs)]
        return baseline_first(self.project.store, runs, [*self.pairs, *given, *decided])

    def is_reversed(self, runs: Sequence[Run]) -> bool:
        """Whether the refs `baseline` and `candidate` are each in the other's place."""
        refs = self.project.store.refs
        hashes = [run.hash for run in runs]
        return len(set(hashes)) == 2 and hashes == [refs.get(CANDIDATE), refs.get(BASELINE)]

    def splits(self, runs: Sequence[Run]) -> list[str]:
        """Those to choose from for these runs, or with none, for any run. Empty where there is no choice."""
        cases, runs = self.project.cases, runs or list(self.given.values())
        datasets = [run.dataset for run in runs]
        if cases.are_defined and (not runs or cases.apply_to(runs)):
            # A page that needs the cases says what is wrong with them.
            with suppress(EvalstoreError, OSError):
                datasets = [cases.dataset()]
        names = {name for dataset in datasets for name in dataset.record.splits}
        return naturally(filter(None, names)) if len(names) > 1 or HOLDOUT in names else []

    def hides_case(self, case_id: str, runs: Sequence[Run], split: str | None) -> bool:
        """Whether it is in the holdout, which has not been chosen."""
        if split in (HOLDOUT, ALL):
            return False
        case = find_case(self.project, tidy(case_id), runs)[0]
        return case is not None and case.get("split") == HOLDOUT

    @cached_property
    def stops(self) -> list[Stop]:
        return [] if self.is_of_logs else stops_in(self.project.store)

    def stop_of(self, runs: Sequence[Run], split: str | None) -> Stop | None:
        """The last decision about the last of these runs, by choice one that had them all."""
        own = [stop for stop in self.stops if stop.is_about(runs[-1])]
        shown = [stop for stop in own if not stop.has_holdout or split in (HOLDOUT, ALL)]
        return max(shown, key=lambda stop: all(run.hash in stop.hashes for run in runs), default=None)

    def _history(self, ref: str | None, search: str, split: str | None, page: int) -> tuple[Log, dict[str, list[Step]]]:
        given = {run.hash for run in self.given.values()}

        def keep(run: Run) -> bool:
            git = run.record.git
            texts = (
                run.id,
                self.name_of(run.hash, ""),
                run.settings.model,
                run.record.note,
                git.branch if git else None,
            )
            return (not self.is_of_logs or run.hash in given) and all(
                word in " ".join(filter(None, texts)).casefold() for word in search.casefold().split()
            )

        skip = (page - 1) * RUNS_ON_A_PAGE
        kept = keep if search or self.is_of_logs else None
        found = list_runs(self.project, ref, split, RUNS_ON_A_PAGE, skip, kept, hides_holdout=True)
        return found, trends(self.project, found.runs)

    def read_ahead(self, opened: Scored) -> None:
        """What other splits will need, and the pairs among the latest refs."""
        dataset = opened.dataset
        dataset.flags({HOLDOUT})
        others = (run for run in self.named.values() if run.dataset.hash == dataset.hash)
        for run in self.texts.read_ahead(dataset, [*opened.runs, *islice(others, _REFS_READ_AHEAD)]):
            faults_unless_known(self.project.store, [run], set(), self._sound)

    def notices(self, runs: Sequence[Run]) -> list[str]:
        return pair_notices(self.project, [self.name_of(run.hash, run.id) for run in runs], runs)

    def comparison(self, runs: Sequence[Run], split: str | None, by: Sequence[str]) -> ComparedRuns:
        return self._compared(tuple(run.hash for run in runs), split, tuple(by))

    def _comparison(self, hashes: tuple[Hash, ...], split: str | None, by: tuple[str, ...]) -> ComparedRuns:
        runs = [Run(self.project.store.objects, name) for name in hashes]
        if runs[-1].record.cases > _MOST_CASES_TO_HOLD_TWICE:
            self._compared.cache_clear()
        return ComparedRuns(
            self.project, runs, [self.name_of(run.hash, run.id) for run in runs], split, by, self.texts, self._sound
        )

    @cached_property
    def sweeps(self) -> dict[Hash, SweepRecord]:
        return {} if self.is_of_logs else sweeps_in(self.project.store)

    def sweep(self, name: Hash) -> SweepRecord:
        if name not in self.sweeps:
            raise InputError(f"there is no sweep {quoted(name)} in this store", "pull its runs, or choose another")
        return self.sweeps[name]

    def _frontier(
        self,
        ids: tuple[str, ...],
        sweep: Hash | None,
        split: str | None,
        measure: str | None,
        axes: tuple[str, ...],
        limits: tuple[tuple[str, float], ...],
    ) -> Front:
        runs = list(map(self.run, ids))
        scored, names = self.project.suite.glance_at(runs, split), [self.name_of(run.hash, run.id) for run in runs]
        return front_of(scored, names, self.sweep(sweep) if sweep else None, measure, axes, dict(limits))

    def pinned(self, name: str) -> bytes:
        store = self.project.store
        if not (found := store.pins.get(name)):
            raise InputError(f"there is no pin {quoted(name)}", suggestion(name, store.pins.keys(), "pins"))
        return stored_text(store.objects, store.objects.load(found, "report", ReportRecord))

    def attached(self, name: str) -> bytes:
        if not HASH.fullmatch(name):
            raise InputError(f"there is no file {quoted(name)} in the store", "open it from its case")
        return self.project.store.objects.get(name, "file")

    def attachments(self) -> Iterator[Path]:
        dataset = None
        with suppress(EvalstoreError, OSError):
            dataset = self.project.cases.dataset() if self.project.cases.are_defined else None
        if dataset:
            yield from (self.project.root / path for path in dataset.record.attachments)


class Snapshots:
    """Gives the same snapshot for as long as nothing has changed. It is for one thread at a time."""

    def __init__(self, open_project: Callable[[], OpenProject], names: Sequence[str]) -> None:
        self._open_project = open_project
        self._names = names
        self._held: tuple[Snapshot, Stamp, list[Path], list[Any]] | None = None
        self._kept = _Kept(CaseTexts(), {}, set())

    def now(self) -> Snapshot:
        project = self._open_project()
        stamp = stamp_of(project, (split_part(Path(name))[0] for name in self._names))
        if self._held:
            snapshot, earlier, attachments, times = self._held
            is_same_project = earlier.project == stamp.project and times == times_of(attachments)
            if is_same_project and earlier.notes == stamp.notes:
                return snapshot
            self._held, self._kept = None, self._kept if is_same_project else _Kept(self._kept.texts, {}, set())
            # It has the cases in memory, and keeps nothing of the notes.
            project = snapshot.project if is_same_project and not snapshot.is_of_logs else project
        snapshot = Snapshot(project, self._names, self._kept)
        attachments = list(snapshot.attachments())
        self._held = snapshot, stamp, attachments, times_of(attachments)
        return snapshot


def _label(name: str, run: Run) -> str:
    """A run that is picked by its number is shown with its task or prompt too."""
    part = run.settings.log and run.settings.log.part
    return f"{name} {part}" if part and "#" in name and name.rpartition("#")[2].isdecimal() else name
