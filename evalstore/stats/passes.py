"""Unbiased chances for k trials, drawn from the n trials of a case of which some passed."""

from collections.abc import Iterator


def all_of(passed: int, trials: int) -> Iterator[float]:
    """pass^k, for each k from 1 to `trials`."""
    ways, total = 1, 1
    for drawn in range(trials):
        # Whole numbers until the last step, so that a chance of 0.9 is not 0.8999….
        ways, total = ways * max(passed - drawn, 0) // (drawn + 1), total * (trials - drawn) // (drawn + 1)
        yield ways / total


def any_of(passed: int, trials: int) -> Iterator[float]:
    """pass@k, for each k from 1 to `trials`."""
    return (1 - none for none in all_of(trials - passed, trials))
