"""The steps of a decision: critical cases, a growing sample, then whole rounds, until the verdict is certain."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from evalstore.analysis.scored import Scored
from evalstore.gate.curtailment import Outlook, RunsSoFar
from evalstore.gate.decision import GateInputs
from evalstore.gate.order import CaseOrder
from evalstore.gate.stopped import Noise
from evalstore.stats.arrays import Flags

NOISE_SAMPLE = 30


class Contenders(Protocol):
    """The candidate, and the baseline if there is one. They pay only for answers that they do not have."""

    names: Sequence[str]

    def stored_cases(self) -> Flags:
        """The cases that all of them have an answer to."""

    def stored_rounds(self) -> int:
        """How many trials of the cases all that are repeated have."""

    def ask(self, cases: Flags) -> Scored:
        """Their runs, with the first trial of at least these cases."""

    def measure_noise(self, sample: Flags, *, must_repeat: bool) -> list[Noise | None]:
        """Asks the sample twice. With `must_repeat`, even a candidate that gives the same answers is repeated later."""

    def repeat(self, rounds: int) -> tuple[Scored, list[Noise | None]]:
        """Their runs of every case, with this many trials where the system has noise, and that noise anew."""


def outlooks(
    contenders: Contenders, order: CaseOrder, inputs_for: Callable[[Scored], GateInputs], max_rounds: int
) -> Iterator[Outlook]:
    """One for each look at the answers. The last is certain, or has every case and trial."""
    noises: Sequence[Noise | None] | None = None
    sample = order.first(order.critical_units + NOISE_SAMPLE)
    wanted = contenders.stored_cases()
    if not wanted.any() or order.is_nearly_all(wanted):
        wanted = order.next_step(wanted, 1)

    def outlook_of(first: Scored, latest: Scored) -> Outlook:
        return Outlook(
            RunsSoFar(first, latest, noises or [None] * len(first.runs)), inputs_for(latest), order, contenders.names
        )

    while True:
        first = contenders.ask(wanted)
        outlook = outlook_of(first, first)
        asked = outlook.look.asked
        if max_rounds > 1 and noises is None and outlook.depends_on_noise:
            if not asked[sample].all():
                wanted = order.next_step(asked, 1) if order.reached(asked) < order.critical_units else asked | sample
                continue
            # Critical cases are in it only where there are too few others.
            ordinary = sample & ~order.first(min(order.critical_units, order.units - NOISE_SAMPLE))
            noises = contenders.measure_noise(ordinary, must_repeat=outlook.fewest_rounds > 1)
            outlook = outlook_of(first, first)
        is_repeated = any(noise and noise.trials for noise in noises or ())
        # Trials that are in the store count before anything is called certain.
        rounds = min(max_rounds, contenders.stored_rounds()) if is_repeated and not outlook.is_blocked else 1
        if rounds == 1:
            yield outlook
            if outlook.is_certain:
                return
        if outlook.has_all_cases:
            break
        if rounds > 1:
            wanted = order.selected
        elif outlook.is_likely_enough:
            wanted = order.selected if outlook.fewest_rounds > 1 else asked | outlook.required
        else:
            wanted = order.next_step(asked, _growth(outlook.chance))
    for trials in range(max(2, rounds), max_rounds + 1):
        if not is_repeated:
            return
        latest, noises = contenders.repeat(trials)
        yield (outlook := outlook_of(first, latest))
        if outlook.is_certain:
            return


def _growth(chance: float) -> float:
    """Each look takes time, so they come close together only where the next may be the last."""
    return 1.1 if chance > 0.95 else 1.2 if chance > 0.85 else 1.4
