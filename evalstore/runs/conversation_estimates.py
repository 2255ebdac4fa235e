"""What conversations will cost, in which each request repeats all the turns before it."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from evalstore.stats.figures import money
from evalstore.systems.calls import Caller, Question
from evalstore.systems.estimates import (
    BYTES_PER_TOKEN,
    CostEstimate,
    RecordedUsage,
    estimate_requests,
    expected_output_tokens,
    output_limit,
    total_cost,
)
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.system import System
from evalstore.systems.users import first_questions, script_of

_ASSUMED_USER_TOKENS = 50
_TURNS_SAMPLED = 1000


def estimate_conversations(
    loaded: LoadedSystem, questions: Sequence[Question], trials: int, recorded: tuple[float | None, float | None]
) -> CostEstimate:
    """`recorded` is what the system and its simulator cost in a conversation of an earlier run."""
    system, user = loaded.system, loaded.system.user
    assert user
    if not trials:
        return CostEstimate(loaded.name, 0, 0.0, "nothing is asked")
    questions = questions[:: len(questions) * user.turn_limit // _TURNS_SAMPLED + 1]
    firsts = [first_questions(system, question) for question in questions]
    if system.simulator:
        later = [[_ASSUMED_USER_TOKENS * BYTES_PER_TOKEN] * (user.turn_limit - 1)] * len(questions)
    else:
        later = [[len(text.encode()) for text in script_of(user, question)[1:]] for question in questions]
    own_first = _first_bodies(system, loaded.caller, [own for own, _ in firsts])
    answer = expected_output_tokens(RecordedUsage(), output_limit(own_first[0]) if own_first else None)
    growth = [[size + round(answer * BYTES_PER_TOKEN) for size in sizes] for sizes in later]
    own = _of_side(loaded.name, system, own_first, growth, trials, RecordedUsage(recorded[0]))
    if loaded.simulator is None:
        return own
    users_first = _first_bodies(*loaded.simulator, [first for _, first in firsts if first])
    usage = RecordedUsage(recorded[1], _ASSUMED_USER_TOKENS)
    users = _of_side(loaded.name, loaded.simulator.system, users_first, growth, trials, usage)
    if users.cost is None:
        part = f"for the simulated user, {users.basis}"
    else:
        part = f"about {money(users.cost)} is the simulated user's"
    return CostEstimate(loaded.name, trials, total_cost([own, users]), f"{own.basis}; {part}")


def _first_bodies(system: System, caller: Caller, questions: list[Question]) -> list[Any]:
    return [caller.preview(question)["body"] for question in questions] if system.kind == "model" else []


def _of_side(
    name: str, system: System, firsts: list[Any], growth: list[list[int]], trials: int, usage: RecordedUsage
) -> CostEstimate:
    """`growth` has, for each conversation, the bytes that each turn after the first adds to a request."""
    if usage.cost is not None:
        return CostEstimate(name, trials, trials * usage.cost, "based on the cost of earlier conversations")
    bodies = [
        [first | {"earlier": "x" * size} for size in accumulate(sizes, initial=0)]
        for first, sizes in zip(firsts, growth, strict=False)
    ]
    requests = [body for each in bodies for body in each]
    turns = len(requests) / len(bodies) if bodies else 1
    found = estimate_requests(name, system, round(trials * turns), requests, usage)
    if found.cost is None:
        return CostEstimate(name, trials, None, found.basis)
    basis = f"each of up to {max(map(len, bodies))} turns; the length of a turn is assumed"
    return CostEstimate(name, trials, found.cost, basis)
