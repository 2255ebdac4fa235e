"""Gets the verdicts that some prompts lack, and notes them on a run."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec.structs import astuple

from evalstore.formats.spool import Spool
from evalstore.runner.control import Control, stopped
from evalstore.runner.journal import ResultLine, each_result, read_reads, remove_journal
from evalstore.runner.stop_rules import CircuitBreaker
from evalstore.runner.system_targets import system_target
from evalstore.runs.notes import Judgement, Judgements, add_note
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.asking import ask_grader
from evalstore.scorers.grader import Judging, grader_journal
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import JudgePrompt, repeat_key
from evalstore.scorers.verdicts import VERDICTS_IN_A_NOTE, each_verdict
from evalstore.systems.calls import Halt, Question
from evalstore.systems.snapshot import store_files
from evalstore.systems.watching.reads import merged
from evalstore.text import as_text, excerpt

ATTEMPTS = 3
_REMINDER = "\n\nYour reply must end with that line, with one allowed value in place of the brackets."


class JudgePrompts:
    """Numbered as they are added, with a number for each repeat. Their texts wait on disk."""

    def __init__(self) -> None:
        # By the key with its repeat.
        self.numbers: dict[str, int] = {}
        self.keys: list[str] = []
        self._places = array("Q")
        self._spool = Spool()

    def add(self, prompt: JudgePrompt, repeats: int = 1) -> int:
        """Gives its number. One that was added before keeps that."""
        if prompt.key not in self.numbers:
            place = self._spool.append(tuple(prompt))
            for repeat in range(repeats):
                key = repeat_key(prompt.key, repeat)
                self.numbers[key] = len(self.keys)
                self.keys.append(key)
                self._places.append(place)
        return self.numbers[prompt.key]

    def __getitem__(self, number: int) -> JudgePrompt:
        return JudgePrompt._make(self._spool[self._places[number]])

    def __len__(self) -> int:
        return len(self.keys)


class JudgeVerdicts:
    """By their prompts' numbers. They wait on disk too."""

    def __init__(self, prompts: int) -> None:
        self._places = array("q", [-1]) * prompts
        self._spool = Spool()
        # The causes of those that have no grade, and how many of them are failed calls.
        self.errors: list[str] = []
        self.failed_calls = 0

    def add(self, number: int, verdict: Judgement) -> None:
        self._places[number] = self._spool.append(astuple(verdict))
        if verdict.grade is None:
            self.errors.append(verdict.reasoning)
            self.failed_calls += verdict.problem == "call"

    def __contains__(self, number: int) -> bool:
        return self._places[number] >= 0

    def __getitem__(self, number: int) -> Judgement:
        return Judgement(*self._spool[self._places[number]])

    def __len__(self) -> int:
        return len(self._spool)

    def lacking(self) -> Sequence[int]:
        return array("Q", (number for number, place in enumerate(self._places) if place < 0))


