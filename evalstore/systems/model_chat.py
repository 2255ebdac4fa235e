"""One trial's chat with a model, of as many calls as it takes."""

from typing import Any, Protocol

from msgspec.structs import astuple
from yarl import URL

from evalstore.systems.calls import CaseError, Halt, Question, Response, TrialResult
from evalstore.systems.pricing import Pricer
from evalstore.systems.prompts import Message
from evalstore.systems.sums import added
from evalstore.systems.transcripts import Event, MessageEvent, ReasoningEvent
from evalstore.text import as_text
from evalstore_objects import canonical


class ChatModel(Protocol):
    url: URL

    def body(self, question: Question, messages: list[Message]) -> dict[str, Any]: ...

    async def send(self, question: Question, url: URL, data: bytes, earlier: TrialResult | None) -> Response: ...


class ModelChat:
    """Keeps what the model must be told again, and what its calls have used."""

    def __init__(self, model: ChatModel, question: Question, pricer: Pricer) -> None:
        self._model, self._question, self._pricer = model, question, pricer
        self._messages: list[Message] = []
        # The last reply or failure, with the tokens and cost of all calls so far.
        self.total: TrialResult | None = None
        # What the model did for its last reply, up to the failure if there was one.
        self.events: list[Event] = []

    async def reply(self, messages: list[Message]) -> TrialResult:
        """Adds these messages to the chat, and gives `total` once the model has answered them.

        A CaseError has `total` too. Halt is raised only where nothing has been paid for.
        """
        self._messages += messages
        self.events = []
        response = await self._call()
        if response.reasoning:
            self.events.append(ReasoningEvent(text=response.reasoning))
        self.events.append(MessageEvent(role="assistant", text=response.output))
        self._messages.append({"role": "assistant", "content": as_text(response.output)})
        return response

    async def _call(self) -> TrialResult:
        model, question = self._model, self._question
        data = canonical.encode_in_order(model.body(question, self._messages))
        try:
            response = await model.send(question, model.url, data, self.total)
        except CaseError as failure:
            failure.result = self._add(failure.result)
            raise
        except Halt as halt:
            if self.total is None:
                raise
            raise CaseError(str(halt), fault="network", evidence=self.total) from None
        response.cost, response.model_calls = self._pricer.cost(response), 1
        return self._add(response)

    def _add(self, latest: Response) -> TrialResult:
        self.total = added(self.total, latest) if self.total else TrialResult(*astuple(latest))
        return self.total
