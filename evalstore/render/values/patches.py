"""A unified diff, as an agent's trial holds one."""

_LINE_KINDS = {"+++ ": "file", "--- ": "file", "@@": "hunk", "+": "added", "-": "removed", "": "same"}


def patch_lines(text: str) -> list[tuple[str, str]]:
    """Each line's kind, and the line."""
    lines = text.split("\n")
    return [(next(kind for start, kind in _LINE_KINDS.items() if line.startswith(start)), line) for line in lines]
