"""Where a model's requests go."""

import os

from yarl import URL

from evalstore.secrets.environment import expand
from evalstore.systems.http.client import checked_url
from evalstore.systems.providers.registry import PROVIDERS, Provider
from evalstore.systems.system import System
from evalstore.text import quoted, suggestion
from evalstore_objects import InputError


def base_url_of(system: System, provider: Provider | None, model: str, owner: str) -> URL:
    known = provider or Provider(None)
    base = expand(system.base_url or "", owner) or os.environ.get(known.url_variable or "") or known.base_url
    if base:
        return checked_url(base, owner)
    if provider and not provider.url_variable:
        raise InputError(f"{owner} needs base_url", "set it to your endpoint")
    if provider:
        problem = f"{owner} needs base_url, or {provider.url_variable} in the environment"
        raise InputError(problem, "set one of them to your endpoint")
    hint = suggestion(model.partition("/")[0], PROVIDERS.names(), "prefixes")
    raise InputError(f"{owner}: {quoted(model)} names no provider, and there is no base_url", hint)


def address_of(base: URL, ending: str, provider: Provider) -> URL:
    """A base URL is understood with or without the usual end of its path."""
    path = base.raw_path.rstrip("/").removesuffix(f"/{ending}")
    if provider.wire_format == "openai":
        path = path.removesuffix("/chat/completions").removesuffix("/responses")
    if provider.wire_format == "anthropic":
        path = path.removesuffix("/v1")
    elif not path and provider.domains:
        path = "/openai/v1"
    elif not path and provider.base_url and provider.base_url.startswith("http:"):
        path = URL(provider.base_url).raw_path.rstrip("/")
    return base.with_path(f"{path}/{ending}", encoded=True, keep_query=True)
