"""Calls a program: the input on stdin, the output on stdout."""

import os
from typing import Any

from evalstore.process.programs import Ended, Limits, run_program
from evalstore.systems.calls import Caller, CaseError, Question
from evalstore.systems.faults.programs import read_exit_status
from evalstore.systems.scripts import find_program, follow_scripts
from evalstore.systems.setup import SystemSetup
from evalstore.text import as_text
from evalstore.values import MAX_VALUE_BYTES

_STDERR_KEPT = 64 << 10
_LINGER_SECONDS = 3


def load(setup: SystemSetup) -> Caller:
    follow_scripts(setup.modules, setup.system.argv)
    if setup.system.agent:
        from evalstore.systems.agent import AgentCaller  # Brings Jinja, which is slow to import.

        return AgentCaller(setup)
    return CommandCaller(setup)


class CommandCaller(Caller):
    keeps_time = True
    cost_source = "nowhere"

    def __init__(self, setup: SystemSetup) -> None:
        super().__init__(self.answer, is_async=False)
        root, system = setup.root, setup.system
        self._root, self._system, self._redactor = root, system, setup.redactor
        self._argv = [find_program(root, system.argv[0], setup.owner), *system.argv[1:]]
        self._environment = dict(os.environ)
        if system.prompt:
            self._environment["EVALSTORE_PROMPT"] = str(root / system.prompt)
        if system.model:
            self._environment["EVALSTORE_MODEL"] = system.model

    def answer(self, question: Question) -> Any:
        system = self._system
        trial = {"EVALSTORE_TRIAL": str(question.trial), "EVALSTORE_PARAMS": as_text(system.params_for(question.trial))}
        if question.turn:
            trial["EVALSTORE_CONVERSATION"] = question.turn.conversation
            if question.turn.is_simulated:
                trial["EVALSTORE_INPUT"] = as_text(question.turn.input)
        ended = run_program(
            self._argv,
            cwd=self._root,
            env=self._environment | trial,
            stdin=as_text(question.input).encode("utf-8", "surrogatepass"),
            # Its stdout is the answer, which must not be cut off while a child still writes it.
            limits=Limits(system.timeout, MAX_VALUE_BYTES, linger_seconds=_LINGER_SECONDS),
            stop=self.stopping,
        )
        complaint = self._redactor.tail(ended.stderr, _STDERR_KEPT)
        if problem := _problem(ended, complaint):
            raise CaseError(problem, complaint or None, read_exit_status(ended.status))
        text = ended.stdout.decode(errors="surrogateescape")
        return text.removesuffix("\n").removesuffix("\r") if text.endswith("\n") else text


def _problem(ended: Ended, complaint: str) -> str | None:
    if len(ended.stdout) > MAX_VALUE_BYTES:
        return "the output is past the limit of 64 MiB"
    if ended.limit or ended.status == 0:
        return ended.limit
    cause = f"exit status {ended.status}" if ended.status > 0 else f"killed by signal {-ended.status}"
    last_line = complaint.rpartition("\n")[2]
    return f"{cause}: {last_line}" if last_line else cause
