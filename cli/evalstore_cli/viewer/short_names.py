"""Runs' names where there is room for only their start, as in a plot or a menu."""

import re
from collections.abc import Mapping

_GAP = re.compile(r"[\s#/_]")


def told_apart(names: Mapping[str, str], width: int) -> dict[str, str]:
    """Names that are alike in their first `width` characters lose the words that they share at the start."""
    shown = dict(names)
    for key, name in names.items():
        alike = {other for other in names.values() if other[:width] == name[:width]}
        starts = (name[: gap.end()] for gap in _GAP.finditer(name))
        shared = [start for start in starts if all(other.startswith(start) for other in alike)]
        if len(alike) > 1 and shared:
            shown[key] = f"…{name.removeprefix(shared[-1])}"
    return shown
