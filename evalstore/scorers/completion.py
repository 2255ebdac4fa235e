"""Runs tests with a witness in each of their Python and Node processes, and says whether they ran to their end."""

import json
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from evalstore.process.programs import Ended
from evalstore.process.sandbox import PATH, WORKSPACE, Unconfined
from evalstore.store.trees import Files, write_tree

_WITNESS = "/witness"
_MAX_REPORT_BYTES = 1 << 20
# They come first on the PATH, so that a command with a PYTHONPATH of its own keeps the witness.
_SHIM = """#!/bin/sh
export PYTHONPATH={witness}"${{PYTHONPATH:+:$PYTHONPATH}}"
{before}exec {program} "$@"
"""
# These options turn off `sitecustomize`.
_IF_ISOLATED = """case "$1 $2" in -[IES]\\ [!-]* | -[IES]\\ -[mc])
  option=$1; shift; exec {program} "$option" {witness}/sitecustomize.py "$@"
esac
"""
# Where no witness could report: a pattern for the command, and one for what its runner prints at the end.
_SUMMARIES = {
    r"-m\s*pytest\b|/py\.?test(?:\s|$)": r"\b\d+ passed\b.* in \d|\[100%\]",
    r"-m\s*unittest\b": r"(?m)^Ran [1-9]\d* tests? in .*\s+OK\b",
}
_CARGO_BEGAN, _CARGO_ENDED = re.compile(r"(?m)^running \d+ tests?$"), re.compile(r"(?m)^test result: ")


class SandboxTest(NamedTuple):
    """Files, and the command to run among them.

    `scripts` are the files that hold the task's tests. `answer` has the first and the last line that the model wrote
    of each file. With `is_script`, the command is the name of a script for evalstore's own Python.
    """

    files: Files
    command: list[str] | str
    scripts: Collection[str] = ()
    answer: Mapping[str, tuple[int, int]] = {}
    is_script: bool = False


def run_tests(
    test: SandboxTest, sandbox: Unconfined, timeout: float, stop: threading.Event
) -> tuple[Ended, str | None]:
    """How the command ended, and in words why its tests did not run to their end, if they did not."""
    with tempfile.TemporaryDirectory(prefix="evalstore-", ignore_cleanup_errors=True) as temporary:
        workspace, folder = Path(temporary, "workspace"), Path(temporary, "witness")
        inside = _WITNESS if sandbox.is_confined else str(folder)
        write_tree(test.files, workspace)
        _write_witness(folder, inside, test, WORKSPACE if sandbox.is_confined else str(workspace))
        argv = ["sh", "-c", test.command] if isinstance(test.command, str) else test.command
        # Our own plug-in would stop pytest where evalstore is installed from a folder that the sandbox does not show.
        env = {"PYTHONPATH": inside, "PATH": f"{inside}/bin:{PATH}", "PYTEST_ADDOPTS": "-p no:evalstore"}
        env["NODE_OPTIONS"] = f"--require {json.dumps(f'{inside}/witness.cjs', ensure_ascii=False)}"
        if test.is_script:
            argv, env = [sys.executable, "-I", f"{inside}/sitecustomize.py", *argv], {}
        with open(folder / "report", "x+b") as report:
            writable = {f"{_WITNESS}/report": folder / "report"}
            ended = sandbox.run(argv, workspace, timeout, stop, env=env, mounts={_WITNESS: folder}, writable=writable)
            lines = report.read(_MAX_REPORT_BYTES).decode(errors="replace").splitlines()
    if ended.status and not lines:
        return ended, None  # They may never have begun.
    return ended, _reported(lines) if lines or test.is_script else _printed(" ".join(argv), ended)


def _write_witness(folder: Path, inside: str, test: SandboxTest, workspace: str) -> None:
    """`inside` and `workspace` are the folders' paths as the tests see them."""
    (folder / "bin").mkdir(parents=True)
    shutil.copyfile(Path(__file__).with_name("witness.py"), folder / "sitecustomize.py")
    shutil.copyfile(Path(__file__).with_name("witness.cjs"), folder / "witness.cjs")
    job = {"scripts": list(test.scripts), "answer": dict(test.answer), "workspace": workspace}
    (folder / "job.json").write_text(json.dumps(job))
    for name in ("python", "python3", "pytest"):
        if not test.is_script and (program := shutil.which(name, path=PATH)):
            places = {"witness": shlex.quote(inside), "program": shlex.quote(program)}
            before = "" if name == "pytest" else _IF_ISOLATED.format(**places)
            (folder / "bin" / name).write_text(_SHIM.format(before=before, **places))
            (folder / "bin" / name).chmod(0o755)


def _reported(lines: list[str]) -> str | None:
    if reasons := [line.removeprefix("cut ") for line in lines if line.startswith("cut ")]:
        return reasons[0]
    if not lines or lines.count("began") != lines.count("ended"):
        return "it exited before its end"
    counts = {line for line in lines if line.startswith("ran ")}
    return "no test ran" if counts == {"ran 0"} else None


def _printed(command: str, ended: Ended) -> str | None:
    printed = (ended.stdout + b"\n" + ended.stderr).decode(errors="replace")
    for runner, summary in _SUMMARIES.items():
        if re.search(runner, command) and not re.search(summary, printed):
            return "it exited before its test runner's summary"
    if len(_CARGO_BEGAN.findall(printed)) > len(_CARGO_ENDED.findall(printed)):
        return "it exited before its test runner's summary"
    return None
