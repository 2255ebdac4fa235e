"""One side of one conversation: what it has heard, and what its turns have come to."""

from typing import TYPE_CHECKING, Any, cast

from msgspec.structs import astuple, replace

from evalstore.runner.targets import Target, failure_result
from evalstore.systems.calls import Question, Response, TrialResult, Turn
from evalstore.systems.sums import added
from evalstore.systems.transcripts.replies import read_reply, since_last_message, with_reply
from evalstore.text import as_text
from evalstore.values import Row

if TYPE_CHECKING:
    from evalstore.systems.model import ModelCaller

_USAGE = ("input_tokens", "output_tokens", "cost")


class Speaker:
    """A function, a program or a service, which is given the whole chat at each turn."""

    def __init__(self, target: Target, question: Question, turn: Turn, opening: list[Row]) -> None:
        self.target, self._question, self._turn = target, question, turn
        self._chat = opening
        # Its last reply or its failure, with the tokens, cost and time of all its turns.
        self.total: TrialResult | None = None
        self.replies = 0
        # The text of its last reply.
        self.said = ""
        self._began = 0.0

    def hear(self, text: str) -> None:
        self._chat.append({"role": "user", "content": text})

    def question(self) -> Question:
        return self._question._replace(input=list(self._chat), turn=self._turn)

    def ask(self) -> Any:
        """Gives the output, or an awaitable of it."""
        return self.target.caller.call(self.question())

    def may_speak(self) -> bool:
        """Whether the budget allows another turn."""
        ask = self.target.caller.may_pay_again
        return ask is None or ask(self._question, TrialResult())

    def with_attempts(self, so_far: TrialResult) -> TrialResult:
        """What `total` would be if the turn ended with these attempts."""
        if self.total is None:
            return so_far
        earlier = _with_zeros(self.total, so_far)
        total = added(earlier, _with_zeros(so_far, earlier))
        if earlier.attempts is None and so_far.attempts is None:
            total.attempts = None
        return total

    def answered(self, output: Any, seconds: float) -> list[Row]:
        """Books a turn, and gives its events. An output that cannot be stored leaves an error in `total`."""
        response = Response(output) if type(output) is str else self.target.response(output)
        result = TrialResult(*astuple(response))
        events = self._book(result, seconds)
        if result.error is not None:
            return events
        assert self.total
        reply = read_reply(result.output)
        self.said, self.total.output = reply.text, reply.output
        self._chat.append({"role": "assistant", "content": reply.text})
        self.replies += 1
        return with_reply(events, reply)

    def failed(self, failure: BaseException, seconds: float) -> list[Row]:
        """Books a turn that gave no reply, and gives what is known of its events."""
        return self._book(failure_result(failure, self.target.root), seconds)

    def _book(self, result: TrialResult, seconds: float) -> list[Row]:
        if result.latency is None:
            result.latency = seconds
        events = [self._placed(event) for event in since_last_message(result.events or [])]
        reported = [each.tool_calls for each in (self.total, result) if each and each.tool_calls is not None]
        self.total = self.with_attempts(result)
        # An empty list says that nothing was called, and None that nobody knows.
        self.total.tool_calls = [call for calls in reported for call in calls] if reported else None
        self._began = self.total.latency or 0
        return events

    def _placed(self, event: Row) -> Row:
        """A turn's spans are named and timed within that turn, and must be told from those of the others."""
        event = dict(event)
        for key in ("span", "parent"):
            if self.replies and event.get(key) is not None:
                event[key] = f"{self.replies + 1}.{event[key]}"
        if type(event.get("start")) in (int, float):
            event["start"] = round(event["start"] + self._began, 6)
        return event


class ModelSpeaker(Speaker):
    """A model's chat keeps its tool calls and its sums itself, and is given only what is new."""

    def __init__(self, target: Target, question: Question, turn: Turn, opening: list[Row]) -> None:
        super().__init__(target, question, turn, opening)
        self._model = cast("ModelCaller", target.caller)
        self._model_chat = self._model.chat(question)

    def ask(self) -> Any:
        new = self._chat[-1:] if self.replies else self._model.prompt.messages(self.question())
        return self._model_chat.reply(new)

    def may_speak(self) -> bool:
        return True  # Its chat asks before each call.

    def with_attempts(self, so_far: TrialResult) -> TrialResult:
        return so_far

    def answered(self, output: Any, seconds: float) -> list[Row]:
        self.total, self.said = output, as_text(output.output)
        self.replies += 1
        return [event.as_row() for event in self._model_chat.events]

    def failed(self, failure: BaseException, seconds: float) -> list[Row]:
        result, paid = failure_result(failure, self.target.root), self._model_chat.total
        # Only a failure that came through the chat has its sums.
        self.total = added(paid, result) if paid and result is not paid else result
        return [event.as_row() for event in self._model_chat.events]


def _with_zeros(result: TrialResult, other: TrialResult) -> TrialResult:
    """A turn that tells of no call to a model, such as a fixed greeting, does not make the others' sums unknown."""
    if any(getattr(result, name) is not None for name in (*_USAGE, "model", "model_calls")):
        return result
    zeros: Row = {name: 0 for name in _USAGE if getattr(other, name) is not None}
    return replace(result, **zeros) if zeros else result
