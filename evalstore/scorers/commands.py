"""Runs a command scorer. Its verdicts are evidence: each is noted on the run, and never asked for again."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from evalstore.process.programs import kill_group
from evalstore.project.workspace import Workspace
from evalstore.runs.notes import Verdicts, add_note, notes_on
from evalstore.runs.record import Run
from evalstore.scorers.base import Check
from evalstore.scorers.command import Command
from evalstore.scorers.functions import as_check
from evalstore.secrets import Redactor
from evalstore.systems.command import find_program, follow_scripts
from evalstore.systems.modules import ProjectModules
from evalstore.systems.snapshot import listed_files, project_path
from evalstore.systems.system import System
from evalstore.text import as_text, excerpt
from evalstore.values import Row
from evalstore_objects import canonical, hash_of
from evalstore_objects.objects import hash_of_file

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE)
_MAX_VARIABLE_BYTES = 100_000
_TAIL_BYTES = 8000


class CommandChecker:
    def __init__(self, space: Workspace, name: str, scorer: Command, run: Run | None, redactor: Redactor) -> None:
        self._space, self._scorer, self._run, self._redactor = space, scorer, run, redactor
        root, owner, program = space.root, f"the scorer {name}", System(command=scorer.command, files=scorer.files)
        self._argv = [find_program(root, program.argv[0], owner), *program.argv[1:]]
        modules = ProjectModules(root)
        follow_scripts(modules, program.argv)
        files = {
            project_path(root, path): hash_of_file("file", path)
            for path in (*listed_files(root, program, owner), *modules.sources)
        }
        self._key = hash_of(
            "scorer", canonical.encode([program.argv, scorer.score, scorer.raw_scale.best, scorer.range, files])
        )
        self._new: dict[str, tuple[float | None, str]] = {}
        self._known: dict[str, tuple[float | None, str]] = {}
        for _, note in notes_on(space.store, run, "verdicts", Verdicts) if run else ():
            if note.scorer == self._key:
                self._known = note.found | self._known

    def __call__(self, items: Sequence[tuple[Any, Row]]) -> list[Check]:
        keys = [hash_of("seen", canonical.encode(item))[:32] for item in items]
        unknown = {key: item for key, item in zip(keys, items, strict=True) if key not in self._known}
        errors = {}
        threads = ThreadPoolExecutor(os.cpu_count())
        try:
            for key, check in zip(unknown, threads.map(lambda item: self._check(*item), unknown.values()), strict=True):
                if check.value is None:
                    errors[key] = check
                else:
                    self._known[key] = self._new[key] = check.value, check.evidence
        finally:
            threads.shutdown(cancel_futures=True)
        return [errors.get(key) or Check(*self._known[key]) for key in keys]

    def close(self) -> None:
        if self._run and self._new:
            add_note(self._space.store, self._run, "verdicts", Verdicts(self._run.hash, self._key, self._new))

    def _check(self, answer: Any, case: Row) -> Check:
        scorer = self._scorer
        with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
            status, printed, complaint = self._execute(Path(folder), answer, case)
        *earlier, last = printed.splitlines() or [""]
        said = excerpt(" ".join(filter(None, (printed, complaint))), 300)
        # 126 and 127 are a shell's way to say that it could not run something.
        if status is None or status < 0 or status in (126, 127):
            cause = f"timed out after {scorer.timeout:g} s" if status is None else f"ended with status {status}"
            return Check(None, f"the scorer {cause}: {said}".removesuffix(": "))
        if scorer.score != "status" and _NUMBER.fullmatch(last.strip()) and (status == 0 or scorer.score):
            return as_check((float(last), excerpt(" ".join(earlier), 300)), *scorer.bounds)
        if scorer.score == "last-line":
            return Check(None, f"the scorer's last line is not a number: {said}")
        value = scorer.raw_scale.worst if status else scorer.raw_scale.best
        return as_check((value, f"exit status {status}: {said}".removesuffix(": ")), *scorer.bounds)

    def _execute(self, folder: Path, answer: Any, case: Row) -> tuple[int | None, str, str]:
        """The exit status, or None after a time-out, and the ends of stdout and stderr."""
        (folder / "case.json").write_bytes(canonical.encode(case))
        (folder / "answer").write_bytes(as_text(answer).encode("utf-8", "surrogatepass"))
        env = os.environ | {"EVALSTORE_CASE": str(folder / "case.json")}
        expected = as_text(case.get("expected", "")).encode(errors="replace")
        if len(expected) < _MAX_VARIABLE_BYTES and b"\0" not in expected:
            env["EVALSTORE_EXPECTED"] = expected.decode()
        with (
            open(folder / "answer", "rb") as stdin,
            open(folder / "out", "w+b") as stdout,
            open(folder / "err", "w+b") as stderr,
            subprocess.Popen(
                self._argv,
                cwd=self._space.root,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process,
        ):
            status = None
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(self._scorer.timeout)
            if status is None:
                kill_group(process.pid)
            process.kill()
            ends = []
            for file in (stdout, stderr):
                file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
                ends.append(self._redactor.redact(file.read().decode(errors="replace").strip()))
        return status, ends[0], ends[1]
