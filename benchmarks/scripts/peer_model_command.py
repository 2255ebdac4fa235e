"""The same job through lm-eval's own command, with a task file."""

import json
import os
import subprocess
import sys
from pathlib import Path

Path("task").mkdir(exist_ok=True)
answer = [{"function": "regex", "regex_pattern": r"A:\s*(.+)", "group_select": -1}, {"function": "take_first"}]
task = {
    "task": "replay",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "cases.jsonl"}},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "Question: {{input}}",
    "doc_to_target": "expected",
    "filter_list": [{"name": "answer", "filter": answer}],
    "metric_list": [{"metric": "exact_match", "regexes_to_ignore": [","], "aggregation": "mean"}],
}
Path("task/replay.yaml").write_text(json.dumps(task))
server = f"base_url={sys.argv[1]}/chat/completions,model=gpt-4o-mini,num_concurrent=64,tokenizer_backend=None"
command = [
    Path(sys.executable).with_name("lm-eval"),
    "run",
    "--model",
    "local-chat-completions",
    "--model_args",
    server,
]
command += ["--include_path", "task", "--tasks", "replay", "--apply_chat_template", "--log_samples", "-o", "results"]
subprocess.run(
    command, env=os.environ | {"HF_DATASETS_CACHE": os.path.abspath("datasets")}, capture_output=True, check=True
)
results = json.loads(max(Path("results").glob("*/results_*.json")).read_text())
print(round(results["results"]["replay"]["exact_match,answer"] * results["n-samples"]["replay"]["effective"]))
