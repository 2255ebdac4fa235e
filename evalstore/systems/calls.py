"""What passes between a system and the runner."""

import threading
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)] | None
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e15)] | None
# "network" makes a trial unknown: an outage or a rate limit says nothing about the system. An error with no fault is
# the system's own. So is "request", a server's rejection that may be about the settings, and so about every case.
FaultKind: TypeAlias = Literal["network", "request"]

# Why a conversation ended: the script did, the simulator was done, or the system gave a refusal with no words.
Ending: TypeAlias = Literal["script", "done", "max_turns", "refusal"]
# Between the names of the models that one trial called.
MODEL_JOINER = " + "


class Turn(NamedTuple):
    """What one side of a conversation knows beside the chat. `input` is as much of the case's as it may see."""

    conversation: str
    input: Any
    is_simulated: bool


class Question(NamedTuple):
    case: str
    trial: int
    input: Any
    input_key: str
    # Which of the systems that are asked in turns it is for.
    system: int = 0
    # Within a conversation. `input` is then the chat so far.
    turn: Turn | None = None


class Response(msgspec.Struct, omit_defaults=True):
    """An output with its evidence, which a Python system may return in place of the bare output.

    `input_tokens` include those read from and written to a cache, and `output_tokens` those of reasoning.
    """

    output: Any
    tool_calls: list[Any] | None = None
    finish_reason: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    input_tokens: Count = None
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    output_tokens: Count = None
    reasoning_tokens: Count = None
    cost: Amount = None
    latency: Amount = None
    attempts: Count = None
    # A transcript, as chat messages or as events; what an agent printed; and how often it called a model.
    events: list[Any] | None = None
    stream: str | None = None
    model_calls: Count = None
    # The price tier that served the call, such as "flex", "priority", "fast" or "batch".
    tier: str | None = None
    # Those of `cache_write_tokens` that are kept for an hour, which costs more.
    cache_write_1h_tokens: Count = None
    # Of a streamed reply, in seconds from the request. A trial of several calls has that of its first.
    time_to_first_token: Amount = None


class TrialResult(Response, omit_defaults=True):
    """All that a run records of one trial. Its fields are the columns of a run's outputs.

    A trial with an `error` has no answer. `scores` are those that a benchmark printed, or that an imported run brought.
    """

    output: Any = None
    error: str | None = None
    traceback: str | None = None
    fault: FaultKind | None = None
    scores: dict[str, float] | None = None
    # Why another tool gave each of its scores.
    explanations: dict[str, str] | None = None
    # A secret in it was replaced by a marker.
    redacted: bool | None = None
    # It was taken over from the run's parent.
    reused: bool | None = None
    # `cost` is that of the last attempt, so that an outage makes no system look dearer. This is that of the others.
    retry_cost: Amount = None
    # The failed attempts, the last included, that may have been billed at an unknown cost, as one that timed out.
    unpriced_attempts: Count = None
    ending: Ending | None = None
    # What the simulated user took, over all its turns and attempts. None of it is in the fields above.
    simulator_input_tokens: Count = None
    simulator_output_tokens: Count = None
    simulator_model_calls: Count = None
    simulator_cost: Amount = None
    simulator_latency: Amount = None
    simulator_unpriced_attempts: Count = None
    simulator_events: list[Any] | None = None

    @property
    def known_spend(self) -> float:
        """What all its attempts, and its simulated user, are known to have cost."""
        return (self.cost or 0) + (self.retry_cost or 0) + (self.simulator_cost or 0)

    @property
    def full_cost(self) -> float | None:
        """`cost` with that of its simulated user, or None if either is unknown."""
        if self.cost is None or self.simulator_latency is None:
            return self.cost
        return None if self.simulator_cost is None else self.cost + self.simulator_cost

    @property
    def all_unpriced_attempts(self) -> int:
        return (self.unpriced_attempts or 0) + (self.simulator_unpriced_attempts or 0)


def reply_output(text: str, tool_calls: list[Any] | None) -> Any:
    """A model's tool calls are part of its output, so that they are scored and compared."""
    return {"text": text, "tool_calls": tool_calls} if tool_calls else text


class CaseError(Exception):
    """One trial's failure, whose message and detail say it all, with no Python traceback to add.

    `evidence` is what is known of the call all the same, such as its cost.
    """

    def __init__(
        self, message: str, detail: str | None = None, fault: FaultKind | None = None, evidence: Response | None = None
    ) -> None:
        super().__init__(message)
        known = msgspec.structs.asdict(evidence) if evidence else {}
        self.result = msgspec.structs.replace(TrialResult(**known), error=message, traceback=detail, fault=fault)


class Halt(Exception):
    """A reason to ask nothing more. The question that met it stays unanswered."""

    def __init__(self, cause: str, remedy: str | None = None) -> None:
        super().__init__(cause)
        self.remedy = remedy


class Caller:
    """How the runner asks a system or a grader: `call` takes a question, and gives an output or a `Response`."""

    # Where requests go, with the environment's values filled in.
    endpoint: str | None = None
    # It limits the time of each attempt itself, and gives only well-formed responses.
    is_remote = False
    # Its questions are answered together, elsewhere, so a call has no latency and cannot end this process.
    is_batched = False
    # It is not async, and ends a call at the time-out itself.
    keeps_time = False
    # Its figures depend on its machine, so it is asked there, one call at a time.
    needs_own_machine = False
    # Where a trial's cost comes from: the "price" of its model, whatever a "response" reports, or "nowhere".
    cost_source: Literal["price", "response", "nowhere"] = "response"
    # What it asks can change where no hash sees, so its answers are reused only if the system has a `version`.
    needs_version = False
    # A response of its that has events is well-formed, and their usage is summed.
    checks_events = False
    # What the user should know before it is asked.
    notices: Sequence[str] = ()
    # Raises InputError for a question that no request can be made from.
    check: Callable[[Question], Any] | None = None
    # In a conversation, `check` sees only the first turn. This gets the case's own question.
    check_case: Callable[[Question], Any] | None = None
    # A budget sets this. It gets the trial's result so far, and says whether another call may be paid for: a retry if
    # that result has an error, and else the trial's next step. The final result includes all that it was shown.
    may_pay_again: Callable[[Question, TrialResult], bool] | None = None
    # The runner sets this. A conversation tells it, before each turn, whether that is the simulated user's.
    on_turn: Callable[[bool], None] | None = None

    def __init__(self, call: Callable[[Question], Any], *, is_async: bool) -> None:
        self.call = call
        self.is_async = is_async
        # A call that runs a program watches this.
        self.stopping = threading.Event()

    def preview(self, question: Question) -> dict[str, Any]:
        return {"input": question.input}

    def prepare(self) -> None:
        """Raises InputError unless it has all that a call needs."""

    def halt(self) -> None:
        """Ends the calls that are only waiting for their turn."""

    def stop(self) -> None:
        """Ends the calls in flight."""
        self.stopping.set()

    async def close(self) -> None:
        pass
