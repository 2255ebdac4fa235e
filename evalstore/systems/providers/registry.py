"""The providers that a model's prefix names."""

from typing import Literal, NamedTuple


class Provider(NamedTuple):
    base_url: str | None
    # The first that is set is used.
    key_variables: tuple[str, ...] = ()
    # Its name in the table of prices.
    price_list: str | None = None
    wire_format: Literal["openai", "anthropic"] = "openai"
    url_variable: str | None = None
    # The ends of its hosts' names, where each customer has a host.
    domains: tuple[str, ...] = ()
    reports_cost: bool = False


PROVIDERS = {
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


def provider_of(model: str) -> tuple[Provider | None, str]:
    """With the name that the server knows the model by."""
    prefix, _, name = model.partition("/")
    return (PROVIDERS[prefix.lower()], name) if name and prefix.lower() in PROVIDERS else (None, model)
