import sys
from collections.abc import Mapping

from evalstore.scorers.checks import PASS_OR_FAIL, Scale
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import Derived


class Reported(Derived, frozen=True, kw_only=True):
    """Says how to read the scores of this name that an import or a benchmark brings.

    Without `lower_is_better`, they keep the direction that their log gives them.
    """

    range: tuple[float, float] | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (-sys.float_info.max, sys.float_info.max)

    def derive(
        self, name: str, measures: Mapping[str, Measure], imported: Mapping[str, Measure], repeats: int
    ) -> Measure | None:
        if name not in imported:
            return None
        given = imported[name]
        low, high = self.range or (given.scale.low, given.scale.high)
        lower_is_better = given.scale.lower_is_better if self.lower_is_better is None else self.lower_is_better
        scale = Scale(float(low), float(high), lower_is_better)
        values = [value if value is not None and low <= value <= high else None for value in given.values]
        if self.threshold is not None:
            values = [None if value is None else int(scale.reaches(value, self.threshold)) for value in values]
            scale = PASS_OR_FAIL
        return Measure(name, self.definition(), scale, values, given.scope)
