"""Is an input in another tool's log the same as a case's?"""

import re
from typing import Any

from evalstore.text import tidy
from evalstore_objects import canonical


def content_of(value: Any) -> Any:
    """An input without what tools differ in: the wrapping of a lone variable, and spacing."""
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    return " ".join(tidy(value).split()) if isinstance(value, str) else value


def inputs_agree(first: Any, second: Any) -> bool:
    """Whether two inputs with one id can be the same case: one is unknown, or is the other, maybe inside a prompt."""
    if first is None or second is None or canonical.same(first, second):
        return True
    first, second = content_of(first), content_of(second)
    if not (isinstance(first, str) and isinstance(second, str)):
        return canonical.same(first, second)
    short, long = sorted((first, second), key=len)
    return bool(short) and short in long and re.search(rf"(?<!\w){re.escape(short)}(?!\w)", long) is not None
