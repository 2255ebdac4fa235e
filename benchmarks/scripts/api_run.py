"""Run, score and save through evalstore's Python API."""

from replay import answer

import evalstore

outcome = evalstore.evaluate("cases.jsonl", answer, {"correct": evalstore.Number(extract=r"A:\s*(.+)")}, split="all")
print(outcome.measures["correct"].passed)
