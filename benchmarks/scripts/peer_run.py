"""Run, score and save with pydantic-evals, at its quickest: an async task, no progress bar, no telemetry.

With a second argument, it scores the outputs in that saved report again.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from plain_scoring import is_correct
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter


@dataclass
class Correct(Evaluator):
    def evaluate(self, ctx):
        return is_correct(ctx.output, ctx.expected_output)


if sys.argv[2:]:
    saved = json.loads(Path(sys.argv[2]).read_bytes())["cases"]
    cases = [Case(name=row["name"], inputs=row["inputs"], expected_output=row["expected_output"]) for row in saved]
    outputs = {row["inputs"]: row["output"] for row in saved}

    async def task(question):
        return outputs[question]
else:
    from replay import answer_async as task

    with open("cases.jsonl", encoding="utf-8") as file:
        rows = map(json.loads, file)
        cases = [Case(name=row["id"], inputs=row["input"], expected_output=row["expected"]) for row in rows]
dataset = Dataset(name="replay", cases=cases, evaluators=[Correct()])
report = dataset.evaluate_sync(task, progress=False, max_concurrency=int(sys.argv[1]) or None)
Path("peer-report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
print(sum(case.assertions["Correct"].value for case in report.cases))
