"""Where and when a run was made."""

import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from evalstore.runs.record import Environment, Git


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def current_environment() -> Environment:
    # The folders' names give each version, at a hundredth of the cost of importlib.metadata.
    packages: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            if entry.endswith(".dist-info"):
                name, _, version = entry.removesuffix(".dist-info").partition("-")
                packages.setdefault(name.lower(), version)
    return Environment(platform.python_version(), f"{sys.platform}-{platform.machine()}", packages)


def git(root: Path, *arguments: str, env: dict[str, str] | None = None) -> str | None:
    """None outside a repository, and on a machine without git."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments]
    try:
        done = subprocess.run(
            command, cwd=root, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except (OSError, ValueError):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace")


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
    return Git(commit, branch, dirty)


def current_branch(root: Path) -> str | None:
    return (git(root, "branch", "--show-current") or "").strip() or None


def git_commit(root: Path, revision: str) -> str | None:
    found = git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.strip() if found else None
