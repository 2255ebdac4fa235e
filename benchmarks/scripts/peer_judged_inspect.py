"""Run, judge and save with Inspect."""

from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import model_graded_fact
from inspect_ai.solver import solver
from inspect_task import count_passes, served_model
from replay import answer


@solver
def replay():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("replay", answer(state.input_text))
        return state

    return solve


def sample_of(case):
    return Sample(case["input"], target=case["expected"], id=case["id"])


print(count_passes(sample_of, replay(), model_graded_fact(model=served_model())))
