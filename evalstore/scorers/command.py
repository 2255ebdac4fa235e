import math
import os
import re
import shlex
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from evalstore.process.programs import NOT_RUN_STATUSES, Ended, Limits, run_program
from evalstore.runner.control import Control
from evalstore.runs.record import Run
from evalstore.scorers.asking import journalled_checks, run_checks
from evalstore.scorers.checks import Check, as_check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.crashes import has_crashed
from evalstore.scorers.live import LiveAnswer, LiveChecker
from evalstore.scorers.protocol import Checker, Mode, Scorer
from evalstore.scorers.verdicts import CommandTopic, find_verdicts
from evalstore.systems.modules import ProjectModules
from evalstore.systems.scripts import find_program, follow_scripts
from evalstore.systems.snapshot import listed_files, project_path
from evalstore.systems.system import System
from evalstore.text import as_text, excerpt
from evalstore.values import MAX_VALUE_BYTES, Row
from evalstore_objects import canonical, hash_of
from evalstore_objects.objects import hash_of_file

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE)
_MAX_VARIABLE_BYTES = 100_000
_TAIL_BYTES = 8000


class Command(Scorer, frozen=True):
    """A program with the answer on stdin. Exit status 0 passes, unless its last line is a number: that is the score."""

    command: list[str] | str
    files: list[str] = []  # noqa: RUF012 (msgspec copies it)
    score: Literal["status", "last-line"] | None = None
    range: tuple[float, float] = (0, 1)
    timeout: float = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (shlex.split(self.command) if isinstance(self.command, str) else self.command):
            raise ValueError("the command is empty")
        if not 0 < self.timeout < math.inf:
            raise ValueError("the timeout must be above zero")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range

    @property
    def mode(self) -> Mode:
        return "live"

    def prepare(self, name: str, context: ScorerContext) -> None:
        _ScoringProgram(name, self, context)

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _CommandChecker(name, self, context, run)


class _CommandChecker(LiveChecker):
    """Each verdict is noted on the run, and never asked for again. An error or a crash is no verdict."""

    def __init__(self, name: str, scorer: Command, context: ScorerContext, run: Run) -> None:
        super().__init__(name, scorer, context)
        self._context, self._program = context, _ScoringProgram(name, scorer, context)
        topic = self._topic = CommandTopic(self._program.key)
        on_record = find_verdicts(context.store, run, topic, None)
        self._known = {key: Check(*each.verdict) for key, each in on_record.items() if topic.is_final(each.verdict)}
        self._new: dict[str, Check] = {}
        # However the work ends, what has been found is kept.
        context.callback(topic.add, context.store, run, self._new)

    def check_all(self, answers: Sequence[LiveAnswer]) -> list[Check]:
        items = [(answer, case) for answer, case, _ in answers]
        keys = [hash_of("seen", canonical.encode(item))[:32] for item in items]
        if unknown := {key: item for key, item in zip(keys, items, strict=True) if key not in self._known}:
            with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
                journal = Path(folder, "verdicts.jsonl")
                try:
                    run_checks(self._program.check, unknown, journal, self._context, Control())
                finally:
                    found = journalled_checks(journal)
                    self._new.update((key, check) for key, check in found.items() if self._topic.is_final(check))
            self._known |= found
        return [self._known[key] for key in keys]


class _ScoringProgram:
    """`key` stands for the command, its options and its files."""

    def __init__(self, name: str, scorer: Command, context: ScorerContext) -> None:
        self._scorer, self._root, self._redactor = scorer, context.root, context.redactor
        root, owner, program = context.root, f"the scorer {name}", System(command=scorer.command, files=scorer.files)
        self._argv = [find_program(root, program.argv[0], owner), *program.argv[1:]]
        modules = ProjectModules(root)
        follow_scripts(modules, program.argv)
        paths = (*listed_files(root, program, owner), *modules.sources)
        files = {project_path(root, path): hash_of_file("file", path) for path in paths}
        self.key = hash_of(
            "scorer", canonical.encode([program.argv, scorer.score, scorer.raw_scale.best, scorer.range, files])
        )

    def check(self, item: tuple[Any, Row], stop: threading.Event) -> Check:
        scorer, ended = self._scorer, self._run(*item, stop)
        printed, complaint = (self._redactor.tail(each, _TAIL_BYTES) for each in (ended.stdout, ended.stderr))
        *earlier, last = printed.splitlines() or [""]
        said = excerpt(" ".join(filter(None, (printed, complaint))), 300)
        if ended.limit or ended.status < 0 or ended.status in NOT_RUN_STATUSES:
            cause = (ended.limit or f"ended with status {ended.status}").removeprefix("it ")
            return Check(None, f"the scorer {cause}: {said}".removesuffix(": "))
        if ended.status and has_crashed(ended.status, printed, complaint, as_text(item[0])):
            return Check(None, f"the scorer crashed with status {ended.status}: {said}".removesuffix(": "))
        if scorer.score != "status" and _NUMBER.fullmatch(last.strip()) and (ended.status == 0 or scorer.score):
            return as_check((float(last), excerpt(" ".join(earlier), 300)), *scorer.bounds)
        if scorer.score == "last-line":
            return Check(None, f"the scorer's last line is not a number: {said}")
        value = scorer.raw_scale.worst if ended.status else scorer.raw_scale.best
        return as_check((value, f"exit status {ended.status}: {said}".removesuffix(": ")), *scorer.bounds)

    def _run(self, answer: Any, case: Row, stop: threading.Event) -> Ended:
        with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
            case_file = Path(folder, "case.json")
            case_file.write_bytes(canonical.encode(case))
            env = os.environ | {"EVALSTORE_CASE": str(case_file)}
            expected = as_text(case.get("expected", "")).encode(errors="replace")
            if len(expected) < _MAX_VARIABLE_BYTES and b"\0" not in expected:
                env["EVALSTORE_EXPECTED"] = expected.decode()
            stdin = as_text(answer).encode("utf-8", "surrogatepass")
            limits = Limits(self._scorer.timeout, MAX_VALUE_BYTES)
            return run_program(self._argv, cwd=self._root, env=env, stdin=stdin, limits=limits, stop=stop)
