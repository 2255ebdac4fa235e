"""The cases as a task of lm-eval's, with no task index and no bootstrap."""

import contextlib
import os
import sys

from plain_scoring import is_correct

os.environ["HF_DATASETS_CACHE"] = os.path.abspath("datasets")


def evaluate(prefix, **model):
    import lm_eval
    from lm_eval.tasks import TaskManager

    task = {
        "task": "replay",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "cases.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": lambda case: prefix + case["input"],
        "doc_to_target": "expected",
        "process_results": lambda case, outputs: {"correct": int(is_correct(outputs[0], case["expected"]))},
        "metric_list": [{"metric": "correct", "aggregation": "mean", "higher_is_better": True}],
    }
    with contextlib.redirect_stdout(sys.stderr):
        results = lm_eval.simple_evaluate(
            **model,
            tasks=[task],
            task_manager=TaskManager(include_defaults=False),
            bootstrap_iters=0,
            torch_random_seed=None,
        )
    return results["samples"]["replay"]
