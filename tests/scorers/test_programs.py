"""The scorer `program`, which runs an answer in the sandbox."""

import gzip
import json

import pytest

from harness import needs_sandbox, running

pytestmark = [needs_sandbox, pytest.mark.slow]
HUMAN_EVAL = """
[cases]
path = "problems.jsonl"
fields = { id = "task_id", input = "prompt", expected = "test" }
[scorers.passes]
type = "program"
source = "{{ input }}{{ output }}\\n{{ expected }}\\ncheck({{ entry_point }})"
timeout = TIMEOUT
"""


@pytest.mark.slow
def test_human_eval(data, folder):
    problems = gzip.decompress((data / "human-eval/HumanEval.jsonl.gz").read_bytes())
    folder.write("problems.jsonl", problems)
    folder.write("evalstore.toml", HUMAN_EVAL.replace("TIMEOUT", "60"))
    rows = map(json.loads, problems.splitlines())
    assert (
        folder.imported("app", {row["task_id"]: row["canonical_solution"] for row in rows}).measures["passes"].awaited
        == 164
    )
    assert folder.api.judge().measures["passes"].passed == 164


def test_human_evals_example_samples(data, folder):
    folder.write("problems.jsonl", (data / "human-eval/example_problem.jsonl").read_bytes())
    folder.write("evalstore.toml", HUMAN_EVAL.replace("TIMEOUT", '3\nfile = "sample_4321.py"'))
    samples = map(json.loads, (data / "human-eval/example_samples.jsonl").read_text().splitlines())
    folder.imported(
        "app", [{"id": row["task_id"], "trial": n, "output": row["completion"]} for n, row in enumerate(samples)]
    )
    assert folder.api.judge().measures["passes"].errors == 0
    assert folder.json("repeats")["measures"]["passes"]["pass_at"]["1"] == 0.5
    assert not running("sample_4321.py")


def test_a_program_that_exits_early_fails(folder):
    folder.project([{"id": "c0", "input": "", "expected": "assert False"}], '[scorers.ok]\ntype = "program"')
    folder.imported("app", {"c0": "import os; os._exit(0)"})
    folder.api.judge()
    found = folder.trial().checks["ok"]
    assert found.value == 0 and found.evidence.startswith("it exited before its end")
