"""Asks git about the repository that a folder is in."""

import os
from pathlib import Path

from evalstore.process.programs import run_tool


def git(root: Path, *arguments: str, env: dict[str, str] | None = None) -> str | None:
    """None outside a repository, and on a machine without git."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments]
    try:
        done = run_tool(command, cwd=root, env=os.environ | (env or {}))
    except (OSError, ValueError):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace")


def current_branch(root: Path) -> str | None:
    return (git(root, "branch", "--show-current") or "").strip() or None


def git_commit(root: Path, revision: str) -> str | None:
    found = git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.strip() if found else None


def is_tracked(root: Path, commit: str, path: str) -> bool:
    return bool(git(root, "ls-tree", "--name-only", commit, "--", path))


def changed_paths(root: Path, *commits: str) -> list[str] | None:
    """The tracked files that differ between two commits, or one and the working copy, from the repository's top."""
    found = git(root, "diff", "--name-only", "--no-renames", "--no-relative", "-z", "--end-of-options", *commits, "--")
    return None if found is None else sorted(filter(None, found.split("\0")))


def ignored_paths(root: Path, paths: list[str]) -> set[str]:
    """Those of these files, which start at `root`, that git ignores."""
    if not paths:
        return set()
    found = git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *paths)
    return set(filter(None, (found or "").split("\0")))
