"""Phrases that a gate's findings share with the renderers."""

from evalstore.analysis.scored import Coverage
from evalstore.text import counted


def coverage_text(left_out: Coverage) -> str:
    parts = ((left_out.not_asked, "it was not asked"), (left_out.changed, "changed since it ran"))
    return " and ".join(f"{counted(count, 'case')} that {why}" for count, why in parts if count)
