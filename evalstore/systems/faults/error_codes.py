"""What the providers' error codes mean. Servers disagree on the status for these faults, so the code decides."""

import re
from collections.abc import Collection
from typing import NamedTuple

from evalstore.systems.faults.attempts import Meaning

CHECK_KEY = "check the key"
CHECK_SETTINGS = "check the model, its params and base_url"
ADD_CREDIT = "add credit, raise the limit, or wait until the quota is renewed"


class KnownError(NamedTuple):
    """`codes` are values of an error's fields. `openings` are patterns, for providers that give the fault no code.

    A pattern must match from the start of the provider's message: what follows may quote the case or the model.
    """

    meaning: Meaning
    codes: str
    openings: tuple[str, ...] = ()
    remedy: str | None = None


# The first that fits is taken.
_KNOWN_ERRORS = (
    KnownError(
        "filtered",
        "content_filter ResponsibleAIPolicyViolation content_policy_violation image_content_policy_violation "
        "invalid_prompt bio_policy cyber_policy misalignment_policy_violation moderation_blocked refusal "
        "ContentPolicyViolationError ContentFilterFinishReasonError ModelRefusalError",
        (
            "Output blocked by content filtering policy",  # Anthropic
            "Invalid prompt: (your prompt was flagged|we've limited access)",  # OpenAI
            "The response was filtered",  # Azure
            "Content violates usage guidelines",  # xAI
            "Content Exists Risk",  # DeepSeek
        ),
    ),
    KnownError(
        "case",
        "context_length_exceeded string_above_max_length string_too_long request_too_large payload_too_large "
        "max_tokens_exceeded max_output_tokens exceed_context_size_error tool_use_failed json_validate_failed "
        "output_parse_failed invalid_image invalid_image_format invalid_base64_image invalid_image_url invalid_base64 "
        "image_too_large image_too_small image_parse_error image_not_found unsupported_image_format "
        "invalid_image_mode image_file_too_large image_file_not_found unsupported_image_media_type empty_image_file "
        "ContextWindowExceededError ContextOverflowError",
        (
            "prompt is too long",  # Anthropic
            r"The input token count \S* ?exceeds",  # Gemini
            "This model's maximum (context|prompt) length",  # DeepSeek, vLLM, xAI
            r"Prompt contains \d+ tokens",  # Mistral
            "error parsing tool call",  # Ollama, with status 500
        ),
    ),
    # The account's limit for a minute is below this one request's size.
    KnownError("blocked", "weight_exceeds_budget", ("Request too large for ",)),
    KnownError(
        "rate limit",
        "in_flight_budget_exhausted openrouter_in_flight_budget capacity_exceeded "
        "Throttling ThrottlingException TooManyRequestsException ServiceQuotaExceededException "
        "ProvisionedThroughputExceededException RequestLimitExceeded",
    ),
    KnownError(
        "halt",
        "insufficient_quota billing_error billing_hard_limit_reached billing_not_active usage_limit_exceeded "
        "enforced_spend_limit_reached organization_spend_limit_exceeded project_spend_limit_exceeded "
        "organization_usage_limit_exceeded credit_balance_exhausted blocked_api_access budget_exceeded "
        "BudgetExceededError payment_required token_limit_exceeded daily_quota "
        "openrouter_guardrail_budget openrouter_workspace_budget openrouter_key_limit",
        (
            "(Your )?credit balance is too low",  # Anthropic
            "You have reached your specified (workspace )?API usage limits",  # Anthropic
            r"Your team \S+ has either used all available credits",  # xAI
        ),
        ADD_CREDIT,
    ),
    KnownError(
        "halt",
        "invalid_api_key API_KEY_INVALID authentication_error authentication_failed organization_restricted "
        "ModelAuthenticationError NoCredentialsError DefaultCredentialsError ExpiredTokenException "
        "UnrecognizedClientException AccessDeniedException",
        (
            "API key (not valid|expired)|Please pass a valid API key",  # Gemini
            "Incorrect API key provided",  # xAI
        ),
        CHECK_KEY,
    ),
    KnownError(
        "halt",
        "model_not_found invalid_model model_decommissioned DeploymentNotFound unknown_model ModelNotFoundError "
        "unsupported_parameter unsupported_value unknown_parameter data_residency_mismatch",
        (
            r"model: \S+$",  # Anthropic
            r"models/\S+ is not found",  # Gemini
            r"\S+ is not a valid model ID",  # OpenRouter
            r"The model \S+ does not exist|model \S+ not found",  # vLLM, Ollama
            "Model Not Exist|Model not found|Invalid model|Unknown model",  # DeepSeek, xAI, Mistral, Azure
        ),
        CHECK_SETTINGS,
    ),
)


def known_error(codes: Collection[str], messages: Collection[str] = ()) -> KnownError | None:
    """What an error with these codes and messages is known to mean, if anything."""
    for known in _KNOWN_ERRORS:
        if any(code in codes for code in known.codes.split()):
            return known
    for known in _KNOWN_ERRORS:
        if any(re.match(opening, message, re.IGNORECASE) for opening in known.openings for message in messages):
            return known
    return None
