"""A task's files: as a stored tree, as a folder, and as the changes between the two."""

import difflib
import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from evalstore.values import Row
from evalstore_objects import Hash, ObjectStore, canonical

FileMode: TypeAlias = Literal["file", "executable", "link"]
# As an output holds them: the mode and the text of each changed file, and null for one that is gone.
Changes: TypeAlias = dict[str, tuple[FileMode, str] | None]

TREE = "$tree"
MAX_CHANGED_BYTES = 16 << 20
# What tools leave behind is neither part of a task nor of its solution.
LEFT_OUT = frozenset(
    (
        ".git",
        ".evalstore",
        ".env",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        "node_modules",
        ".venv",
        ".DS_Store",
    )
)
_MAX_FILES = 200_000
_MAX_LINES_TO_MATCH = 20_000


class File(NamedTuple):
    mode: FileMode
    content: bytes


Files: TypeAlias = dict[str, File]


def fixture_of(given: Any) -> Row | None:
    """The mark of the fixture in a task's input."""
    mark = given.get("fixture") if type(given) is dict else None
    return mark if type(mark) is dict and TREE in mark else None


def listing(objects: ObjectStore, mark: Row) -> dict[str, tuple[FileMode, Hash]]:
    """The mode and hash of each file in the stored tree that a mark stands for."""
    return canonical.decode_as(objects.get(mark["hash"], "file"), dict[str, tuple[FileMode, Hash]])


def read_tree(objects: ObjectStore, mark: Row | None) -> Files:
    entries = listing(objects, mark) if mark else {}
    return {path: File(mode, objects.get(name, "file")) for path, (mode, name) in entries.items()}


def walk(folder: Path, limit: int) -> Iterator[tuple[str, File]]:
    """Each file below a folder, with its path.

    It follows no link, and passes over pipes and the like. Raises ValueError at a file past `limit` bytes.
    """
    waiting, count = [""], 0
    while waiting:
        prefix = waiting.pop()
        for entry in list(os.scandir(folder / prefix)):
            path, found = prefix + entry.name, entry.stat(follow_symlinks=False)
            if entry.name in LEFT_OUT:
                continue
            if (count := count + 1) > _MAX_FILES:
                raise ValueError(f"there are more than {_MAX_FILES:,} files")
            if stat.S_ISDIR(found.st_mode):
                waiting.append(f"{path}/")
            elif stat.S_ISLNK(found.st_mode):
                yield path, File("link", os.fsencode(os.readlink(entry.path)))
            elif found.st_size > limit:
                raise ValueError(f"{path} is past the limit of {limit >> 20} MiB")
            elif stat.S_ISREG(found.st_mode):
                yield (
                    path,
                    File("executable" if found.st_mode & stat.S_IXUSR else "file", Path(entry.path).read_bytes()),
                )


def write_tree(files: Mapping[str, File], folder: Path) -> None:
    """Writes files into a folder, and never outside it: folders are made first, so no path leads through a link."""
    for path in files:
        if {"", ".", "..", ".git"}.intersection(path.split("/")):
            raise ValueError(f"{path!r} is no path inside a workspace")
    for parent in {"", *(path.rpartition("/")[0] for path in files)}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for path, (mode, content) in files.items():
        if mode == "link":
            os.symlink(os.fsdecode(content), folder / path)
            continue
        with open(folder / path, "xb") as file:
            file.write(content)
        if mode == "executable":
            os.chmod(folder / path, 0o755)


def changes_in(folder: Path, base: Files) -> Changes:
    """How a folder differs from `base`. Raises ValueError where that is too much to record."""
    changes: Changes = dict.fromkeys(path for path in base if LEFT_OUT.isdisjoint(path.split("/")))
    size = 0
    for path, file in walk(folder, max([MAX_CHANGED_BYTES, *(len(each.content) for each in base.values())])):
        if file == base.get(path):
            del changes[path]
            continue
        # As text, even where it is none, so that a secret in it is found.
        changes[path] = file.mode, file.content.decode(errors="surrogateescape")
        if (size := size + len(file.content)) > MAX_CHANGED_BYTES:
            raise ValueError("the changed files are past the limit of 16 MiB")
    return dict(sorted(changes.items()))


def changed(base: Files, changes: Changes) -> Files:
    """The files of `base` with the changes applied."""
    new = {path: File(each[0], each[1].encode(errors="surrogateescape")) for path, each in changes.items() if each}
    return {path: file for path, file in base.items() if path not in changes} | new


def overlaid(files: Files, top: Files) -> Files:
    """`files` with `top` laid over them. A file where `top` needs a folder gives way, and the other way round."""
    folders = {parent for path in top for parent in parents_of(path)}
    return {
        path: file for path, file in files.items() if path not in folders and top.keys().isdisjoint(parents_of(path))
    } | top


def parents_of(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def unified_diff(base: Files, changes: Changes) -> str:
    """The changes as a patch for people to read. A verifier is given the changes themselves."""
    lines: list[str] = []
    for path, change in changes.items():
        old = base[path].content.decode(errors="surrogateescape") if path in base else ""
        new = change[1] if change else ""
        names = f"a/{path}" if path in base else "/dev/null", f"b/{path}" if change else "/dev/null"
        before, after = old.splitlines(), new.splitlines()
        is_readable = "\0" not in old + new and len(before) + len(after) <= _MAX_LINES_TO_MATCH
        own = list(difflib.unified_diff(before, after, *names, lineterm="")) if is_readable else []
        lines += own or [f"Files {names[0]} and {names[1]} differ"]
    return "\n".join(lines)
