"""Hold conversations, score and save with Inspect."""

import sys

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import solver
from inspect_task import correct, count_passes


@solver
def follow_script():
    async def solve(state, generate):
        state = await generate(state)
        for text in state.metadata["later"]:
            state.messages.append(ChatMessageUser(content=text))
            state = await generate(state)
        return state

    return solve


def sample_of(case):
    first, *later = case["input"]["turns"]
    return Sample(first, target=case["expected"], metadata={"later": later})


print(count_passes(sample_of, follow_script(), correct(), int(sys.argv[2])))
