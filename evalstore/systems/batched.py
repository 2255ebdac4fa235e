"""A model that is asked through its provider's batch API."""

from blake3 import blake3

from evalstore.systems.calls import Caller, Question
from evalstore.systems.http.transfers import Transfers
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.model import ModelCaller
from evalstore.systems.providers.anthropic_batches import AnthropicBatches
from evalstore.systems.providers.batch_api import BatchApi
from evalstore.systems.providers.openai_batches import OpenAIBatches
from evalstore.systems.providers.registry import provider_name
from evalstore.systems.system import System
from evalstore_objects import InputError, canonical

_APIS: dict[str | None, type[BatchApi]] = {"openai": OpenAIBatches, "anthropic": AnthropicBatches}


def batch_api_of(name: str, system: System) -> type[BatchApi]:
    if system.user:
        raise InputError(
            f"{name} cannot be asked in a batch: each turn of a conversation needs the reply before it",
            "leave out --batch",
        )
    if system.runs_tools:
        raise InputError(
            f"{name} cannot be asked in a batch: each step of its tool loop waits for the one before",
            "leave out --batch",
        )
    if api := _APIS.get(provider_name(system.model or "")):
        return api
    raise InputError(
        f"{name} cannot be asked in a batch: only openai/ and anthropic/ models can",
        "leave out --batch, or if it is a judge, add --no-judge and then use `evalstore judge`",
    )


class BatchedCaller(Caller):
    """It makes the requests. The executor sends them."""

    is_remote = True
    is_batched = True

    def __init__(self, loaded: LoadedSystem) -> None:
        self._api = batch_api_of(loaded.name, loaded.system)
        assert isinstance(loaded.caller, ModelCaller)
        super().__init__(loaded.caller.call, is_async=True)
        self.name, self.system, self._model = loaded.name, loaded.system, loaded.caller
        self._identity = canonical.encode([loaded.name, loaded.definition])

    def prepare(self) -> None:
        self._model.prepare()

    def api(self, transfers: Transfers) -> BatchApi:
        return self._api(self._model, transfers)

    def body(self, question: Question) -> bytes:
        return canonical.encode_in_order(self._model.unstreamed_body(question))

    def key(self, question: Question, body: bytes) -> str:
        """The same in any process that would make this request for this trial."""
        return blake3(self._identity + canonical.encode([question.case, question.trial]) + body).hexdigest(16)
