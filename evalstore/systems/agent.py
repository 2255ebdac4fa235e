"""Lets an agent work on a task in a fresh workspace, and records what it did. Its words decide nothing."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from evalstore.process.mounts import Private
from evalstore.process.programs import run_tool
from evalstore.process.sandbox import PATH, Access, Bubblewrap, Unconfined
from evalstore.secrets.environment import required
from evalstore.store.trees import changes_in, fixture_of, read_tree, unified_diff, write_tree
from evalstore.systems.calls import Caller, CaseError, Question, Response
from evalstore.systems.faults.programs import read_exit_status
from evalstore.systems.modules import dotted_name
from evalstore.systems.pricing import Pricer
from evalstore.systems.scripts import find_program
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import Sandbox
from evalstore.systems.templates import Template, variables_for
from evalstore.systems.transcripts.events import last_words, model_and_version
from evalstore.systems.transcripts.parsing import events_in
from evalstore.systems.transcripts.usage import add_usage
from evalstore.text import as_text, function_name, quoted
from evalstore_objects import InputError

BUNDLE = "/agent"
_KEPT_AFTER_A_LIMIT = 1 << 20
_STDERR_KEPT = 8000
# No setting, name or clock of this machine reaches the base commit.
_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "evalstore"), ("EMAIL", "evalstore@example.invalid"), ("DATE", "2000-01-01T00:00:00Z"))
}


class AgentCaller(Caller):
    """The system's own files, its bundle, are all of the project that it sees."""

    keeps_time = True

    def __init__(self, setup: SystemSetup) -> None:
        super().__init__(self._call, is_async=False)
        root, system, owner = setup.root, setup.system, setup.owner
        self._root, self._system, self._owner = root, system, owner
        self._objects, self._redactor = setup.objects, setup.redactor
        self._pricer = Pricer(system)
        self._bundle = sorted(setup.all_paths())
        self.private = Private([root], [setup.objects.root])
        self._prompt = (root / system.prompt).read_text("utf-8-sig", "replace") if system.prompt else None
        is_template = bool(system.argv and self._prompt and "{{" in self._prompt)
        self._template = Template(self._prompt or "", system.prompt or "") if is_template else None
        self._words = [Template(word, f"{owner}'s command") if "{{" in word else word for word in system.argv]
        self._function = system.python if isinstance(system.python, str | None) else function_name(system.python)
        if (
            "<" in (self._function or "")
            or (self._function or "").startswith("__main__")
            or any(path.startswith(("..", "<")) for path in self._bundle)
        ):
            raise InputError(
                f"{owner}: an agent runs in a process of its own, so its code must be files inside the project",
                "move its function to a module there",
            )

    def hide(self, private: Private) -> None:
        """Keeps more from the agent than its folder and the store. Raises InputError if its bundle has any of it."""
        self.private = Private([*self.private.folders, *private.folders], [*self.private.paths, *private.paths])
        forbidden = {path.resolve() for path in self.private.paths}
        for path in self._bundle:
            real = (self._root / path).resolve()
            if not forbidden.isdisjoint((real, *real.parents)):
                raise InputError(
                    f"{self._owner} could read {path}, which holds labels or hidden tests", "take it out of its files"
                )

    def check(self, question: Question) -> None:
        if not fixture_of(question.input):
            raise InputError(
                f"{self._owner} is an agent, but the case {quoted(question.case)} has no fixture",
                'give it "fixture": "FOLDER"',
            )
        self._request(question, BUNDLE)

    def preview(self, question: Question) -> dict[str, Any]:
        argv, stdin = self._request(question, BUNDLE)
        return {
            "command": argv if self._words else self._function,
            "stdin": stdin,
            "fixture": question.input["fixture"],
        }

    def prepare(self) -> None:
        system, root = self._system, self._root
        settings = system.sandbox if isinstance(system.sandbox, Sandbox) else Sandbox()
        self._env = {name: required(name, self._owner) for name in system.env or ()}
        reads = list(settings.reads)
        if (
            self._words
            and system.argv[0].removeprefix("./") not in self._bundle
            and not shutil.which(system.argv[0], path=PATH)
        ):
            program = Path(find_program(root, system.argv[0], self._owner)).resolve()
            self._words[0] = str(program)
            reads.append(str(program))
        if not shutil.which("git"):
            raise InputError(f"{self._owner} needs git, which was not found", "install git")
        self._sandbox = Unconfined(settings.quota)
        if system.sandbox is not False:
            access = Access(settings.network, root, reads, self.private)
            self._sandbox = Bubblewrap(settings.quota, access, self._owner)
        # A copy, so that an edit in mid-run does not reach it.
        self._copy = tempfile.TemporaryDirectory(prefix="evalstore-")
        for path in self._bundle:
            Path(self._copy.name, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / path, Path(self._copy.name, path))

    def _request(self, question: Question, bundle: str) -> tuple[list[str], str]:
        system, given = self._system, question.input["prompt"]
        settings = {"params": system.params_for(question.trial), "trial": question.trial, "model": system.model}
        if self._function:
            module, _, name = self._function.rpartition(":")
            offered = settings | {"prompt": self._prompt}
            job = {"function": f"{dotted_name(module)}:{name}", "input": given, "offered": offered}
            entry = Path(__file__).with_name("agent_entry.py").read_text("utf-8")
            return [sys.executable, "-P", "-c", entry], json.dumps(job)
        variables = variables_for(given) | settings | {"bundle": bundle}
        words = (word if isinstance(word, str) else word.render(question, variables) for word in self._words)
        argv = [f"{bundle}/{own}" if (own := word.removeprefix("./")) in self._bundle else word for word in words]
        if self._template:
            return argv, self._template.render(question, variables)
        return argv, "\n\n".join(filter(None, (self._prompt, as_text(given))))

    def _call(self, question: Question) -> Response:
        with tempfile.TemporaryDirectory(prefix="evalstore-", ignore_cleanup_errors=True) as folder:
            return self._work(question, Path(folder, "workspace"))

    def _work(self, question: Question, workspace: Path) -> Response:
        system, bundle = self._system, BUNDLE if self._sandbox.is_confined else self._copy.name
        base = read_tree(self._objects, fixture_of(question.input))
        write_tree(base, workspace)
        commit = _commit(workspace)
        argv, stdin = self._request(question, bundle)
        env = self._env | {
            "EVALSTORE_BUNDLE": bundle,
            "EVALSTORE_TRIAL": str(question.trial),
            "EVALSTORE_PARAMS": as_text(system.params_for(question.trial)),
            "EVALSTORE_MODEL": system.model or "",
        }
        ended = self._sandbox.run(
            argv,
            workspace,
            system.timeout,
            self.stopping,
            stdin=stdin.encode(errors="replace"),
            env=env,
            mounts={BUNDLE: Path(self._copy.name)},
        )
        printed = ended.stdout
        if ended.limit and len(printed) > _KEPT_AFTER_A_LIMIT:
            printed = self._redactor.redact_bytes(printed)[:_KEPT_AFTER_A_LIMIT]
        stream = printed.decode(errors="replace")
        events, problem = events_in(stream), ended.cause if ended.limit or ended.status else None
        output: dict[str, Any] = {"message": last_words(events), "base": commit}
        try:
            # Read by us, not by git: the agent could have set the workspace's git to run anything.
            changes = changes_in(workspace, base)
            output |= {"changes": changes, "diff": unified_diff(base, changes)}
        except (ValueError, OSError) as error:
            problem = f"its workspace cannot be recorded: {error}"
        response = self._with_usage(Response(output, events=events, stream=stream, latency=ended.seconds))
        if problem:
            complaint = self._redactor.tail(ended.stderr, _STDERR_KEPT)
            raise CaseError(problem, complaint or None, read_exit_status(ended.status), response)
        return response

    def _with_usage(self, response: Response) -> Response:
        model, response.fingerprint = model_and_version(response.events or [])
        response.model = model
        add_usage(response, self._pricer)
        # Its sub-agents' models go unnamed, unless their tokens could then be priced as its own.
        if model and (response.cost is not None or response.input_tokens is None):
            response.model = model
        return response


def _commit(workspace: Path) -> str:
    """Makes it a repository with one commit, and gives that."""
    for arguments in (
        ["init", "-q", "--template=", "-b", "main"],
        ["add", "-Af"],
        ["commit", "-qm", "Base", "--allow-empty"],
    ):
        command = ["git", "-c", "maintenance.auto=false", "-c", "core.fsync=none", *arguments]
        run_tool(command, cwd=workspace, env=_GIT | {"PATH": os.environ["PATH"]}).check_returncode()
    return (workspace / ".git/refs/heads/main").read_text().strip()
