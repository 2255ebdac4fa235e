"""A project folder that tests fill, and drive through the real command or the API."""

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from evalstore import Project
from evalstore.store.store import Store

REPOSITORY = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-P", "-m", "evalstore_cli"]
EXACT = '[scorers.correct]\ntype = "exact"\n'
APP = '[systems.app]\npython = "app:answer"\n'
needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")


def hear_signals():
    """Tests that were started in a shell's background, or under nohup, would hand on their deafness."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    @property
    def api(self):
        return Project(self.path)

    @property
    def store(self):
        return Store(self.path / ".evalstore")

    def write(self, name, content):
        """Text, bytes, or rows for a JSON Lines file."""
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.path / name).read_text("utf-8")

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.path / name).write_bytes(text.replace(old, new, 1).encode())

    def project(self, cases, config=EXACT, app=None):
        """A number of cases stands for those whose input and expected are their own number."""
        self.write("cases.jsonl", numbered(cases) if isinstance(cases, int) else cases)
        self.write("evalstore.toml", textwrap.dedent(config) + APP * (app is not None and "[systems" not in config))
        if app is not None:
            self.write("app.py", app)
        return self

    def imported(self, ref, rows):
        """Rows, or outputs by case id."""
        if isinstance(rows, dict):
            rows = [{"id": case, "output": output} for case, output in rows.items()]
        return self.api.import_run(self.write(f"{ref}.jsonl", rows), ref)

    def trial(self, case="c0", run="app"):
        return self.api.show(case, [run]).runs[0].trials[0]

    def cli(self, *arguments, status=0, env=None, timeout=100):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.path,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*COMMAND, *arguments], cwd=self.path, text=True, preexec_fn=hear_signals, **pipes)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.path, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def stored_bytes(self):
        """All that the store holds, decompressed."""
        objects = self.store.objects
        others = (path for path in objects.root.rglob("*") if path.is_file() and "objects" not in path.parts)
        return b"".join([*(objects.read(name)[1] for name in objects.hashes()), *map(Path.read_bytes, others)])


def numbered(count, **fields):
    return [{"id": f"c{n}", "input": str(n), "expected": str(n), **fields} for n in range(count)]


def answers(count, wrong=()):
    """Outputs for `numbered` cases."""
    return {f"c{n}": "wrong" if n in wrong else str(n) for n in range(count)}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def running(word):
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.append(path.read_bytes())
        except OSError:
            continue
    return [line for line in lines if word.encode() in line]