class VerdictRequests:
    """`verdicts` starts with those on record, and after `ask` has one for every prompt."""

    def __init__(self, judge: JudgeWithRubric, run: Run, prompts: JudgePrompts, *, retry_errors: bool) -> None:
        self._judge, self._run, self._prompts, self._store = judge, run, prompts, judge.context.store
        self._topic = judge.topic(judge.identity.key)
        self._reads = [self._topic.reads]
        self._path = grader_journal(self._store, run, self._topic.key)
        self.verdicts = JudgeVerdicts(len(prompts))
        self._unnoted = array("Q")
        for key, found in each_verdict(self._store, run, self._topic, prompts.keys):
            if found.verdict.grade is not None or (found.verdict.problem == "unreadable" and not retry_errors):
                self.verdicts.add(prompts.numbers[key], found.verdict)
                if found.is_borrowed:
                    self._unnoted.append(prompts.numbers[key])
        self._reused = len(self.verdicts)
        self._calls, self._cost = 0, 0.0
        # The replies so far to the prompts that are to be asked again.
        self._replies: dict[int, list[ResultLine]] = {}
        self._lines_read = 0

    def summary(self, other_errors: Sequence[str] = ()) -> Judging:
        return Judging.of(self._calls, self._reused, [*other_errors, *self.verdicts.errors], self._cost)

    def ask(self, control: Control, resume_command: str) -> None:
        """A reply that cannot be read is asked for again, with a reminder. Raises RunStopped."""
        self._take_earlier_replies()
        try:
            for attempt in range(ATTEMPTS):
                if due := self.verdicts.lacking():
                    self._ask(due, control if attempt == 0 else control._replace(progress=None))
        except (KeyboardInterrupt, OSError, Halt) as error:
            count = len(self.verdicts) - self.verdicts.failed_calls
            saved = f"the run {self._run.id} and {count:,} of {len(self._prompts):,} verdicts are saved"
            raise stopped(f"the judge {self._judge.name}", error, saved, resume_command) from None
        finally:
            self._note()
        remove_journal(self._path)

    def _take_earlier_replies(self) -> None:
        """Of a process that was killed, which may have been judging another run with the same outputs."""
        for path in self._path.parent.glob(f"{self._topic.key[:16]}-*.jsonl"):
            with suppress(FileNotFoundError):
                reads = read_reads(path)
                if not self._topic.holds(reads and reads.for_going_on()):
                    if path == self._path:
                        remove_journal(path)
                    continue
                self._reads.append(reads and reads.for_going_on())
                for line in each_result(path):
                    if path == self._path:
                        self._lines_read += 1
                    if line.error is None:
                        self._take(line)

    def _ask(self, due: Sequence[int], control: Control) -> None:
        breaker = CircuitBreaker(len(due), has_answers=bool(self._calls or self.verdicts))
        account = control.account(f"judge {self._topic.key[:16]}")
        with self._judge.loaded() as loaded:
            target = system_target(loaded, control)
            if watcher := loaded.watcher:
                loaded.modules.on_new = lambda path, source: watcher.add_file(str(path))
            try:
                ask_grader(
                    target, self._questions(due), len(due), self._path, control, [breaker], watcher, account=account
                )
            finally:
                self._reads.append(watcher.reads() if watcher else None)
                self._take_new_replies()

    def _take_new_replies(self) -> None:
        with suppress(FileNotFoundError):
            for line in islice(each_result(self._path), self._lines_read, None):
                self._lines_read += 1
                self._calls += 1
                self._cost += line.known_spend
                self._take(line)

    def _questions(self, due: Sequence[int]) -> Iterator[Question]:
        for number in due:
            key, prompt = self._prompts.keys[number], self._prompts[number]
            attempt, repeat = len(self._replies.get(number, ())), int(key.partition(".")[2] or 0)
            text = prompt.text + _REMINDER if attempt else prompt.text
            # The trial gives each call a seed of its own.
            yield Question(key, repeat * ATTEMPTS + attempt + 1, [text, *prompt.files] if prompt.files else text, "")

    def _take(self, reply: ResultLine) -> None:
        number = self._prompts.numbers.get(reply.id)
        if number is None or number in self.verdicts:
            return
        replies = [*self._replies.pop(number, ()), reply]
        if verdict := self._verdict(self._prompts[number], replies):
            self.verdicts.add(number, verdict)
            self._unnoted.append(number)
        else:
            self._replies[number] = replies

    def _verdict(self, prompt: JudgePrompt, replies: list[ResultLine]) -> Judgement | None:
        """None where it is worth asking again."""
        last = replies[-1]
        costs = [reply.cost for reply in replies if reply.cost is not None]
        cost = sum(costs) if costs else None
        if last.error is not None:
            return Judgement(None, f"the judge failed: {last.error}", "call", last.model, cost)
        text = _reasons_in(last.output)
        try:
            grade = self._judge.rubric.grade_in(last.output, prompt)
        except ValueError as error:
            if len(replies) < ATTEMPTS:
                return None
            problem = f"the judge's reply is unreadable after {ATTEMPTS} attempts, as {error}: {excerpt(text, 2000)}"
            return Judgement(None, problem, "unreadable", last.model, cost)
        return Judgement(grade, "\n".join(filter(None, (last.reasoning, text.strip()))), None, last.model, cost)

    def _note(self) -> None:
        """With those that were taken from other runs, since notes travel with their run."""
        judge, context, identity = self._judge, self._judge.context, self._judge.identity
        known = [reads for reads in self._reads if reads]
        reads = merged(known).less_written() if known else None
        unnoted = ((self._prompts.keys[number], self.verdicts[number]) for number in self._unnoted)
        while new := dict(islice(unnoted, VERDICTS_IN_A_NOTE)):
            with self._store.objects.writing() as writer:
                rubric = store_files(writer, context.root, [], {"rubric": judge.rubric.source}, context.redactor)
            note = Judgements(
                self._run.hash,
                self._topic.key,
                identity.definition,
                identity.prompt,
                identity.code,
                rubric,
                now(),
                new,
                reads,
            )
            add_note(self._store, self._run, self._topic.kind, note, self._topic.log_key)


def _reasons_in(reply: Any) -> str:
    if reply is None:
        return ""
    return as_text(reply.get("reasoning", reply) if isinstance(reply, dict) else reply)
