"""Where and when a run was made."""

from datetime import UTC, datetime
from pathlib import Path

from evalstore.process.git import changed_paths, git
from evalstore.runs.record import Git


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def git_state(root: Path, files: list[str]) -> Git | None:
    """Dirty when a tracked file has changes, or when one of the run's own `files` is not tracked."""
    status = git(root, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    if status is None:
        return None
    lines = status.splitlines()
    headers = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# "))
    commit, branch = (
        None if (value := headers[key]).startswith("(") else value for key in ("branch.oid", "branch.head")
    )
    dirty = len(lines) > len(headers) or git(root, "ls-files", "--error-unmatch", "--", *files or ["."]) is None
    if not dirty:
        return Git(commit, branch, dirty)
    return Git(commit, branch, dirty, changed_paths(root, commit) if commit else None)
