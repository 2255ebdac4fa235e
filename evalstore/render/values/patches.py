"""A unified diff, as an agent's trial holds one."""

from itertools import pairwise

_LINE_KINDS = {"@@": "hunk", "+": "added", "-": "removed"}


def patch_lines(text: str) -> list[tuple[str, str]]:
    """Each line's kind, and the line."""
    lines = text.split("\n")
    kinds = [next((kind for start, kind in _LINE_KINDS.items() if line.startswith(start)), "same") for line in lines]
    # A file is named by the two together. Alone, the first is a removed line that starts like a comment in SQL.
    for at, (line, following) in enumerate(pairwise(lines)):
        if line.startswith("--- ") and following.startswith("+++ "):
            kinds[at] = kinds[at + 1] = "file"
    return list(zip(kinds, lines, strict=True))
