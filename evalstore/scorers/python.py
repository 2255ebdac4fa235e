from typing import Any

import msgspec

from evalstore.scorers.base import Scorer
from evalstore.text import function_name


class Python(Scorer, frozen=True):
    """The user's own function: "module:function" in a project, or the function itself.

    It takes any of `output`, `expected`, `input` and `case` by name, and gives a bool or a number within `range`,
    alone or as `(value, evidence)`. Anything else, or an exception, is a scorer error on that case.
    """

    python: Any
    range: tuple[float, float] = (0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.python, str) and not callable(self.python):
            raise ValueError('python must be "module:function"')

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range

    def definition(self) -> dict[str, Any]:
        if isinstance(self.python, str):
            return super().definition()
        return msgspec.structs.replace(self, python=function_name(self.python)).definition()
