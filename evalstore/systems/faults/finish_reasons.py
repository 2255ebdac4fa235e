"""What the reason that a reply gives for its end means. One that is not known here is an ordinary end."""

from functools import lru_cache
from typing import Literal, TypeAlias

from evalstore.systems.calls import Response
from evalstore.systems.faults.attempts import FailedAttempt

_Ending: TypeAlias = Literal["failed", "invalid", "filtered", "truncated"]

_REASONS: dict[_Ending, str] = {
    # Mistral and OpenRouter; DeepSeek; vLLM; the Responses API; Cohere; Z.ai.
    "failed": "error insufficient_system_resource aborted abort failed cancelled timeout network_error",
    # Anthropic, which says to discard the reply, and to make none of its tool calls.
    "invalid": "schema_enforcement_failed",
    # OpenAI and Azure; Anthropic; Bedrock; Cohere; Z.ai; and on the second line, Gemini.
    "filtered": "content_filter refusal content_filtered guardrail_intervened error_toxic sensitive "
    "safety recitation blocklist prohibited_content spii image_safety image_prohibited_content image_recitation",
    # OpenAI; Anthropic and Gemini; Mistral; Inspect; the Responses API.
    "truncated": "length max_tokens model_context_window_exceeded pause_turn model_length "
    "max_output_tokens reasoning_deadline_exceeded incomplete",
}


@lru_cache(maxsize=256)
def _ending(finish_reason: str | None) -> _Ending | None:
    # Gemini adds its own reason, as in "content_filter: PROHIBITED_CONTENT".
    word = (finish_reason or "").partition(":")[0].lower()
    return next((ending for ending, reasons in _REASONS.items() if word in reasons.split()), None)


def is_truncated(finish_reason: str | None) -> bool:
    return _ending(finish_reason) == "truncated"


def is_filtered(finish_reason: str | None) -> bool:
    return _ending(finish_reason) == "filtered"


def is_invalid(finish_reason: str | None) -> bool:
    return _ending(finish_reason) == "invalid"


def read_finish_reason(response: Response) -> FailedAttempt | None:
    """The failure of a reply that the server broke off. One that a filter ended is marked as a refusal."""
    ending = _ending(response.finish_reason)
    if ending == "filtered" and not response.refusal:
        response.refusal = response.finish_reason
    if ending != "failed":
        return None
    message = f"the server broke off its reply, with the finish reason {response.finish_reason}"
    return FailedAttempt("outage", message, evidence=response, may_be_billed=True)
