"""From a benchmark's file to its published score, with `init --from` alone."""

import csv
import gzip
import json

import pytest

import evalstore
from harness import needs_sandbox

pytestmark = pytest.mark.slow


def rows_in(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def test_gsm8k(folder, data):
    cases = rows_in(data / "gsm8k/cases.jsonl")
    published = [
        {"question": case["input"], "answer": f"3 * 4 = <<3*4=12>>12\n#### {case['expected']}"} for case in cases
    ]
    evalstore.init(folder.path, source=folder.write("test.jsonl", published))
    inputs = {case["id"]: case["input"] for case in cases}
    outputs = [
        {"input": inputs[row["id"]], "output": row["output"]} for row in rows_in(data / "gsm8k/175b_verification.jsonl")
    ]
    assert round(folder.imported("app", outputs).measures["correct"].mean * 1319) == 742


def test_mmlu(folder, data):
    evalstore.init(folder.path, source=data / "case-files/mmlu/abstract_algebra_test.csv")
    cases = folder.api.read_cases()
    outputs = {case["id"]: "ABCD"[(int(case["expected"]) + (n >= 71)) % 4] for n, case in enumerate(cases)}
    assert folder.imported("app", outputs).measures["correct"].mean == 0.71


def test_mmlu_pro(folder, data):
    evalstore.init(folder.path, source=data / "mmlu-pro/cases.jsonl")
    model = "gemini-1.5-pro-002"
    with open(data / "mmlu-pro/correct.csv", encoding="utf-8") as file:
        published = sum(int(row[model]) for row in csv.DictReader(file)) / 1000
    outcome = folder.api.import_run(data / f"mmlu-pro/{model}.jsonl.gz")
    # The published grading misses some stated answers, and guesses where there is none.
    assert outcome.measures["correct"].mean == pytest.approx(published, abs=0.02)


@needs_sandbox
def test_human_eval(folder, data):
    problems = rows_in(data / "human-eval/HumanEval.jsonl.gz")
    evalstore.init(folder.path, source=data / "human-eval/HumanEval.jsonl.gz")
    forms = ("{canonical_solution}", "Here it is:\n```python\n{prompt}{canonical_solution}```\n", "    pass\n")
    folder.imported("app", {row["task_id"]: forms[n % 3].format(**row) for n, row in enumerate(problems)})
    folder.api.judge("app")
    assert round(folder.api.score("app").measures["correct"].mean * 164) == 110
