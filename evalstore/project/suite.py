"""What runs are held to: the cases, the scorers and the gate's rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

import evalstore.render.notebook  # noqa: F401 (Every result starts here, and may be shown in a notebook.)
from evalstore.analysis.holdout import holdout_use, record_first_look, record_look
from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.cases.merging import merged
from evalstore.cases.slices import automatic_slices
from evalstore.formats.source import fold
from evalstore.process.forks import meanwhile
from evalstore.project.benchmarks import rules_about, split_to_score
from evalstore.project.config import Config
from evalstore.project.current_cases import CurrentCases
from evalstore.runs.record import Run
from evalstore.scorers.cache import ScoreCache, ScoresAhead, StoredScoreCache
from evalstore.scorers.checks import Finding
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.engine import in_mode, pure_scores, score_case, score_runs
from evalstore.scorers.measures import Scores
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.selection import applicable_scorers, output_scorers
from evalstore.scorers.tags import Annotation, StoredAnnotations
from evalstore.stats.intervals import Method
from evalstore.store.store import Store
from evalstore.systems.calls import TrialResult
from evalstore.values import Row
from evalstore_objects import EvalstoreError

if TYPE_CHECKING:
    from evalstore.gate.decision import GateInputs


class Suite:
    """The project's own. Where there is no project, a `PinnedSuite` stands in."""

    # The baseline and the candidate, where no ref names them.
    default_runs: Sequence[str] = ()

    def __init__(self, root: Path, store: Store, config: Config, cases: CurrentCases) -> None:
        self._root, self._store, self._config, self._cases = root, store, config, cases
        self.cache = StoredScoreCache(store)

    def context(self) -> ScorerContext:
        return ScorerContext(
            self._root, self._store, self._config.systems, self._config.key_variables, self._case_fields
        )

    def _case_fields(self) -> list[str]:
        return self._cases.dataset().columns if self._cases.exist() else []

    def with_pure_scorers(self) -> "Suite":
        """For a command that needs to know which trials were answered, and shows no measure."""
        scorers = {name: each for name, each in output_scorers(self._config.scorers).items() if each.mode == "pure"}
        return Suite(self._root, self._store, replace(self._config, declared_scorers=scorers), self._cases)

    def scorers_for(self, run: Run, dataset: Dataset) -> dict[str, Scorer]:
        return applicable_scorers(run, dataset, self._config.scorers)

    def look_at(
        self, runs: Sequence[Run], split: str | None, method: Method = "default", cache: ScoreCache | None = None
    ) -> Scored:
        """Scores runs for a command that shows them. Where that takes in the holdout, it counts as a look."""
        return self._counting_looks(self._scored(runs, split, method, cache or self.cache), record_look)

    def glance_at(self, runs: Sequence[Run], split: str | None) -> Scored:
        """`look_at`, for a list or a page that shows the same runs again and again. Only the first look is noted."""
        return self._counting_looks(self._scored(runs, split, "default", self.cache), record_first_look)

    def _counting_looks(self, scored: Scored, record: Callable[[Store, Run, Dataset], None]) -> Scored:
        if scored.has_holdout:
            for run in scored.runs:
                record(self._store, run, scored.dataset)
        return scored

    def _scored(self, runs: Sequence[Run], split: str | None, method: Method, cache: ScoreCache) -> Scored:
        split, cluster = split_to_score(runs, split), self._cases.config.cluster
        if self._cases.apply_to(runs):
            dataset = self._cases.dataset()
        else:
            dataset = merged(self._store.objects, [run.dataset for run in runs])
            cluster = cluster if fold(cluster or "") in dataset.columns else None
        splits = dataset.splits_for(split)
        scores = self.scores_of(runs, dataset, dataset.flags(splits), cache)
        return Scored(runs, scores, dataset, splits, method, cluster, self.annotations)

    def annotations(self, runs: Sequence[Run], dataset: Dataset) -> list[dict[int, Annotation]]:
        stored = StoredAnnotations(self._store)
        return [stored.of_run(run, dataset) for run in runs]

    def scores_of(self, runs: Sequence[Run], dataset: Dataset, selected: list[bool], cache: ScoreCache) -> list[Scores]:
        """For scores that nobody sees. Whoever shows them must `count_look`."""
        with self.context() as context:
            return score_runs(
                context, cache, [(run, self.scorers_for(run, dataset)) for run in runs], dataset, selected
            )

    @contextmanager
    def scoring_ahead(self, runs: Sequence[Run]) -> Iterator[ScoreCache]:
        """Other cores score the last two runs on the cases that they were asked, which most often are today's too."""
        trials = sum(len(run.outputs) for run in runs)
        with ExitStack() as stack:
            works = {run.hash: partial(self._pure_scores_as_asked, run) for run in runs[-2:]}
            yield ScoresAhead({name: stack.enter_context(meanwhile(work, trials)) for name, work in works.items()})

    def _pure_scores_as_asked(self, run: Run) -> Scores | None:
        # An error that matters is met again, when the run is scored on today's cases.
        with suppress(EvalstoreError), self.context() as context:
            return pure_scores(context, run, run.dataset, in_mode(self.scorers_for(run, run.dataset), "pure"))
        return None

    def count_look(self, scored: Scored) -> None:
        self._counting_looks(scored, record_look)

    def case(self, case_id: str, runs: Sequence[Run]) -> Row | None:
        """The case as these runs are scored on it. None where that is only as a run recorded it."""
        return self._cases.dataset().case(case_id) if not runs or self._cases.apply_to(runs) else None

    def findings(self, run: Run, case: Row, trials: Sequence[TrialResult]) -> list[dict[str, Finding]]:
        with self.context() as context:
            return score_case(context, run, self.scorers_for(run, self._cases.for_run(run)), case, trials)

    def default_slices(self, scored: Scored) -> list[str]:
        if scored.runs[-1].has_own_cases:
            return automatic_slices(scored.dataset)
        return self._cases.default_slices(scored.dataset)

    def gate_inputs(self, scored: Scored) -> "GateInputs":
        """All but the faults that `verify` finds."""
        from evalstore.gate.decision import GateInputs  # Only a gate and a report need these.
        from evalstore.gate.spec import read_spec

        rules = self._config.gate
        if self._cases.are_defined:
            rules = rules_about(scored.runs[-1], scored.measures[-1], self._config, self._store)
        criteria = read_spec(self._root / rules.spec, rules.spec) if rules.spec else []
        return GateInputs(rules, criteria, holdout_use(self._store, scored.dataset) if scored.has_holdout else None)

    def notices(self, runs: Sequence[Run]) -> list[str]:
        """What the user should know of what these runs are held to."""
        return []
