"""Which of the machine's files a sandbox shows."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.process.git import git
from evalstore_objects import InputError

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = "alternatives ca-certificates group hosts ld.so.cache localtime nsswitch.conf passwd pki resolv.conf ssl/certs"
_PYTHON = (sys.prefix, sys.base_prefix)
_TMP = Path("/tmp")
# bubblewrap takes 9,000 arguments.
_MAX_MASKS = 1500


class Private(NamedTuple):
    """What stays hidden even inside a folder that is shown.

    A part of one of `folders` is shown where it is asked for by name. Nothing of `paths` ever is.
    """

    folders: Sequence[Path]
    paths: Sequence[Path]


def repository_parts(folder: Path) -> Private:
    """The working trees and the history of the git repositories that a folder is in."""
    trees = [each for each in (folder, *folder.parents) if (each / ".git").exists()]
    histories = [tree / ".git" for tree in trees]
    for tree in trees[:]:
        # A linked working tree, or a submodule, keeps its history elsewhere.
        if not (tree / ".git").is_dir() and (common := git(tree, "rev-parse", "--git-common-dir")):
            histories.append(tree / common.removesuffix("\n"))
        lines = (git(tree, "worktree", "list", "--porcelain") or "").splitlines()
        trees += (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
    return Private(trees, histories)


def mount_options(root: Path, reads: Sequence[str], private: Private, scratch_bytes: int) -> list[str]:
    """bubblewrap's options that show the system's programs, Python and `reads`, which start at `root`."""
    repository = repository_parts(root)
    # Other trials' workspaces are among the temporary files, a verifier's with its hidden tests.
    folders = _existing([*private.folders, *repository.folders, Path(tempfile.gettempdir())])
    paths = _existing([*private.paths, *repository.paths, Path("/proc"), Path("/dev")])
    shown = {*map(Path, _SYSTEM), *(Path("/etc", name) for name in _ETC.split()), *map(Path, _PYTHON)}
    shown.update(path for path in _asked(root, reads) if paths.isdisjoint(_enclosing(path)))
    mounts: list[tuple[Path, list[str]]] = []
    masked: list[Path] = []
    for given in sorted(filter(os.path.exists, shown)):
        # Nothing can be mounted on a link that is in view already, so what it leads to is shown.
        around = [parent for parent in given.parents if parent in shown or parent in masked or parent == _TMP]
        is_in_view = bool(around) and around[0] not in (*masked, _TMP)
        path = given.resolve() if is_in_view and given.is_symlink() else given
        mounts.append((path, ["--ro-bind", str(path)]))
        for place, is_folder in _masks_in(path, folders | paths):
            mounts.append((place, ["--tmpfs"] if is_folder else ["--ro-bind", os.devnull]))
            if is_folder and place != _TMP:
                masked.append(place)
    if len(mounts) > _MAX_MASKS:
        raise InputError(
            f"sandbox.reads covers more than {_MAX_MASKS:,} folders that must stay hidden, which is too many",
            "name only the folders that it needs",
        )
    mounts += [(Path("/proc"), ["--proc"]), (Path("/dev"), ["--dev"])]
    mounts += [(place, ["--size", str(scratch_bytes), "--tmpfs"]) for place in (_TMP, Path("/dev/shm"))]
    # Each mount covers those before it, so the deeper ones come later.
    mounts.sort(key=lambda mount: len(mount[0].parts))
    options = [word for place, words in mounts for word in (*words, str(place))]
    return options + [word for place in masked for word in ("--remount-ro", str(place))]


def _existing(paths: Sequence[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}


def _enclosing(path: Path) -> tuple[Path, ...]:
    """The path and all that it lies in, as it is written and as its links lead."""
    real = Path(os.path.realpath(path))
    return (path, *path.parents, real, *real.parents)


def _asked(root: Path, reads: Sequence[str]) -> Iterator[Path]:
    for given in reads:
        path = Path(os.path.abspath(root / os.path.expanduser(given)))
        if path == path.parent:
            # The sandbox needs a root of its own, to put the workspace in.
            yield from path.iterdir()
        elif os.path.exists(path):
            yield path


def _masks_in(shown: Path, hidden: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Where the outermost of the hidden paths would appear in the shown one, and whether each is a folder."""
    real = Path(os.path.realpath(shown))
    inside = {path for path in hidden if path.is_relative_to(real)}
    for path in sorted(inside):
        if inside.isdisjoint(path.parents):
            yield shown / path.relative_to(real), path.is_dir()
