"""How many calls a trial takes: one, or one for each step of a tool loop and each message of a conversation."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from evalstore.systems.calls import Question, TrialResult
from evalstore.systems.system import System
from evalstore.systems.users import script_of


class CallRange(NamedTuple):
    fewest: int
    most: int


def trial_noun(system: System) -> str:
    if system.user:
        return "conversation"
    return "tool loop" if system.runs_tools else "call"


def has_several_calls(system: System) -> bool:
    return bool(system.user or system.runs_tools)


def calls_due(system: System, questions: Iterable[Question]) -> CallRange:
    """To the system and its simulated user, without retries."""
    fewest = most = 0
    for question in questions:
        own = _range_of(system, question)
        fewest, most = fewest + own.fewest, most + own.most
    return CallRange(fewest, most)


def _range_of(system: System, question: Question) -> CallRange:
    steps = _most_steps(system)
    if not system.user:
        return CallRange(1, steps)
    if not system.simulator:
        turns = len(script_of(system.user, question))
        return CallRange(turns, turns * steps)
    turns = system.user.turn_limit
    # Before its last turn, a simulator takes a call to say that it is done.
    return CallRange(2 if turns == 1 else 3, turns * (steps + _most_steps(system.simulator)))


def _most_steps(system: System) -> int:
    return system.step_limit if system.runs_tools else 1


def calls_made(system: System, result: TrialResult) -> int:
    """The calls that a tool or a function makes itself are part of the call to it."""
    events = result.events or ()
    turns = sum(event["type"] == "message" and event.get("role") == "user" for event in events)
    own = turns if system.user else 1
    if system.runs_tools:
        # Each run of tools' results is followed by another call.
        kinds = (event["type"] for event in events if event["type"] != "model_call")
        own += sum(kind == "tool_result" for kind, _ in groupby(kinds))
    if system.simulator:
        messages = turns + (result.ending == "done")
        own += (result.simulator_model_calls or messages) if system.simulator.runs_tools else messages
    return max(own, 1)
