"""Run, score and save with lm-eval, at its quickest: a model in the process, no task index, no bootstrap."""

import json
import sys

from lm_eval.api.model import LM
from lm_eval_task import evaluate
from replay import answer


class Replay(LM):
    loglikelihood = loglikelihood_rolling = None

    def generate_until(self, requests, **options):
        return [answer(request.args[0]) for request in requests]


samples = evaluate("", model=Replay())
with open(sys.argv[1], "w") as file:
    file.writelines(json.dumps(sample | {"metrics": ["correct"]}) + "\n" for sample in samples)
print(sum(sample["correct"] for sample in samples))
