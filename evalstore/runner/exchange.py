"""One trial's conversation: whose turn it is, when it is over, and the result that it gives."""

import os

from msgspec.structs import replace

from evalstore.runner.speakers import ModelSpeaker, Speaker
from evalstore.runner.targets import Target
from evalstore.systems.calls import CaseError, Ending, Halt, Question, TrialResult
from evalstore.systems.faults.finish_reasons import is_truncated
from evalstore.systems.system import System
from evalstore.systems.transcripts.events import MessageEvent
from evalstore.systems.transcripts.parsing import numbered
from evalstore.systems.transcripts.usage import reason_unseen
from evalstore.systems.users import (
    briefing,
    for_simulator,
    read_user,
    script_of,
    simulators_turn,
    systems_turn,
)
from evalstore.values import Row


class Exchange:
    """It calls nobody. Whoever drives it asks the `speaker`, and reports the outcome, until there is no speaker."""

    def __init__(self, system: System, question: Question, own: Target, simulator: Target | None) -> None:
        assert system.user
        # Random, so that a service takes no other run's or attempt's history for this one's.
        conversation = os.urandom(12).hex()
        self._system = _speaker_for(system)(own, question, systems_turn(system, question, conversation), [])
        self._events: list[Row] = []
        self._simulator_events: list[Row] = []
        self._ending: Ending | None = None
        # A reply that was refused or cut off counts in whichever turn it came.
        self._refusal: str | None = None
        self._cut_off: str | None = None
        self.simulator: Speaker | None = None
        self.speaker: Speaker | None
        if simulator and system.simulator:
            # Another id, since one service may play both sides.
            turn = simulators_turn(system, question, f"{conversation}-user")
            self.simulator = self.speaker = _speaker_for(system.simulator)(simulator, question, turn, briefing(turn))
            self._turns = system.user.turn_limit
        else:
            self._script = script_of(system.user, question)
            self._turns = len(self._script)
            self._tell_system(self._script[0])

    def answered(self, output: object, seconds: float) -> None:
        """Raises CaseError where the answer is none."""
        speaker = self.speaker
        assert speaker
        self._events_of(speaker).extend(speaker.answered(output, seconds))
        reply = speaker.total
        assert reply
        if reply.error is not None:
            raise self._failure(reply)
        if speaker is self.simulator:
            self._after_simulator(reply)
        else:
            self._after_system(reply)
        if self.speaker and self._system.replies and not self.speaker.may_speak():
            raise CaseError(
                "the limit on cost did not allow another turn", fault="network", evidence=self._unanswered()
            )

    def failed(self, failure: BaseException, seconds: float) -> CaseError:
        """The trial's failure, with the turns so far and what they cost."""
        speaker = self.speaker
        assert speaker
        if isinstance(failure, Halt):
            failure = CaseError(str(failure), fault="network")
        self._events_of(speaker).extend(speaker.failed(failure, seconds))
        assert speaker.total
        return self._failure(speaker.total)

    def with_attempts(self, so_far: TrialResult) -> TrialResult:
        """What the trial has spent, with these attempts at the current turn."""
        assert self.speaker
        total = self.speaker.with_attempts(so_far)
        if self.speaker is self.simulator:
            return _joined(self._system.total, total)
        return _joined(total, self.simulator.total if self.simulator else None)

    def result(self) -> TrialResult:
        result = _joined(self._system.total, self.simulator.total if self.simulator else None)
        result.events, result.ending = numbered(self._events), self._ending
        result.refusal, result.finish_reason = self._refusal, self._cut_off or result.finish_reason
        if result.input_tokens is None and reason_unseen(self._events):
            result.model_calls = None
        # Its messages are in `events`. These are worth keeping where there is more to them.
        if any(event["type"] != "message" for event in self._simulator_events):
            result.simulator_events = numbered(self._simulator_events)
        return result

    def _after_system(self, reply: TrialResult) -> None:
        text, replies = self._system.said, self._system.replies
        self._refusal = self._refusal or reply.refusal
        if is_truncated(reply.finish_reason):
            self._cut_off = reply.finish_reason
        if reply.refusal and not text:
            self._end("refusal")
        elif replies == self._turns:
            self._end("max_turns" if self.simulator else "script")
        elif self.simulator:
            self.simulator.hear(for_simulator(text))
            self.speaker = self.simulator
        else:
            self._tell_system(self._script[replies])

    def _after_simulator(self, reply: TrialResult) -> None:
        assert self.simulator
        words, is_done = read_user(text := self.simulator.said)
        has_begun = self._system.replies > 0
        if reply.refusal:
            raise self._failure(TrialResult(error=f"it refused: {reply.refusal}"))
        if not text.strip() and is_truncated(reply.finish_reason):
            raise self._failure(TrialResult(error="it ran out of tokens before it wrote a message"))
        if not words and not has_begun:
            raise self._failure(TrialResult(error="it was done before it had written a message"))
        # Small models put the marker after their opening message too, when nothing can have been met.
        if is_done and has_begun:
            self._end("done")
        else:
            self._tell_system(words)

    def _tell_system(self, text: str) -> None:
        self._events.append(MessageEvent(role="user", text=text).as_row())
        self._system.hear(text)
        self.speaker = self._system

    def _end(self, ending: Ending) -> None:
        self._ending, self.speaker = ending, None

    def _events_of(self, speaker: Speaker) -> list[Row]:
        return self._simulator_events if speaker is self.simulator else self._events

    def _unanswered(self) -> TrialResult:
        return replace(self.result(), output=None, refusal=None, finish_reason=None)

    def _failure(self, failed: TrialResult) -> CaseError:
        """Whatever a simulator does wrong says nothing about the system."""
        result = self._unanswered()
        if self.speaker is not self.simulator:
            result.finish_reason = failed.finish_reason
            return CaseError(failed.error or "", failed.traceback, failed.fault, result)
        # The stop rules tell a server's failure by its attempts.
        result.attempts = failed.attempts and (result.attempts or 1)
        return CaseError(f"the simulated user failed: {failed.error}", failed.traceback, "network", result)


def _speaker_for(system: System) -> type[Speaker]:
    return ModelSpeaker if system.kind == "model" else Speaker


def _joined(own: TrialResult | None, simulator: TrialResult | None) -> TrialResult:
    result = replace(own) if own else TrialResult(latency=0)
    if simulator:
        result.simulator_input_tokens = simulator.input_tokens
        result.simulator_output_tokens = simulator.output_tokens
        result.simulator_model_calls = simulator.model_calls
        if simulator.cost is not None or (simulator.error is not None and simulator.retry_cost):
            result.simulator_cost = simulator.known_spend
        result.simulator_unpriced_attempts = simulator.unpriced_attempts
        result.simulator_latency = round(simulator.latency or 0, 4)
    return result
