"""Ask a model, score and save with lm-eval, at its quickest: no tokenizer, no task index, no bootstrap."""

import contextlib
import json
import os
import sys

os.environ["HF_DATASETS_CACHE"] = os.path.abspath("datasets")

with open("lm-eval.log", "w") as log, contextlib.redirect_stdout(log):
    os.dup2(log.fileno(), 2)
    import lm_eval
    from lm_eval.tasks import TaskManager
    from plain_scoring import is_correct

    task = {
        "task": "replay",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "cases.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": lambda case: f"Question: {case['input']}",
        "doc_to_target": "expected",
        "process_results": lambda case, outputs: {"correct": int(is_correct(outputs[0], case["expected"]))},
        "metric_list": [{"metric": "correct", "aggregation": "mean", "higher_is_better": True}],
    }
    server = {"base_url": f"{sys.argv[1]}/chat/completions", "model": "gpt-4o-mini", "num_concurrent": 64}
    results = lm_eval.simple_evaluate(
        model="local-chat-completions",
        model_args=server | {"tokenizer_backend": None},
        tasks=[task],
        task_manager=TaskManager(include_defaults=False),
        apply_chat_template=True,
        bootstrap_iters=0,
        torch_random_seed=None,
    )
samples = results["samples"]["replay"]
with open("peer-samples.jsonl", "w") as file:
    file.writelines(json.dumps(sample) + "\n" for sample in samples)
print(sum(sample["correct"] for sample in samples))
