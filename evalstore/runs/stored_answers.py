"""The answers that a system has given already, in any run, and a plan that asks only for the rest."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress

from evalstore.cases.dataset import Dataset
from evalstore.runner.journal import ResultLine
from evalstore.runs.plan import Plan
from evalstore.runs.record import Run, newest_runs
from evalstore.runs.resuming import Resume
from evalstore.runs.reuse import reason_not_to_reuse, reusable_lines
from evalstore.runs.time_limits import holding_under
from evalstore.runs.unfinished import Selection
from evalstore.store.store import Store
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.watching.reads import merged
from evalstore_objects import canonical


def runs_of(store: Store, loaded: LoadedSystem) -> list[Run]:
    """The runs that are proven to be of this very system, under any name. The oldest comes first."""
    alike = (run for run, _ in newest_runs(store) if canonical.same(run.settings.definition, loaded.definition))
    proven = (run for run in alike if not reason_not_to_reuse(run, loaded, needs_version=True))
    return sorted(proven, key=lambda run: (run.settings.started or "", run.id))


class StoredAnswers:
    """For each case and trial, the result of the first of the `runs` that has one.

    A system's own failure counts as a result, or repeating a decision would give it another try. Answers of the
    `retired_models` do not, nor results that the `timeout` would have changed.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        dataset: Dataset,
        inputs: dict[str, str],
        retired_models: Collection[str],
        timeout: float | None,
    ) -> None:
        """`inputs` gives the input key of each case of the `dataset` that is wanted."""
        self._dataset, self._timeout = dataset, timeout
        self.runs, self._inputs, self._retired_models = list(runs), inputs, retired_models

    def lines(self, repeats: int) -> Iterator[tuple[Run, ResultLine]]:
        taken: set[tuple[str, int]] = set()
        for run in self.runs:
            lines = reusable_lines(run, self._dataset, self._inputs, repeats, with_failures=True)
            for line in holding_under(self._timeout, run, lines):
                if (trial := (line.id, line.trial)) not in taken and line.model not in self._retired_models:
                    taken.add(trial)
                    yield run, line


class StepPlan(Plan):
    """A run of chosen cases that moves no ref. It goes on with the journal of the same step, if one was stopped."""

    def __init__(
        self,
        store: Store,
        dataset: Dataset,
        loaded: LoadedSystem,
        selection: Selection,
        stored: StoredAnswers,
        parent: Run | None,
    ) -> None:
        """The run names its `parent`, and holds what it takes from the other stored runs as its own."""
        self._stored, self._parent = stored, parent
        super().__init__(store, dataset, loaded, selection, _no_run, resume=Resume())
        self.parent, self.ref, self.notices = parent, None, []
        self.has_answers = self.has_answers or bool(stored.runs)
        for run in stored.runs:
            self.late_modules |= {path: name for path, name in run.code.files.items() if path not in loaded.code.files}
            if loaded.watcher and run.settings.reads:
                loaded.watcher.add(merged([run.settings.reads, loaded.watcher.reads()]))

    def _reusable(self) -> Iterator[ResultLine]:
        cases = set(compress(self.dataset.ids, self.asked))
        for run, line in self._stored.lines(self.repeats):
            if line.id in cases:
                if run is not self._parent or line.error is not None:
                    line.reused = None
                yield line


def _no_run(name: str) -> Run:
    raise AssertionError(f"a step names no run to reuse, but was given {name}")
