"""Gets the verdicts that a run lacks, through the runner that asks systems."""

import contextlib
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evalstore.formats.spool import Spool
from evalstore.runner.journal import Journal, read_lines, remove_journal
from evalstore.runner.runner import Control, Runner, stopped
from evalstore.runner.stop_rules import CircuitBreaker
from evalstore.runs.notes import Judgement, Judgements, add_note
from evalstore.runs.provenance import now
from evalstore.runs.record import Run
from evalstore.scorers.judge.identity import Panel, repeat_key
from evalstore.scorers.judge.rubric import JudgePrompt
from evalstore.store.store import Store
from evalstore.systems.calls import Halt, Question
from evalstore.systems.snapshot import store_files
from evalstore.text import as_text, excerpt
from evalstore_objects.disk import save_file

ATTEMPTS = 3
_VERDICTS_IN_A_NOTE = 20_000
_REMINDER = "\n\nYour reply must end with that line, with one allowed value in place of the brackets."


def hearing_path(store: Store, run: Run, judge: str) -> Path:
    return store.journals / "judges" / f"{judge[:16]}-{run.hash[:16]}.jsonl"


def open_hearings(store: Store, run: Run) -> list[Path]:
    pattern = hearing_path(store, run, "*")
    return sorted(pattern.parent.glob(pattern.name))


class Requests(Mapping[str, JudgePrompt]):
    """By their key with its repeat. The prompts wait on disk."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._spool = Spool()

    def add(self, request: JudgePrompt, repeats: int = 1) -> None:
        if request.key not in self._places:
            place = self._spool.append(tuple(request))
            self._places.update((repeat_key(request.key, repeat), place) for repeat in range(repeats))

    def __getitem__(self, key: str) -> JudgePrompt:
        return JudgePrompt(*self._spool[self._places[key]])

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class Hearing:
    def __init__(self, panel: Panel, run: Run, requests: Requests, *, retry_errors: bool = False) -> None:
        self._panel, self._run, self._requests, self._store = panel, run, requests, panel.space.store
        self._path = hearing_path(self._store, run, panel.key)
        self.verdicts: dict[str, Judgement] = {}
        self._noted: set[str] = set()
        for key, (verdict, _, owner) in panel.on_record(run, requests).items():
            if verdict.grade is not None or (verdict.problem == "unreadable" and not retry_errors):
                self.verdicts[key] = verdict
                self._noted.update([key] * (owner == run.hash))
        self.reused = len(self.verdicts)
        self.calls, self.cost = 0, 0.0
        self._replies: dict[str, list[dict[str, Any]]] = {}
        self._lines_read = 0

    @property
    def errors(self) -> list[str]:
        return [verdict.reasoning for verdict in self.verdicts.values() if verdict.grade is None]

    def hold(self, control: Control, spent: float, command: str) -> None:
        """`command` is what goes on after a stop."""
        # A killed hearing may have been of another run with the same outputs.
        for path in self._path.parent.glob(f"{self._panel.key[:16]}-*.jsonl"):
            with contextlib.suppress(FileNotFoundError):
                self._take(path, is_earlier=True)
        try:
            for attempt in range(ATTEMPTS):
                if due := [key for key in self._requests if key not in self.verdicts]:
                    self._ask(due, control if not attempt else control._replace(progress=None), spent)
        except (KeyboardInterrupt, OSError, Halt) as error:
            count = sum(verdict.problem != "call" for verdict in self.verdicts.values())
            saved = f"the run {self._run.id} and {count:,} of {len(self._requests):,} verdicts are saved"
            raise stopped(f"the judge {self._panel.name}", error, saved, command) from None
        finally:
            self._note()
        remove_journal(self._path)

    def _ask(self, due: list[str], control: Control, spent: float) -> None:
        with self._panel.loaded() as loaded:
            runner = Runner(loaded, control)
            if not self._path.exists():
                save_file(self._path, b"{}\n")
            breaker = CircuitBreaker(len(due), has_answers=bool(self.calls), failed_before=())
            with contextlib.closing(Journal(self._path)) as journal:
                try:
                    runner.begin(journal, self._questions(due), len(due), breaker)
                    Runner.ask([runner], spent + self.cost)
                finally:
                    journal.sync()
                    self._take(self._path, is_earlier=False)

    def _questions(self, due: list[str]) -> Iterator[Question]:
        for key in due:
            attempt, repeat = len(self._replies.get(key, ())), int(key.partition(".")[2] or 0)
            # The trial gives each call a seed of its own.
            yield Question(
                key, repeat * ATTEMPTS + attempt + 1, self._requests[key].prompt + _REMINDER * bool(attempt), ""
            )

    def _take(self, path: Path, *, is_earlier: bool) -> None:
        is_own = path == self._path
        for line in islice(chain.from_iterable(read_lines(path)), self._lines_read * is_own, None):
            self._lines_read += is_own
            key = line["id"]
            self.calls += not is_earlier
            self.cost += 0 if is_earlier else line.get("cost", 0)
            if key not in self._requests or key in self.verdicts or (is_earlier and "error" in line):
                continue
            self._replies.setdefault(key, []).append(line)
            if verdict := self._verdict(self._requests[key], self._replies[key]):
                self.verdicts[key] = verdict
                del self._replies[key]

    def _verdict(self, request: JudgePrompt, replies: list[dict[str, Any]]) -> Judgement | None:
        """None where it is worth asking again."""
        last = replies[-1]
        costs = [reply["cost"] for reply in replies if "cost" in reply]
        evidence: dict[str, Any] = {"model": last.get("model"), "cost": sum(costs) if costs else None}
        if "error" in last:
            return Judgement(None, f"the judge failed: {last['error']}", "call", **evidence)
        reply = last.get("output")
        text = as_text(reply.get("reasoning", reply) if isinstance(reply, dict) else "" if reply is None else reply)
        try:
            grade = self._panel.rubric.grade_in(reply, request)
        except ValueError as error:
            problem = f"the judge's reply is unreadable after {ATTEMPTS} attempts, as {error}: {excerpt(text, 2000)}"
            return Judgement(None, problem, "unreadable", **evidence) if len(replies) >= ATTEMPTS else None
        return Judgement(grade, "\n".join(filter(None, (last.get("reasoning"), text.strip()))), **evidence)

    def _note(self) -> None:
        """With those that were taken from other runs, since notes travel with their run."""
        panel, store = self._panel, self._store
        unnoted = (each for each in self.verdicts.items() if each[0] not in self._noted)
        while new := dict(islice(unnoted, _VERDICTS_IN_A_NOTE)):
            with panel.space.environment() as redactor, store.objects.writing() as writer:
                rubric = store_files(writer, panel.space.root, [], {"rubric": panel.rubric.source}, redactor)
            note = Judgements(self._run.hash, panel.key, panel.definition, panel.prompt, panel.code, rubric, now(), new)
            add_note(store, self._run, "judgements", note, topic=panel.key)
