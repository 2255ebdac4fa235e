"""Has pydantic-evals write a report, and its own averages."""

from dataclasses import dataclass
from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected, EvaluationReason, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter


@dataclass
class Length(Evaluator):
    def evaluate(self, ctx):
        return EvaluationReason(len(ctx.output) / 10, f"It has {len(ctx.output)} letters.")


cases = [
    Case(name=name, inputs=name, expected_output=right) for name, right in (("ab", "AB"), ("cde", "CDE"), ("f", "G"))
]
report = Dataset(name="capitals", cases=cases, evaluators=[EqualsExpected(), Length()]).evaluate_sync(
    lambda text: text.upper(), name="upper", progress=False
)
Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
Path("averages.json").write_text(report.averages().model_dump_json())
