"""Ask a model, score and save with lm-eval, at its quickest: with no tokenizer."""

import json
import sys

from lm_eval_task import evaluate

server = {"base_url": f"{sys.argv[1]}/chat/completions", "model": "gpt-4o-mini", "num_concurrent": 64}
samples = evaluate(
    "Question: ",
    model="local-chat-completions",
    model_args=server | {"tokenizer_backend": None},
    apply_chat_template=True,
)
with open("peer-samples.jsonl", "w") as file:
    file.writelines(json.dumps(sample) + "\n" for sample in samples)
print(sum(sample["correct"] for sample in samples))
