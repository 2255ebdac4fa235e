"""Runs contenders in turn, as whole processes. All must arrive at the same score."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EVALSTORE = str(Path(sys.executable).with_name("evalstore"))
REPOSITORY = Path(__file__).resolve().parent.parent


def peer(name, program="python"):
    return str(REPOSITORY / f".venv-{name}" / "bin" / program)


def timed(folder, command, allowed=(0,)):
    """Seconds, peak MiB and what it printed."""
    with tempfile.TemporaryFile() as output:
        timer = [sys.executable, "-IS", Path(__file__).with_name("timer.py")]
        done = subprocess.run([*timer, *command], cwd=folder, stdout=output, stderr=subprocess.PIPE, check=True)
        seconds, peak, status = map(float, done.stderr.split()[-3:])
        if status not in allowed:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
        output.seek(0)
        return seconds, peak, output.read()


def run(folder, *commands):
    """Seconds, peak MiB and the number of passes that the last command prints."""
    times, peaks, outputs = zip(*(timed(folder, command) for command in commands), strict=True)
    return sum(times), max(peaks), passes_in(json.loads(outputs[-1]))


def passes_in(result):
    """Of a script, a score or a diff."""
    if isinstance(result, int):
        return result
    measure, *_ = result["measures"].values()
    return len(measure["better"]) if "better" in measure else measure["passed"]


def race(folder, contenders, rounds, after=lambda name: None, peaks=None, emptied=".evalstore"):
    """Each round takes the contenders in turn, with the folder `emptied` for each. Gives their median seconds."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, commands in contenders.items():
            shutil.rmtree(folder / emptied, ignore_errors=True)
            results[name].append(run(folder, *commands))
            after(name)
    if len({passed for runs in results.values() for *_, passed in runs}) != 1:
        sys.exit(f"the contenders disagree on the score: {results}")
    for name, runs in results.items():
        times, memory, _ = zip(*runs, strict=True)
        spread = f"({min(times):.2f} to {max(times):.2f})"
        print(f"  {name:34}{statistics.median(times):7.2f} s  {spread}  {max(memory):5.0f} MiB")
    if peaks is not None:
        peaks.update({name: max(peak for _, peak, _ in runs) for name, runs in results.items()})
    return {name: statistics.median(seconds for seconds, *_ in runs) for name, runs in results.items()}
