"""Has Inspect AI write logs whose scorers skip samples."""

from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, accuracy, match, scorer
from inspect_ai.solver import solver


@solver
def replay():
    async def solve(state, generate):
        is_right = state.sample_id != "d" and (state.sample_id, state.epoch) != ("c", 2)
        state.output = ModelOutput.from_content("mockllm/model", "yes" if is_right else "no")
        return state

    return solve


@scorer(metrics=[accuracy()])
def skipping():
    async def score(state, target):
        if state.sample_id == "a":
            return None
        if state.sample_id == "d" or (state.sample_id, state.epoch) == ("b", 2):
            return Score.unscored()
        return Score(value="C" if state.output.completion == "yes" else "I", explanation="It was compared with yes.")

    return score


samples = [Sample(id=name, input=f"Is {name} a letter?", target="yes") for name in "abcd"]
for name, epochs in (("once", 1), ("twice", 2), ("best", Epochs(2, "max"))):
    task = Task(dataset=samples, solver=replay(), scorer=[match(), skipping()], epochs=epochs, name=name)
    eval(task, model="mockllm/model", log_dir=name, display="none")
