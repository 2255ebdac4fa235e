"""What the scorers that run a model's code share. Only `run` and `judge` do that, and the verdicts are on record."""

import math
import re
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from evalstore.process.mounts import Private
from evalstore.process.programs import NOT_RUN_STATUSES, Ended
from evalstore.process.quota import Quota
from evalstore.process.sandbox import Access, Bubblewrap, Unconfined
from evalstore.runner.control import Control, stopped
from evalstore.runner.journal import remove_journal
from evalstore.runs.record import Run
from evalstore.scorers.asking import journalled_checks, run_checks
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import NO_MATCH, Check
from evalstore.scorers.comparing import compile_pattern
from evalstore.scorers.completion import SandboxTest, run_tests
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.crashes import broken_tests
from evalstore.scorers.grader import Grader, JudgePlan, Judging, grader_journal
from evalstore.scorers.protocol import Checker, Mode, Scorer
from evalstore.scorers.recorded import RecordedChecker
from evalstore.scorers.verdicts import OnRecord, ProgramTopic, ProgramVerdict, find_verdicts
from evalstore.store.trees import fixture_of, listing
from evalstore.text import as_text
from evalstore.values import Row
from evalstore_objects import InputError, ObjectStore, canonical, hash_of

_KEPT_CHARACTERS = 32_000


class Sandboxed(Scorer, frozen=True, kw_only=True):
    """It passes on exit status 0, if its tests ran to their end and `expect` is found in what it printed.

    `memory`, for each process, and `disk` are in MiB.
    """

    command: list[str] | str | None = None
    expect: str | None = None
    timeout: float = 60
    memory: int = 4096
    reads: list[str] = []  # noqa: RUF012 (msgspec copies it)
    sandbox: bool = True
    processes: int = 512
    disk: int = 4096

    def __post_init__(self) -> None:
        super().__post_init__()
        compile_pattern(self.expect or "", "expect")
        if not 0 < self.timeout < math.inf or self.memory < 16 or self.lower_is_better:
            raise ValueError(
                "it needs a timeout above zero and at least 16 MiB of memory, and cannot have lower_is_better"
            )
        Quota(self.memory, self.processes, self.disk).check()

    def seen_of(self, case: Row) -> Any:
        """All of a case that its verdict depends on."""
        return case

    def test_maker(self, name: str, objects: ObjectStore) -> Callable[[Answer], SandboxTest | Check]:
        """A function that gives what to run for an answer; or its check, where nothing need be run."""
        raise NotImplementedError

    @property
    def mode(self) -> Mode:
        return "recorded"

    @property
    def topic(self) -> ProgramTopic:
        return ProgramTopic(hash_of("scorer", canonical.encode(replace(self, when=None))))

    def key_of(self, answer: Answer) -> str:
        return hash_of("seen", canonical.encode([self.seen_of(answer.case), answer.output]))[:32]

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _SandboxedChecker(name, self, context.store, run, self.topic)

    def grader(self, name: str, context: ScorerContext) -> Grader:
        return _SandboxedGrader(name, self, context)


class _SandboxedChecker(RecordedChecker[ProgramVerdict]):
    scorer: Sandboxed

    def key_of(self, answer: Answer) -> str:
        return self.scorer.key_of(answer)

    def check_of(self, found: OnRecord[ProgramVerdict]) -> Check:
        return Check(*found.verdict)


