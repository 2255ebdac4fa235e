"""The store beside git, a push of a small change, and a store with very many runs."""

import json
import random
import shutil
import statistics
import subprocess
import time

from evalstore import Project
from projects import make_project, read_rows, shuffled
from racing import EVALSTORE


def seconds(folder, command, rounds):
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def beside_git(folder, data, rounds, share):
    print(f"\nKeep 10 runs of 13,190 cases, with {share:.0%} of the outputs changed in each")
    make_project(folder, data, 13_190, varied=True)
    project, rows, generator = Project(folder), read_rows(folder / "outputs.jsonl"), random.Random(1)
    (files := folder / "git").mkdir()
    shutil.copy(folder / "cases.jsonl", files)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    pushed = []
    for number in range(10):
        for row in generator.sample(rows, round(len(rows) * share)):
            row["output"] = shuffled(row["output"], generator)
        (file := files / f"run-{number}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        project.import_run(file, "app")
        pushed.append(project.push(folder / "remote").bytes)
    print(f"  gc takes {seconds(folder, [EVALSTORE, 'gc'], 1):.1f} s the first time")
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Runs"], ["gc", "-q"]):
        subprocess.run([*git, *arguments], cwd=files, check=True)
    own, theirs = (
        seconds(folder, [EVALSTORE, "verify", "--quick"], rounds),
        seconds(files, [*git, "fsck", "--full"], rounds),
    )
    print(f"  ratio: verify --quick takes {own:.2f} s, {theirs / own:.1f}x as fast as git fsck --full (goal 2x)")
    own, theirs = size_of(project.store / "objects"), size_of(files / ".git/objects")
    print(f"  ratio: the store has {own / 1e6:.1f} MB, {own / theirs:.2f}x git's packed repository (goal 1x)")
    print(f"  ratio: the second push sends {pushed[1]:,} bytes, {pushed[1] / pushed[0]:.1%} of the first")


def many_runs(folder, data, rounds):
    print("\nCommands in a store of 10,000 runs, against one of 10")
    make_project(folder, data, 30)
    project, rows = Project(folder), read_rows(folder / "outputs.jsonl")
    commands = (
        ["score", "candidate"],
        ["diff"],
        ["gate"],
        ["status"],
        ["log"],
        ["run", "replay"],
        ["push", "./remote"],
    )
    times, made = [], 0
    for size in (10, 10_000):
        for number in range(made, size):
            lines = (json.dumps(row | {"latency": number}) + "\n" for row in rows)
            (folder / "more.jsonl").write_text("".join(lines))
            ref = None if number % 10 > 1 else "candidate" if number % 10 else "baseline"
            project.import_run(folder / "more.jsonl", ref)
        made = size
        times.append([seconds(folder, [EVALSTORE, *command], rounds) for command in commands])
    for command, few, many in zip(commands, *times, strict=True):
        print(f"  ratio: {command[0]} takes {many:.2f} s, {many / few:.1f}x")
