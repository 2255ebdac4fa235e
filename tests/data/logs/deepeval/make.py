"""Has DeepEval write a test run, with a grader that gives fixed verdicts."""

import json

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, DisplayConfig, ErrorConfig
from deepeval.metrics import BaseConversationalMetric, ExactMatchMetric, ToxicityMetric
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import ConversationalTestCase, LLMTestCase, Turn


class Grader(DeepEvalBaseLLM):
    def load_model(self):
        return self

    def get_model_name(self):
        return "mock"

    def generate(self, prompt):
        if "Lima" in prompt:
            raise RuntimeError("the grader is down")
        is_rude = "you dolt" in prompt
        opinions, verdicts = ["you dolt" if is_rude else "fine"], [{"verdict": "yes" if is_rude else "no"}]
        return json.dumps({"opinions": opinions, "verdicts": verdicts, "reason": "It was read for insults."})

    async def a_generate(self, prompt):
        return self.generate(prompt)


class Brief(BaseConversationalMetric):
    threshold, __name__ = 0.5, "Brief"

    def measure(self, test_case):
        self.score = float(len(test_case.turns[-1].content) < 10)
        self.is_successful()
        return self.score

    async def a_measure(self, test_case):
        return self.measure(test_case)


def options(folder):
    return {
        "async_config": AsyncConfig(run_async=False),
        "display_config": DisplayConfig(results_folder=folder, show_indicator=False),
        "error_config": ErrorConfig(ignore_errors=True),
    }


ROWS = [
    ("France", "Paris", "Paris"),
    ("Italy", "Milan, you dolt", "Rome"),
    ("Peru", "Lima", "Lima"),
    ("Norway", "Oslo", "Oslo"),
]
cases = [
    LLMTestCase(
        input=f"Capital of {land}?",
        actual_output=said,
        expected_output=right,
        retrieval_context=[land],
        completion_time=0.5,
    )
    for land, said, right in ROWS
]
evaluate(
    cases,
    [ExactMatchMetric(), ToxicityMetric(model=Grader(), async_mode=False)],
    hyperparameters={"model": "m1"},
    **options("single"),
)
chats = [
    ConversationalTestCase(turns=[Turn(role="user", content=asked), Turn(role="assistant", content=said)])
    for asked, said in (("Hi", "Hello"), ("Bye", "Farewell, and come again"))
]
evaluate(chats, [Brief()], **options("chats"))
