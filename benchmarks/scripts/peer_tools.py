"""Run tool loops, score and save with Inspect."""

import sys

import calculator
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_task import correct, count_passes


@tool
def add():
    async def execute(a: int, b: int):
        return calculator.add(a, b)

    execute.__doc__ = calculator.add.__doc__
    return execute


def sample_of(case):
    return Sample(f"Question: {case['input']}", target=case["expected"])


print(count_passes(sample_of, [use_tools(add()), generate()], correct(), int(sys.argv[2])))
