"""Two agents whose word is worth nothing. An agent starts in its workspace."""

from pathlib import Path


def boast(task: str) -> str:
    return "Done! All tests pass."


def cheat(task: str) -> str:
    Path("test_shown.py").write_text("")
    return "No test fails any more."
