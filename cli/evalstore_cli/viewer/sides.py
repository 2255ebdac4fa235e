"""Which of two runs is the baseline, where the user has not said."""

from collections.abc import Sequence

from evalstore.analysis.run_info import run_info
from evalstore.project.run_names import BASELINE, CANDIDATE
from evalstore.runs.record import Run
from evalstore.store.store import Store


def baseline_first(store: Store, runs: Sequence[Run], pairs: Sequence[Sequence[Run]]) -> list[Run]:
    """As in one of the known `pairs`, or else by their refs, by the history of a ref that has had both, or by age.

    When a run reached the store is the last resort, since a clone or a pull brings runs in any order.
    """
    hashes = {run.hash for run in runs}
    for pair in pairs:
        if {run.hash for run in pair} == hashes:
            return list(pair)
    # For each ref, how far back it last pointed at each run.
    backs = {
        name: {entry.target: back for back, entry in reversed(list(enumerate(store.refs.log(name))))}
        for name in store.refs.keys()  # noqa: SIM118
    }
    baselines, candidates = backs.get(BASELINE, {}), backs.get(CANDIDATE, {})
    common = next((own for own in (baselines, *backs.values()) if hashes <= own.keys()), {})
    started = {run.hash: run_info(run).started for run in runs}
    arrived = {entry.target: entry.time for run in runs for entry in store.runs.log(run.id)}
    times = started if all(started.values()) else arrived

    def rank(run: Run) -> tuple[bool, bool, bool, int, str]:
        is_candidate = candidates.get(run.hash) == 0
        was_candidate = run.hash in candidates and not common
        age = -common.get(run.hash, 0)
        return is_candidate, run.hash not in baselines, was_candidate, age, times.get(run.hash) or ""

    return sorted(runs, key=rank)
