"""The same steps as an agent's run, keeping nothing: workspace, base commit, sandbox, diff, hidden tests, verifier."""

import json
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

SHOWN = [word for path in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", path, path)]
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "maintenance.auto=false"]


def sandboxed(folder, script):
    box = ["bwrap", "--unshare-all", "--die-with-parent", *SHOWN, "--proc", "/proc", "--dev", "/dev"]
    command = [*box, "--bind", folder, "/workspace", "--chdir", "/workspace", "sh", "-c", script]
    return subprocess.run(command, capture_output=True).returncode


def solve(case):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(case["fixture"], folder, dirs_exist_ok=True)
        for arguments in (["init", "-q", "--template="], ["add", "-A"], ["commit", "-qm", "Base"]):
            subprocess.run([*GIT, *arguments], cwd=folder, check=True, capture_output=True)
        sandboxed(folder, "echo 42 > answer")
        subprocess.run([*GIT, "diff"], cwd=folder, check=True, capture_output=True)
        shutil.copytree(case["tests"], folder, dirs_exist_ok=True)
        return sandboxed(folder, case["verifier"]) == 0


with open("cases.jsonl") as file, ThreadPoolExecutor(4 * os.cpu_count()) as threads:
    print(sum(threads.map(solve, map(json.loads, file))))
