"""Has OpenAI Evals record a run of its Match eval, with a function that gives fixed answers."""

import json
import sys
from pathlib import Path

from evals.api import CompletionResult
from evals.cli.oaieval import main
from evals.record import record_sampling


class Reply(CompletionResult):
    def get_completions(self):
        return ["Paris"]


class Mock:
    def __init__(self, **options):
        pass

    def __call__(self, prompt, **options):
        record_sampling(prompt=prompt, sampled=["Paris"])
        return Reply()


if __name__ == "__main__":
    rows = [
        {"input": [{"role": "user", "content": f"Capital of {land}?"}], "ideal": city}
        for land, city in (("France", "Paris"), ("Italy", "Rome"), ("Peru", "Lima"))
    ]
    match = {"class": "evals.elsuite.basic.match:Match", "args": {"samples_jsonl": "rows.jsonl"}}
    files = {
        "data/rows.jsonl": "\n".join(map(json.dumps, rows)),
        "evals/own.yaml": json.dumps(
            {"capitals": {"id": "capitals.dev.v0", "metrics": ["accuracy"]}, "capitals.dev.v0": match}
        ),
        "completion_fns/own.yaml": json.dumps({"mock": {"class": "make:Mock"}}),
    }
    for name, text in files.items():
        Path("registry", name).parent.mkdir(parents=True, exist_ok=True)
        Path("registry", name).write_text(text)
    sys.argv[1:] = ["mock", "capitals", "--registry_path", "registry", "--record_path", "log.jsonl"]
    main()
