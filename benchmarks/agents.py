"""What a small task costs beside the agent's own work."""

import json
import sys

from projects import HERE
from racing import EVALSTORE, race

CONFIG = """
[systems.agent]
agent = true
command = ["sh", "-c", "echo 42 > answer"]

[scorers.solved]
type = "verifier"
"""


def solve_tasks(folder, data, rounds):
    each = {}
    (folder / "evalstore.toml").write_text(CONFIG)
    for size in (100, 1000):
        print(f"\nRun and verify {size:,} small tasks")
        with open(folder / "cases.jsonl", "w") as cases:
            for number in range(size):
                files = {f"repo/{name}": f"{number} {name}\n" for name in ("answer", "a.py", "b.py")}
                for path, text in (files | {"hidden/check.sh": f"grep -q 42 answer # {number}"}).items():
                    (file := folder / f"tasks/{number}/{path}").parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(text)
                task = {"fixture": f"tasks/{number}/repo", "tests": f"tasks/{number}/hidden", "verifier": "sh check.sh"}
                print(json.dumps({"input": f"Task {number}", **task}), file=cases)
        contenders = {
            "evalstore run": [[EVALSTORE, "run", "--json"]],
            "bare script": [[sys.executable, HERE / "scripts/bare_agent.py"]],
        }
        seconds = race(folder, contenders, rounds)
        each[size] = seconds["evalstore run"] / size
        print(f"  ratio: {seconds['evalstore run'] / seconds['bare script']:.1f}x the bare script's time (goal 2x)")
    print(f"  ratio: a task among 1,000 takes {each[1000] / each[100]:.2f}x the time of one among 100")
