"""The providers that a model's prefix names."""

from typing import Any, Literal, NamedTuple

import msgspec

from evalstore.plugins import Registry
from evalstore.systems.providers.wire_format import WireFormat


class Provider(NamedTuple):
    """Where a provider's models are asked, with which key, and in which format."""

    base_url: str | None
    # The environment variables that may hold its key. The first that is set is used.
    key_variables: tuple[str, ...] = ()
    # Its name in the table of prices.
    price_list: str | None = None
    wire_format: Literal["openai", "anthropic"] | WireFormat = "openai"
    # The environment variable that may hold another base URL.
    url_variable: str | None = None
    # The ends of its hosts' names, where each customer has a host.
    domains: tuple[str, ...] = ()
    # Its replies say what they cost.
    reports_cost: bool = False


_BUILT_IN = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai", url_variable="OPENAI_BASE_URL"),
    "anthropic": Provider(
        "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic", "anthropic", "ANTHROPIC_BASE_URL"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), "google"
    ),
    "azure": Provider(
        None,
        ("AZURE_OPENAI_API_KEY",),
        "azure",
        url_variable="AZURE_OPENAI_ENDPOINT",
        domains=(".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"),
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), "openrouter", reports_cost=True),
    "deepseek": Provider("https://api.deepseek.com", ("DEEPSEEK_API_KEY",), "deepseek"),
    "groq": Provider("https://api.groq.com/openai/v1", ("GROQ_API_KEY",), "groq"),
    "mistral": Provider("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",), "mistral"),
    "xai": Provider("https://api.x.ai/v1", ("XAI_API_KEY",), "x-ai"),
    "ollama": Provider("http://127.0.0.1:11434/v1"),
    "vllm": Provider("http://127.0.0.1:8000/v1"),
    "llamacpp": Provider("http://127.0.0.1:8080/v1"),
    "litellm": Provider("http://127.0.0.1:4000", price_list="litellm"),
}


def _is_provider(value: Any) -> bool:
    if not isinstance(value, Provider):
        return False
    try:
        msgspec.convert((value.base_url, value.price_list, value.url_variable), list[str | None])
        msgspec.convert((value.key_variables, value.domains), list[list[str]])
    except msgspec.ValidationError:
        return False
    if isinstance(value.wire_format, WireFormat):
        return isinstance(value.wire_format.PATH, str)
    return value.wire_format in ("openai", "anthropic")


PROVIDERS = Registry(
    "evalstore.providers",
    _BUILT_IN,
    _is_provider,
    'a Provider whose key_variables are a tuple, and whose wire_format is "openai", "anthropic" or a WireFormat',
)


def provider_name(model: str) -> str | None:
    """The provider that "PROVIDER/model" names, in any letter case, or None. This imports no plug-in."""
    prefix, _, name = model.partition("/")
    if not name:
        return None
    if prefix.lower() in PROVIDERS.built_in:
        return prefix.lower()
    return next((plugin for plugin in PROVIDERS.entry_points if plugin.lower() == prefix.lower()), None)


def provider_of(model: str) -> tuple[Provider | None, str]:
    """The provider that a model's prefix names, if any, and the name that the server knows the model by."""
    provider = provider_name(model)
    if provider is None:
        return None, model
    return PROVIDERS[provider], model.partition("/")[2]
