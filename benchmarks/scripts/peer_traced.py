"""Run, score and save with pydantic-evals, with Logfire tracing the SDK and sending nothing."""

import json
from dataclasses import dataclass
from pathlib import Path

import logfire
from plain_scoring import is_correct
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter
from sdk_app import answer


@dataclass
class Correct(Evaluator):
    def evaluate(self, ctx):
        return is_correct(ctx.output, ctx.expected_output)


logfire.configure(send_to_logfire=False, console=False, inspect_arguments=False)
logfire.instrument_openai()
with open("cases.jsonl", encoding="utf-8") as file:
    cases = [
        Case(name=row["id"], inputs=row["input"], expected_output=row["expected"]) for row in map(json.loads, file)
    ]
dataset = Dataset(name="traced", cases=cases, evaluators=[Correct()])
report = dataset.evaluate_sync(answer, progress=False, max_concurrency=32)
assert all(case.metrics["input_tokens"] for case in report.cases)
Path("peer-report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
print(sum(case.assertions["Correct"].value for case in report.cases))
