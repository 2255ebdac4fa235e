"""Critical values. They are rounded, so that a last digit in which machines differ changes no result."""

import math
from functools import lru_cache

Z = 1.959963984540054
_EXACT_UP_TO = 100


@lru_cache(256)
def normal_quantile(probability: float) -> float:
    if probability == 0.975:
        return Z
    from statistics import NormalDist  # Slow to import.

    return round(NormalDist().inv_cdf(probability), 9)


@lru_cache(1024)
def t_quantile(probability: float, degrees: int) -> float:
    """A quantile of Student's t: by its finite series for few degrees of freedom, and Cornish and Fisher's for many."""
    if degrees > _EXACT_UP_TO:
        z = normal_quantile(probability)
        square = z * z
        terms = (
            (square + 1) / 4,
            ((5 * square + 16) * square + 3) / 96,
            (((3 * square + 19) * square + 17) * square - 15) / 384,
        )
        return round(z * (1 + math.fsum(term / degrees**power for power, term in enumerate(terms, 1))), 6)
    below, above = 0.0, math.pi / 2
    for _ in range(50):
        angle = (below + above) / 2
        below, above = (angle, above) if _central_mass(angle, degrees) < 2 * probability - 1 else (below, angle)
    return round(math.sqrt(degrees) * math.tan(below), 6)


def _central_mass(angle: float, degrees: int) -> float:
    """The chance that |t| is under √degrees × tan(angle)."""
    odd, cosine = degrees % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
