"""Gets the verdicts that some prompts lack, and notes them on a run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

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
from evalstore.scorers.verdicts import VERDICTS_IN_A_NOTE, find_verdicts
from evalstore.systems.calls import Halt, Question
from evalstore.systems.reads import merged
from evalstore.systems.snapshot import store_files
from evalstore.text import as_text, excerpt

ATTEMPTS = 3
_REMINDER = "\n\nYour reply must end with that line, with one allowed value in place of the brackets."


class JudgePrompts(Mapping[str, JudgePrompt]):
    """By their key with its repeat. Their texts wait on disk."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._spool = Spool()

    def add(self, prompt: JudgePrompt, repeats: int = 1) -> None:
        if prompt.key not in self._places:
            place = self._spool.append(tuple(prompt))
            self._places.update((repeat_key(prompt.key, repeat), place) for repeat in range(repeats))

    def __getitem__(self, key: str) -> JudgePrompt:
        return JudgePrompt(*self._spool[self._places[key]])

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class VerdictRequests:
    """`verdicts` starts with those on record, and after `ask` has one for every prompt."""

    def __init__(self, judge: JudgeWithRubric, run: Run, prompts: JudgePrompts, *, retry_errors: bool) -> None:
        self._judge, self._run, self._prompts, self._store = judge, run, prompts, judge.context.store
        self._topic = judge.topic(judge.identity.key)
        self._reads = [self._topic.reads]
        self._path = grader_journal(self._store, run, self._topic.key)
        self.verdicts: dict[str, Judgement] = {}
        self._noted: set[str] = set()
        for key, found in find_verdicts(self._store, run, self._topic, prompts).items():
            if found.verdict.grade is not None or (found.verdict.problem == "unreadable" and not retry_errors):
                self.verdicts[key] = found.verdict
                if not found.is_borrowed:
                    self._noted.add(key)
        self._reused = len(self.verdicts)
        self._calls, self._cost = 0, 0.0
        self._replies: dict[str, list[ResultLine]] = {}
        self._lines_read = 0

    def due(self) -> list[str]:
        return [key for key in self._prompts if key not in self.verdicts]

    def summary(self, other_errors: Sequence[str] = ()) -> Judging:
        errors = [verdict.reasoning for verdict in self.verdicts.values() if verdict.grade is None]
        return Judging.of(self._calls, self._reused, [*other_errors, *errors], self._cost)

    def ask(self, control: Control, resume_command: str) -> None:
        """A reply that cannot be read is asked for again, with a reminder. Raises RunStopped."""
        self._take_earlier_replies()
        try:
            for attempt in range(ATTEMPTS):
                if due := self.due():
                    self._ask(due, control if attempt == 0 else control._replace(progress=None))
        except (KeyboardInterrupt, OSError, Halt) as error:
            count = sum(verdict.problem != "call" for verdict in self.verdicts.values())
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

    def _ask(self, due: list[str], control: Control) -> None:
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

    def _questions(self, due: list[str]) -> Iterator[Question]:
        for key in due:
            attempt, repeat = len(self._replies.get(key, ())), int(key.partition(".")[2] or 0)
            prompt = self._prompts[key]
            text = prompt.text + _REMINDER if attempt else prompt.text
            # The trial gives each call a seed of its own.
            yield Question(key, repeat * ATTEMPTS + attempt + 1, [text, *prompt.files] if prompt.files else text, "")

    def _take(self, reply: ResultLine) -> None:
        key = reply.id
        if key in self._prompts and key not in self.verdicts:
            self._replies.setdefault(key, []).append(reply)
            if verdict := self._verdict(self._prompts[key], self._replies[key]):
                self.verdicts[key] = verdict
                del self._replies[key]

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
        unnoted = (each for each in self.verdicts.items() if each[0] not in self._noted)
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
