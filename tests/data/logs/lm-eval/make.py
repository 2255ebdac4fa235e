"""Has lm-eval run a task of each kind, on a model whose likelihoods are fixed."""

import json
import sys
from pathlib import Path

from lm_eval.__main__ import cli_evaluate
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model


@register_model("mock")
class Mock(LM):
    def __init__(self, **options):
        super().__init__()

    def loglikelihood(self, requests):
        return [(-1 - len(each.args[1]) / 4, len(each.args[1]) < 6) for each in requests]

    def loglikelihood_rolling(self, requests):
        return [-len(each.args[0]) * 0.7 - 2 for each in requests]

    def generate_until(self, requests):
        return [" So Rome" if "Italy" in each.args[0] else "Paris" for each in requests]


ROWS = [("France", ["Paris", "Marseille"], 0), ("Italy", ["Florence", "Rome"], 1), ("Spain", ["Vigo", "Madrid"], 1)]
Path("tasks").mkdir(exist_ok=True)
rows = [{"q": f"Capital of {land}?", "choices": own, "answer": at, "city": own[at]} for land, own, at in ROWS]
Path("tasks/rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
last_word = [{"function": "regex", "regex_pattern": r"(\w+)$"}, {"function": "take_first"}]
TASKS = {
    "pick": {"output_type": "multiple_choice", "doc_to_target": "answer", "doc_to_choice": "choices"},
    "letter": {"output_type": "multiple_choice", "doc_to_target": "answer", "doc_to_choice": ["A", "B"]},
    "cloze": {
        "output_type": "multiple_choice",
        "doc_to_text": "answer",
        "doc_to_target": "q",
        "doc_to_choice": "choices",
    },
    "next_word": {"output_type": "loglikelihood"},
    "rolling": {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": "{{q}} {{city}}"},
    "write": {
        "output_type": "generate_until",
        "metric_list": [{"metric": "exact_match"}, {"metric": "chrf"}],
        "filter_list": [
            {"name": "strict", "filter": [{"function": "take_first"}]},
            {"name": "flexible", "filter": last_word},
        ],
    },
}
for name, own in TASKS.items():
    data = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "tasks/rows.jsonl"}},
        "test_split": "test",
    }
    Path(f"tasks/{name}.yaml").write_text(
        json.dumps({"task": name, **data, "doc_to_text": "q", "doc_to_target": "city", **own})
    )
sys.argv[1:] = ["--model", "mock", "--model_args", "model=m", "--tasks", ",".join(TASKS), "--include_path", "tasks"]
sys.argv += ["--log_samples", "--output_path", "out"]
cli_evaluate()
