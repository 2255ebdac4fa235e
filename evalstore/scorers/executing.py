"""Runs verifiers and programs in the sandbox, and keeps each verdict with what was printed."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from evalstore.cases.fields import split_cell
from evalstore.formats.source import fold
from evalstore.process.sandbox import Box
from evalstore.project.workspace import Workspace
from evalstore.runs.notes import Verdicts, add_note, notes_on
from evalstore.runs.record import Run
from evalstore.scorers.answers import Answer
from evalstore.scorers.base import NO_MATCH, Check
from evalstore.scorers.executed import Program, Verifier
from evalstore.store.trees import (
    TREE,
    Changes,
    File,
    Files,
    changed,
    fixture_of,
    overlaid,
    parents_of,
    read_tree,
    write_tree,
)
from evalstore.systems.calls import Question
from evalstore.systems.templates import Template, case_variables
from evalstore.text import some
from evalstore.values import Row
from evalstore_objects import Hash, InputError, canonical, hash_of

_KEPT_CHARACTERS = 32_000
_NOTE_SECONDS = 30


class Examiner:
    def __init__(self, space: Workspace, run: Run | None, name: str, scorer: Verifier | Program) -> None:
        self._space, self._run, self._name, self._scorer = space, run, name, scorer
        self._key = hash_of("scorer", canonical.encode(msgspec.structs.replace(scorer, when=None)))
        self._template = Template(scorer.source, f"the scorer {name}") if isinstance(scorer, Program) else None
        self.known: dict[str, tuple[Check, Hash]] = {}
        for note_name, note in notes_on(space.store, run, "verdicts", Verdicts, self._key) if run else ():
            self.known |= {key: (Check(*found), note_name) for key, found in note.found.items()}

    def key_of(self, answer: Answer) -> str:
        seen = answer.case.get("task_hash") if isinstance(self._scorer, Verifier) else answer.case
        return hash_of("seen", canonical.encode([seen, answer.output]))[:32]

    def box(self) -> Box:
        space, scorer = self._space, self._scorer
        return Box(
            space.root,
            space.store.root,
            is_on=scorer.sandbox,
            network=False,
            memory=scorer.memory,
            reads=scorer.reads,
            owner=f"the scorer {self._name}",
        )

    def due(self, answers: Iterable[Answer]) -> tuple[dict[str, Answer], int]:
        """Those with no verdict, by their keys, and the number of the others."""
        every = {self.key_of(answer): answer for answer in answers}
        due = {
            key: answer for key, answer in every.items() if key not in self.known or self.known[key][0].value is None
        }
        return due, len(every) - len(due)

    def examine(self, due: dict[str, Answer], on_each: Callable[[int], None]) -> Iterator[Check]:
        assert self._run
        box, threads = self.box(), ThreadPoolExecutor(os.cpu_count())
        new: dict[str, tuple[float | None, str]] = {}
        noted = time.monotonic()
        with self._space.environment() as redactor:
            try:
                checks = threads.map(lambda answer: self._check(box, answer), due.values())
                for count, (key, check) in enumerate(zip(due, checks, strict=True), 1):
                    clean = Check(check.value, redactor.redact(check.evidence))
                    new[key] = clean.value, clean.evidence
                    if time.monotonic() > noted + _NOTE_SECONDS:
                        self._note(new)
                        new, noted = {}, time.monotonic()
                    on_each(count)
                    yield clean
            finally:
                box.stop.set()
                threads.shutdown(cancel_futures=True)
                self._note(new)

    def _note(self, found: dict[str, tuple[float | None, str]]) -> None:
        if found and self._run:
            add_note(self._space.store, self._run, "verdicts", Verdicts(self._run.hash, self._key, found), self._key)

    def _check(self, box: Box, answer: Answer) -> Check:
        scorer = self._scorer
        if answer.part is NO_MATCH:
            return scorer.no_match()
        try:
            if isinstance(scorer, Program):
                return self._program(box, scorer, answer)
            return self._verify(box, scorer, answer)
        except (InputError, ValueError, OSError) as error:
            return Check(None, f"it cannot be run: {error}")

    def _program(self, box: Box, scorer: Program, answer: Answer) -> Check:
        assert self._template
        case = answer.case
        source = self._template.render(
            Question(case["id"], 1, None, ""), case_variables(case) | {"output": answer.part}
        )
        # An early sys.exit(0) would otherwise pass.
        mark = "" if scorer.command else os.urandom(8).hex()
        source += f"\nprint({mark!r}, flush=True)\n" * bool(mark)
        files = {scorer.file: File("file", source.encode(errors="replace"))}
        return self._execute(box, files, scorer.command or [sys.executable, "-I", scorer.file], mark)

    def _verify(self, box: Box, scorer: Verifier, answer: Answer) -> Check:
        case, objects = {fold(name): value for name, value in answer.case.items()}, self._space.store.objects
        command = case.get("verifier") or scorer.command
        if not fixture_of(case["input"]) or not command:
            return Check(
                None, "the case has no " + ("fixture" if command else "verifier, and the scorer has no command")
            )
        try:
            changes = msgspec.convert(answer.output["changes"], Changes)
        except (TypeError, KeyError, msgspec.ValidationError):
            return Check(0, "the output is not an agent's, so it changed nothing")
        patterns = [*scorer.protected, *_protected(case)]
        if touched := [path for path in changes if any(_covers(pattern, path) for pattern in patterns)]:
            return Check(0, f"it changed protected paths: {some(touched)}")
        tests = case.get("tests") if isinstance(case.get("tests"), dict) and TREE in case["tests"] else None
        files = overlaid(changed(read_tree(objects, fixture_of(case["input"])), changes), read_tree(objects, tests))
        return self._execute(box, files, msgspec.convert(command, list[str] | str), "")

    def _execute(self, box: Box, files: Files, command: list[str] | str, mark: str) -> Check:
        scorer = self._scorer
        with tempfile.TemporaryDirectory(prefix="evalstore-", ignore_cleanup_errors=True) as folder:
            write_tree(files, workspace := Path(folder, "workspace"))
            ended = box.run(["sh", "-c", command] if isinstance(command, str) else command, workspace, scorer.timeout)
        printed, cause = (ended.stdout + ended.stderr), ended.cause
        if ended.status == 0 and not ended.limit:
            if mark not in ended.stdout:
                cause = "it exited before its end"
            elif scorer.expect and not re.search(scorer.expect, printed):
                cause = f"it did not print {scorer.expect}"
        # 126 and 127 are a shell's way to say that it could not run something.
        is_broken = ended.status in (126, 127) or ended.stderr.startswith("bwrap: ")
        printed = (printed.replace(mark, "") if mark else printed)[-_KEPT_CHARACTERS:].strip()
        evidence = "\n".join(filter(None, (cause + ", with no sandbox" * (not box.is_on), printed)))
        return Check(1 if cause == "exit status 0" else None if is_broken else 0, evidence)


def _protected(case: Row) -> list[str]:
    given = case.get("protected") or []
    return list(map(str, given if isinstance(given, list) else split_cell(str(given), ["\n", ";", ",", "|"])))


def _covers(pattern: str, path: str) -> bool:
    """As in .gitignore: a folder covers all in it, and a pattern with no slash inside it applies at any depth."""
    names = [path, *parents_of(path)] if "/" in pattern.rstrip("/") else path.split("/")
    pattern = pattern.replace("\\", "/").removeprefix("./").strip("/")
    return any(fnmatchcase(name, each) for name in names for each in (pattern, pattern.replace("**/", "")))
