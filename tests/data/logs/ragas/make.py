"""Has Ragas score four samples, and saves its result in each usual way."""

import json
from dataclasses import dataclass
from pathlib import Path

from ragas import EvaluationDataset, evaluate
from ragas.metrics import ExactMatch, NonLLMStringSimilarity


@dataclass
class Flaky(ExactMatch):
    name: str = "flaky"

    async def _single_turn_ascore(self, sample, callbacks):
        if sample.response == "Lima":
            raise RuntimeError("the grader is down")
        return await super()._single_turn_ascore(sample, callbacks)


ROWS = [("France", "Paris", "Paris"), ("Italy", "Roma", "Rome"), ("Peru", "Lima", "Lima"), ("Norway", "Oslo", "Oslo")]
samples = [
    {
        "user_input": f"Capital of {land}?",
        "retrieved_contexts": [f"It's in {land}.", "b"],
        "response": said,
        "reference": right,
    }
    for land, said, right in ROWS
]
result = evaluate(
    EvaluationDataset.from_list(samples), [ExactMatch(), NonLLMStringSimilarity(), Flaky()], show_progress=False
)
frame = result.to_pandas()
frame.to_csv("results.csv")
frame.to_json("results.jsonl", orient="records", lines=True)
frame.to_json("columns.json")
Path("printed.txt").write_text(json.dumps(repr(result))[1:-1] + "\n")
