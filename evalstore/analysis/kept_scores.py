"""A new run's scores, kept so that its trials can be listed without scoring it again."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evalstore.analysis.scored import Scored
from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.measures import Scores
from evalstore.scorers.tags import StoredAnnotations
from evalstore.store.store import Store

if TYPE_CHECKING:
    from evalstore.analysis.results import Results


class KeptScores(NamedTuple):
    """It has the store's path, since an open store would hold up `gc`."""

    store: Path
    scores: Scores
    splits: set[str]
    # The ids of cases that were given from Python, in their order.
    order: list[str]

    def results(self) -> "Results":
        from evalstore.analysis.results import Results  # Few runs are made a frame.

        store = Store(self.store)
        run, dataset = Run(store.objects, self.scores.run), Dataset(store.objects, self.scores.dataset, store.memo)
        annotations = [StoredAnnotations(store).of_run(run, dataset)]
        scored = Scored([run], [self.scores], dataset, self.splits, annotate=lambda runs, cases: annotations)
        return Results(scored, order=self.order)
