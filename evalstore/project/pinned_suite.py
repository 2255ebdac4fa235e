"""In a store with no project, such as an auditor's, the newest pin stands in for one. Nothing of it is run."""

from contextlib import suppress
from typing import Any

import msgspec

from evalstore.project.workspace import Pinned
from evalstore.reports.report import pinned_inputs
from evalstore.runs.record import Run
from evalstore.scorers import AnyScorer
from evalstore.scorers.base import RuleScorer
from evalstore.scorers.measures import Scores
from evalstore.store.store import Store
from evalstore_objects import DamagedObject


def newest_pin(store: Store) -> Pinned | None:
    # `verify` and `pull --repair` must still start.
    with suppress(DamagedObject, msgspec.ValidationError):
        entry = max(store.pins.entries(), key=lambda entry: entry.time)
        inputs = pinned_inputs(store, entry.target)
        scores = [store.objects.load(name, "scores", Scores) for name in inputs.scores]
        scorers: dict[str, Any] = {
            each.name: msgspec.convert(each.scorer, AnyScorer) for each in scores[-1].measures if each.scorer
        }
        return Pinned(
            entry.name,
            [Run(store.objects, own.run).id for own in scores],
            {own.run: own for own in scores},
            {name: scorers[name] for name in scorers if isinstance(scorers[name], RuleScorer)},
            inputs,
        )
    return None
