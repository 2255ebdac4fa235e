"""Which of a vendor's ways to ask a model needs, where the user has not chosen."""

import re
from typing import Any

_OPENAIS = re.compile(r"(?:ft:)?(?:gpt-(?!oss)|o\d|codex-|computer-use-)")
_ONLY_IN_RESPONSES = re.compile(
    r"(?:^|-)(?:pro|codex|deep-research|computer-use|cyber|daybreak|rosalind|law|healthcare)(?:-|$)"
)
_GPT_VERSION = re.compile(r"gpt-([5-9])(?:\.(\d+))?(?!.*chat)")
# From this version on, chat completions refuse functions while the model reasons. From that, it does by default.
_REFUSES_TOOLS_FROM, _REASONS_FROM = (5, 4), (5, 6)
# The most `max_tokens` that Anthropic's SDK sends without a stream, for Opus 4 and 4.1 and for the others.
_SLOW_CLAUDES = re.compile(r"claude-(?:4-opus|opus-4-[01]\b|opus-4[-@]2025)")
_MOST_UNSTREAMED_IF_SLOW, MOST_UNSTREAMED = 8192, 21_333


def needs_responses(model: str, params: dict[str, Any]) -> bool:
    """Whether OpenAI's chat completions would refuse this model with these params."""
    if not _OPENAIS.match(model):
        return False
    # The rest of a fine-tuned model's name is its owner's choice.
    model = model.removeprefix("ft:").partition(":")[0]
    effort, tools = params.get("reasoning_effort"), params.get("tools")
    if _ONLY_IN_RESPONSES.search(model) or effort == "max":
        return True
    if not tools or not isinstance(tools, list):
        return False
    if not all(isinstance(tool, dict) and tool.keys() & {"function", "custom"} for tool in tools):
        return True  # One is OpenAI's own, such as its web search, or is written for the Responses API.
    found = _GPT_VERSION.match(model)
    version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
    return effort != "none" and version >= (_REFUSES_TOOLS_FROM if effort else _REASONS_FROM)


def needs_stream(model: str, max_tokens: Any) -> bool:
    """Whether a reply of Anthropic's may take so long that a silent connection would be dropped."""
    most = _MOST_UNSTREAMED_IF_SLOW if _SLOW_CLAUDES.search(model) else MOST_UNSTREAMED
    return isinstance(max_tokens, int) and max_tokens > most
