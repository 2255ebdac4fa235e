"""Replays answers through `decide`'s own order, forecast and gate, with arrays in place of calls."""

from types import SimpleNamespace

import numpy as np

from evalstore import Project
from evalstore.analysis.scored import Scored
from evalstore.gate.decision import GateInputs, apply_gate
from evalstore.gate.forecast import noise_of
from evalstore.gate.order import order_of
from evalstore.gate.rules import GateRules
from evalstore.gate.sequential import outlooks
from evalstore.scorers.alignment import ANSWERED, NOT_ASKED
from evalstore.scorers.checks import Scale
from evalstore.scorers.measures import Measure, Scores


class Cases:
    """Stored cases whose ids, and so whose order, depend on `seed`."""

    def __init__(self, folder, count, seed, clusters=None):
        rows = [{"id": f"{seed}-{number}", "input": str(number)} for number in range(count)]
        for row, cluster in zip(rows, clusters or (), strict=False):
            row["family"] = f"{seed}-{cluster}"
        project = Project(folder, cases=rows, systems={"echo": str}, scorers={})
        opened = project.opened()
        self.run = opened.runs.resolve(project.run().run)
        self.dataset, self.cluster = opened.cases.dataset(), "family" if clusters else None
        self.splits = self.dataset.splits_for(None)
        # The dataset keeps its rows in an order of its own.
        self.numbers = [int(case.partition("-")[2]) for case in self.dataset.ids]
        self.order = order_of(self.dataset, self.splits, self.cluster)


class Replay:
    """Each side is an array of values by measure, case and trial. It counts the trials that it gives out."""

    names = ("baseline", "candidate")

    def __init__(self, cases, sides, max_rounds, *, is_baseline_stored):
        self._cases, self._max_rounds = cases, max_rounds
        self._sides = [side[:, cases.numbers] for side in sides]
        self._trials = np.zeros((2, len(cases.numbers)), int)
        self._trials[0] = self._stored = int(is_baseline_stored)
        self._is_noisy = [False, False]

    @property
    def calls(self):
        """For each case, of each side."""
        return self._trials.mean(axis=1) - [self._stored, 0]

    def stored_cases(self):
        return self._trials.all(axis=0)

    def stored_rounds(self):
        return 1

    def ask(self, cases):
        self._trials[:, cases] = self._trials[:, cases].clip(1)
        return self._scored([self._scores(side, self._trials[side] > 0, 1) for side in (0, 1)])

    def measure_noise(self, sample, *, must_repeat):
        self._trials[:, sample] = 2
        self._is_noisy = [(side[:, sample, 0] != side[:, sample, 1]).any() for side in self._sides]
        return self._noises([self._scores(side, sample, 2) for side in (0, 1)])

    def repeat(self, rounds):
        trials = [rounds if is_noisy else 1 for is_noisy in self._is_noisy]
        self._trials = self._trials.clip(np.array(trials)[:, None])
        scores = [self._scores(side, self._cases.order.selected, trials[side]) for side in (0, 1)]
        return self._scored(scores), self._noises(scores)

    def in_full(self):
        return self._scored([self._scores(side, self._cases.order.selected, self._max_rounds) for side in (0, 1)])

    def _noises(self, scores):
        selected = self._cases.order.selected
        return [
            noise_of(own, selected, self._max_rounds) if is_noisy else None
            for own, is_noisy in zip(scores, self._is_noisy, strict=True)
        ]

    def _scores(self, side, asked, repeats):
        measures = [
            Measure(f"m{number}", {}, Scale(0, 1), np.where(asked[:, None], own[:, :repeats], None).ravel().tolist())
            for number, own in enumerate(self._sides[side])
        ]
        states = np.where(asked, ord(ANSWERED), ord(NOT_ASKED)).astype(np.uint8).repeat(repeats).tobytes().decode()
        return Scores(self._cases.run.hash, self._cases.dataset.hash, 0, repeats, states, measures)

    def _scored(self, scores):
        cases = self._cases
        return Scored([cases.run] * 2, scores, cases.dataset, cases.splits, cluster=cases.cluster)


def replayed(cases, baseline, candidate, *, max_rounds=1, is_baseline_stored=True, **rules):
    """The verdict of `decide`, that of the full runs, and the calls for each case of each side."""
    replay = Replay(cases, [baseline, candidate], max_rounds, is_baseline_stored=is_baseline_stored)
    inputs = GateInputs(GateRules(**rules))
    *_, last = outlooks(replay, cases.order, lambda _: inputs, max_rounds)
    full = apply_gate(replay.in_full(), inputs, replay.names).verdict
    return SimpleNamespace(verdict=last.gate().verdict, full=full, calls=replay.calls)
