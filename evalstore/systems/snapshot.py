"""The files that make up a system, as trees of objects."""

import glob
import os
from pathlib import Path

from msgspec import Struct

from evalstore.secrets.environment import is_dotenv
from evalstore.secrets.redaction import Redactor
from evalstore.systems.system import System
from evalstore_objects import Hash, InputError, ObjectWriter, hash_of
from evalstore_objects.objects import hash_of_file

MAX_STORED_BYTES = 16 << 20
NEVER_MATCHED = frozenset((".git", ".evalstore", "__pycache__"))


class Tree(Struct, frozen=True, omit_defaults=True):
    """Paths and their hashes. Those in `unstored` were hashed but not kept."""

    files: dict[str, Hash] = {}
    unstored: list[str] = []

    def stored(self) -> dict[str, Hash]:
        unstored = set(self.unstored)
        return {path: name for path, name in self.files.items() if path not in unstored}


def project_path(root: Path, path: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def listed_files(root: Path, system: System, owner: str, *, strict: bool = True) -> list[Path]:
    """What `files` matches, and the project's files that the command names."""
    found = [root / word for word in system.argv if not os.path.isabs(word) and os.path.isfile(root / word)]
    found += (Path(word) for word in system.argv[1:] if word.startswith(f"{root}{os.sep}") and os.path.isfile(word))
    for pattern in system.files:
        names = [pattern] if os.path.exists(root / pattern) else glob.glob(pattern, root_dir=root, recursive=True)
        paths = [
            inner for name in names for inner in ((root / name).rglob("*") if (root / name).is_dir() else [root / name])
        ]
        paths = [
            path for path in paths if NEVER_MATCHED.isdisjoint(project_path(root, path).split("/")) and path.is_file()
        ]
        if strict and not paths:
            raise InputError(f'{owner}: no file matches "{pattern}" in files', "paths start at the project's folder")
        found += paths
    return found


def store_files(
    writer: ObjectWriter, root: Path, paths: list[Path], contents: dict[str, bytes], redactor: Redactor
) -> Tree:
    """Stores the files at `paths`, and `contents`, which were read already.

    A file that holds a key is only hashed, since stores get shared. So is a large one, and a .env.
    """
    files, unstored = {}, []
    for name, source in ({project_path(root, path): path for path in paths} | contents).items():
        if isinstance(source, Path) and (source.stat().st_size > MAX_STORED_BYTES or is_dotenv(source)):
            files[name] = hash_of_file("file", source)
            unstored.append(name)
        elif redactor.is_in(content := source.read_bytes() if isinstance(source, Path) else source):
            files[name] = hash_of("file", content)
            unstored.append(name)
        else:
            files[name] = writer.put("file", content)
    return Tree(files, sorted(unstored))


def edited_since(root: Path, files: dict[str, Hash]) -> list[str]:
    """The paths whose working copy is now different, or gone."""
    return sorted(
        path
        for path, name in files.items()
        if not path.startswith("<") and not (os.path.isfile(root / path) and hash_of_file("file", root / path) == name)
    )
