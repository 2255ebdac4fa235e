"""A git commit's files in a folder of their own. The working copy and the repository are left as they are."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

from evalstore.process.git import git, git_commit
from evalstore.store.store import STORE_NAME
from evalstore.systems.modules import RepositoryCopy
from evalstore_objects import InputError


class Checkout(NamedTuple):
    commit: str
    root: Path
    moved: RepositoryCopy


@contextmanager
def checked_out(root: Path, revision: str) -> Iterator[Checkout]:
    """Inside, the process is in the checkout, so that relative paths and commands' imports lead there too."""
    with copy_of_commit(root, revision) as checkout, chdir(checkout.root), _python_path(checkout.moved):
        yield checkout


@contextmanager
def copy_of_commit(root: Path, revision: str) -> Iterator[Checkout]:
    commit, top = git_commit(root, revision), git(root, "rev-parse", "--show-toplevel")
    if commit is None or top is None:
        hint = "fetch it first; a shallow clone has few commits" if top else "the project is not in a git repository"
        raise InputError(f"{revision!r} names no git commit here", hint)
    repository = Path(top.rstrip("\n")).resolve()
    with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
        moved = RepositoryCopy(repository, Path(folder).resolve() / "tree")
        index = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        for step in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={moved.copy}/")):
            if git(repository, "-c", "core.sparseCheckout=false", *step, env=index) is None:
                raise InputError(
                    f"git could not check out {revision}",
                    "see that `git fsck` passes, and that the temporary folder has room",
                )
        _link_ignored(moved)
        there = moved.copy / root.resolve().relative_to(repository)
        if not there.is_dir():
            raise InputError(f"the project did not exist at {revision}", "name a later commit")
        yield Checkout(commit, there, moved)


def _link_ignored(moved: RepositoryCopy) -> None:
    """Environments, indexes and other files that git ignores are in no commit, so today's stand in."""
    ignored = git(moved.original, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in filter(None, (ignored or "").split("\0")):
        link = moved.copy / name
        if (
            not {STORE_NAME, "__pycache__"} & set(Path(name).parts)
            and link.parent.is_dir()
            and not os.path.lexists(link)
        ):
            link.symlink_to(moved.original / name)


@contextmanager
def _python_path(moved: RepositoryCopy) -> Iterator[None]:
    """A package that is installed in editable mode would otherwise come from the working copy."""
    earlier = os.environ.get("PYTHONPATH")
    copies = [str(copy) for entry in sys.path if entry and (copy := moved.copy_of(entry))]
    if copies:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (*copies, earlier)))
    try:
        yield
    finally:
        os.environ.pop("PYTHONPATH", None)
        os.environ.update({} if earlier is None else {"PYTHONPATH": earlier})
