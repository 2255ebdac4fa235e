"""Which of OpenAI's two APIs a model is asked through."""

import re
from typing import Any, Literal

from yarl import URL

from evalstore.systems.providers.registry import provider_name
from evalstore.systems.system import System

_OPENAIS = re.compile(r"(?:ft:)?(?:gpt-(?!oss)|o\d|codex-|computer-use-)")
_ONLY_IN_RESPONSES = re.compile(
    r"(?:^|-)(?:pro|codex|deep-research|computer-use|cyber|daybreak|rosalind|law|healthcare)(?:-|$)"
)
_GPT_VERSION = re.compile(r"gpt-([5-9])(?:\.(\d+))?(?!.*chat)")
# From this version on, chat completions refuse functions while the model reasons. From that, it does by default.
_REFUSES_TOOLS_FROM, _REASONS_FROM = (5, 4), (5, 6)


def api_of(system: System, base: URL, model: str, params: dict[str, Any]) -> Literal["chat", "responses"]:
    """For a provider that speaks OpenAI's format. A base URL that goes as far as one API's path chooses that."""
    if system.api:
        return system.api
    path = base.path.rstrip("/")
    if path.endswith("/responses"):
        return "responses"
    # Gateways take any model through chat completions, and an address of Azure's for one deployment has no other API.
    is_openai = provider_name(system.model or "") in ("openai", "azure") or base.host == "api.openai.com"
    if not is_openai or path.endswith("/chat/completions") or "/deployments/" in path:
        return "chat"
    return "responses" if _needs_responses(model, params, has_functions=bool(system.tools)) else "chat"


def _needs_responses(model: str, params: dict[str, Any], *, has_functions: bool) -> bool:
    """Whether OpenAI's chat completions would refuse this model with these params."""
    if not _OPENAIS.match(model):
        return False
    # The rest of a fine-tuned model's name is its owner's choice.
    model = model.removeprefix("ft:").partition(":")[0]
    effort, tools = params.get("reasoning_effort"), params.get("tools") or []
    if _ONLY_IN_RESPONSES.search(model) or effort == "max":
        return True
    if not isinstance(tools, list) or not (tools or has_functions):
        return False
    if not all(isinstance(tool, dict) and tool.keys() & {"function", "custom"} for tool in tools):
        return True  # One is OpenAI's own, such as its web search, or is written for the Responses API.
    found = _GPT_VERSION.match(model)
    version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
    return effort != "none" and version >= (_REFUSES_TOOLS_FROM if effort else _REASONS_FROM)