class _SandboxedGrader:
    """An error is noted too, so that it can be shown. It is always asked again."""

    def __init__(self, name: str, scorer: Sandboxed, context: ScorerContext) -> None:
        self._name, self._scorer, self._context, self._store = name, scorer, context, context.store
        self._test_for = scorer.test_maker(name, context.store.objects)

    def prepare(self, control: Control) -> None:
        self._sandbox()

    def plan(self, run: Run, answers: Iterable[Answer], *, retry_errors: bool, is_batch: bool = False) -> JudgePlan:
        due, reused = self._due(run, answers)
        return JudgePlan(len(due), reused, None)

    def estimate(self, sample: Iterable[Answer], answers: int, *, other_calls: int, is_batch: bool) -> None:
        return None

    def ask(
        self,
        run: Run,
        answers: Iterable[Answer],
        control: Control,
        *,
        resume_command: str,
        retry_errors: bool,
    ) -> Judging:
        topic = self._scorer.topic
        journal = grader_journal(self._store, run, topic.key)
        # What a killed process had found.
        earlier = journalled_checks(journal)
        topic.add(self._store, run, earlier)
        due, reused = self._due(run, answers)
        try:
            if due:
                run_checks(partial(self._check, self._sandbox()), due, journal, self._context, control)
        except KeyboardInterrupt as error:
            raise stopped(self._name, error, f"the run {run.id} is saved", resume_command) from None
        finally:
            found = journalled_checks(journal)
            topic.add(self._store, run, {key: check for key, check in found.items() if check != earlier.get(key)})
        remove_journal(journal)
        # 0.1.0 marks a run that it is verifying with an empty journal of this name.
        remove_journal(grader_journal(self._store, run, "verifying"))
        return Judging.of(len(due), reused, [found[key].evidence for key in due if found[key].value is None])

    def _due(self, run: Run, answers: Iterable[Answer]) -> tuple[dict[str, Answer], int]:
        """Those with no verdict, by their keys, and the number of the others."""
        every, topic = {self._scorer.key_of(answer): answer for answer in answers}, self._scorer.topic
        known = {
            key for key, each in find_verdicts(self._store, run, topic, every).items() if topic.is_final(each.verdict)
        }
        return {key: answer for key, answer in every.items() if key not in known}, len(known)

    def _sandbox(self) -> Unconfined:
        scorer = self._scorer
        quota, root = Quota(scorer.memory, scorer.processes, scorer.disk), self._context.root
        if not scorer.sandbox:
            return Unconfined(quota)
        access = Access(network=False, root=root, reads=scorer.reads, private=Private([root], [self._store.root]))
        return Bubblewrap(quota, access, f"the scorer {self._name}")

    def _check(self, sandbox: Unconfined, answer: Answer, stop: threading.Event) -> Check:
        if answer.part is NO_MATCH:
            return self._scorer.no_match()
        try:
            test = self._test_for(answer)
            if isinstance(test, Check):
                return test
            ended, unfinished = run_tests(test, sandbox, self._scorer.timeout, stop)
        except (InputError, ValueError, OSError) as error:
            return Check(None, f"it cannot be run: {error}")
        check = self._verdict(ended, unfinished, sandbox)
        if check.value == 0 and not ended.limit and (cause := broken_tests(check.evidence, self._graded(answer, test))):
            return Check(None, f"{cause}: {check.evidence}")
        return check

    def _graded(self, answer: Answer, test: SandboxTest) -> str:
        """The task, the names of its files, and the answer."""
        fixture = fixture_of(answer.case["input"])
        paths = listing(self._store.objects, fixture) if fixture else {}
        return "\n".join([as_text(answer.case["input"]), *paths, *test.answer, as_text(answer.output)])

    def _verdict(self, ended: Ended, unfinished: str | None, sandbox: Unconfined) -> Check:
        stdout, stderr = ended.stdout.decode(errors="replace"), ended.stderr.decode(errors="replace")
        printed, expect = stdout + stderr, self._scorer.expect
        value: int | None = 0
        cause = ended.cause
        if ended.limit or ended.status != 0:
            # Once the tests have begun, the answer can choose the status.
            if not unfinished and (ended.status in NOT_RUN_STATUSES or stderr.startswith("bwrap: ")):
                value = None
        elif unfinished:
            cause = unfinished
        elif expect and not re.search(expect, printed):
            cause = f"it did not print {expect}"
        else:
            value = 1
        if not sandbox.is_confined:
            cause += ", with no sandbox"
        # Secrets go first, or the cut could leave a part of one.
        printed = self._context.redactor.redact(printed)[-_KEPT_CHARACTERS:].strip()
        return Check(value, f"{cause}\n{printed}" if printed else cause)
