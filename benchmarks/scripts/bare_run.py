"""The floor for run, score and save: a loop and one file."""

import json

from plain_scoring import is_correct
from replay import answer

passed = 0
with open("cases.jsonl", encoding="utf-8") as cases, open("bare-report.jsonl", "w", encoding="utf-8") as report:
    for case in map(json.loads, cases):
        output = answer(case["input"])
        correct = is_correct(output, case["expected"])
        passed += correct
        report.write(json.dumps({"id": case["id"], "output": output, "correct": correct}) + "\n")
print(passed)
