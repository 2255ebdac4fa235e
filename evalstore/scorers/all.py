from collections.abc import Mapping, Sequence

from evalstore.scorers.measures import Measure, all_pass
from evalstore.scorers.protocol import Derived
from evalstore.text import some


class All(Derived, frozen=True):
    """Passes when each of the measures in `of` that applies to the case has its best value."""

    of: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.of or self.lower_is_better:
            raise ValueError("it needs the names of measures in `of`, and cannot have lower_is_better")

    @property
    def parts(self) -> Sequence[str]:
        return self.of

    def derive(
        self, name: str, measures: Mapping[str, Measure], imported: Mapping[str, Measure], repeats: int
    ) -> Measure | None:
        known = {**imported, **measures}
        if not all(part in known for part in self.of):
            return None
        return all_pass(name, [known[part] for part in self.of], repeats, self.definition())

    def explain(self, measures: Mapping[str, Measure], trial: int) -> str:
        parts = (measures[part] for part in self.of if part in measures)
        failed = [part.name for part in parts if part.values[trial] not in (None, part.scale.best)]
        return f"fails {some(failed)}" if failed else ""
