"""Cases that are tasks for an agent. The fixture joins the input, and the hidden tests stay among the labels."""

import posixpath
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalstore.formats.columns import BatchColumns
from evalstore.secrets.redaction import Redactor
from evalstore.store.trees import TREE, File, FileMode, walk
from evalstore.text import quoted
from evalstore.values import MAX_VALUE_BYTES, Row
from evalstore_objects import Columns, Hash, ObjectWriter, canonical, hash_of

_GIT_MODES: dict[bytes, FileMode] = {b"100644": "file", b"100755": "executable", b"120000": "link"}


def repository_of(root: Path, name: str) -> Path | None:
    """The repository, where a fixture or tests are named as REPOSITORY@COMMIT."""
    return (root / name.rpartition("@")[0]).resolve() if "@" in name and not (root / name).exists() else None


class Tasks:
    """`files` gains each file that is stored, under a name that starts with "<" if it is in no folder.

    A file is stored, and so reaches the agent, with a marker in place of each key. `redacted` lists those.
    """

    def __init__(self, writer: ObjectWriter, root: Path, files: dict[str, Hash], redactor: Redactor) -> None:
        self._writer, self._root, self._files, self._redactor = writer, root, files, redactor
        self._marks: dict[str, Row] = {}
        self.redacted: list[str] = []
        self._paths: dict[str, list[str]] = {}

    def apply(self, batch: BatchColumns, columns: Columns) -> None:
        """Stores each case's folders, and changes `columns` in place to hold their marks and a `task_hash`."""
        fixtures = columns.pop("fixture", [])
        blank = [None] * len(fixtures)
        tests, hashes = list(columns.get("tests", blank)), list[Any](blank)
        for index, fixture in enumerate(fixtures):
            if fixture is None:
                continue
            try:
                base = self._mark(fixture, "fixture")
                tests[index] = tests[index] and self._mark(tests[index], "tests")
            except (ValueError, OSError) as error:
                raise batch.error(index, str(error)) from None
            if tests[index] and self._holds(base[TREE], tests[index][TREE]):
                raise batch.error(index, "the hidden tests are inside the fixture, where the agent would read them")
            prompt = columns["input"][index]
            columns["input"][index] = {"prompt": prompt, "fixture": base}
            rules = [columns.get(name, blank)[index] for name in ("protected", "verifier")]
            parts = [prompt, base["hash"], tests[index] and tests[index]["hash"], *rules]
            hashes[index] = hash_of("task", canonical.encode(parts))
        if any(hashes):
            columns |= {"tests": tests, "task_hash": hashes}

    def _holds(self, fixture: str, tests: str) -> bool:
        """Whether the fixture has the folder of tests in it, by whatever links the two are named."""
        repository = repository_of(self._root, fixture)
        outer, inner = repository or (self._root / fixture).resolve(), (self._root / tests).resolve()
        if inner == outer or tests == fixture:
            return True
        if not inner.is_relative_to(outer):
            return False
        return any(path.startswith(f"{inner.relative_to(outer).as_posix()}/") for path in self._paths[fixture])

    def _mark(self, given: Any, role: str) -> Row:
        """Stores a folder or a commit's files once, and gives what stands for them in a case."""
        if not isinstance(given, str):
            raise ValueError(f"{role} must be a folder, or REPOSITORY@COMMIT, not {quoted(given)}")
        name = posixpath.normpath(given.strip().replace("\\", "/"))
        if name not in self._marks:
            path = (self._root / name).resolve()
            if repository_of(self._root, name):
                files, prefix = self._at_commit(*name.rsplit("@", 1)), f"<{name}>"
            # A case file may come from anyone, and what it names is handed to a model.
            elif self._root not in path.parents or any(part[0] == "." for part in path.relative_to(self._root).parts):
                raise ValueError(f"the {role} {quoted(name)} is not a folder inside the project, or is hidden")
            elif not path.is_dir():
                raise ValueError(f"the {role} folder {quoted(name)} was not found")
            else:
                files, prefix = walk(path, MAX_VALUE_BYTES), name
            entries = {inner: (file.mode, self._stored(f"{name}/{inner}", file.content)) for inner, file in files}
            self._paths[name] = list(entries)
            self._files |= {f"{prefix}/{inner}": stored for inner, (_, stored) in entries.items()}
            self._files[f"<tree {name}>"] = tree = self._writer.put("file", canonical.encode(entries))
            self._marks[name] = {TREE: name, "hash": tree}
        return self._marks[name]

    def _stored(self, path: str, content: bytes) -> Hash:
        if (clean := self._redactor.redact_bytes(content)) != content:
            self.redacted.append(path)
        return self._writer.put("file", clean)

    def _at_commit(self, repository: str, commit: str) -> Iterator[tuple[str, File]]:
        """A commit's files, without the history, where a later commit may hold the solution."""

        def git(*arguments: str, given: bytes = b"") -> bytes:
            done = subprocess.run(
                ["git", "-C", self._root / repository, *arguments], input=given, capture_output=True, check=False
            )
            if done.returncode:
                raise ValueError(
                    f"{repository}@{commit} cannot be read: {done.stderr.decode(errors='replace').strip()}"
                )
            return done.stdout

        lines = (
            line.split(b"\t", 1) for line in git("ls-tree", "-rz", "--end-of-options", commit).split(b"\0") if line
        )
        entries = [(path, *about.split()) for about, path in lines if about.split()[0] in _GIT_MODES]
        data, at = git("cat-file", "--batch", given=b"".join(entry[3] + b"\n" for entry in entries)), 0
        for path, mode, *_ in entries:
            start = data.index(b"\n", at) + 1
            at = start + int(data[at:start].split()[2]) + 1
            yield path.decode(errors="surrogateescape"), File(_GIT_MODES[mode], data[start : at - 1])
