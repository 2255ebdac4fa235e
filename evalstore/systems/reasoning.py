"""The reasoning that a model writes into its reply, between `<think>` tags or their like, or in a channel."""

import re
from functools import lru_cache

from evalstore.text import lazy_pattern

# A search is fastest from a rare letter.
_THINK = lazy_pattern("k(?<=think)(?:ing)?[>▷]")
_OPENING = r"(?:<(?:seed:)?think(?:ing)?>|\[THINK\]|◁think▷)"
_CLOSING = r"(?:</(?:seed:)?think(?:ing)?>|\[/THINK\]|◁/think▷)"
_BLOCK = lazy_pattern(rf"\s*(?={_OPENING})(.)([\w:]+.)(?P<thought>.*?)(?:\1/\2|\Z)", re.DOTALL)
_TAG = lazy_pattern(rf"""(?<![`"'])({_CLOSING})(?!`| tag)|{_OPENING}""")
_NAMED_TAG = lazy_pattern(r"<think|think(?:ing)?[>▷]|THINK\]|<\|channel|assistantfinal")
# gpt-oss writes in channels. Where its special tokens were left out, only their names remain, run together.
_CHANNELS = lazy_pattern(
    r"\s*(?:(?:<\|start\|>assistant)?(?=<\|channel\|>)|analysis(?=.*assistantfinal))"
    r"(?:<\|channel\|>analysis<\|message\|>)?(?P<thought>.*?)"
    r"(?:(?:<\|channel\|>final[^\n]{0,30}?<\|message\|>|assistantfinal)(?P<reply>.*)|\Z)",
    re.DOTALL,
)


def may_have_reasoning(text: str) -> bool:
    """Every output is asked, so a single character is looked for first, which is many times faster."""
    return (
        _THINK.search(text) is not None
        or ("]" in text and "THINK]" in text)
        or ("|" in text and "<|channel|>" in text)
        or text.startswith("analysis")
    )


def split_reasoning(text: str) -> tuple[str, str | None]:
    """The visible reply, and the reasoning that opens it, if any. Reasoning that was cut off leaves no reply."""
    if channels := _CHANNELS.match(text):
        reply = (channels["reply"] or "").strip().removesuffix("<|return|>").removesuffix("<|end|>")
        return reply, channels["thought"].removesuffix("<|start|>assistant").removesuffix("<|end|>").strip() or None
    thoughts, end = [], 0
    # Some chat templates put the opening tag in the prompt.
    if (tag := _TAG.search(text)) and tag[1] and not _is_quoted(text, tag.start()):
        thoughts, end = [text[: tag.start()].strip()], tag.end()
    while block := _BLOCK.match(text, end):
        thoughts.append(block["thought"].strip())
        end = block.end()
    return (text[end:].lstrip(), "\n\n".join(thoughts)) if thoughts else (text, None)


def without_reasoning(text: str) -> str:
    """Also without the blocks of reasoning that come later in the reply."""
    reply = split_reasoning(text)[0]
    kept, end = [], 0
    while tag := _TAG.search(reply, end):
        kept.append(reply[end : tag.start()])
        block = _BLOCK.match(reply, tag.start())
        # A tag that is never closed may be only mentioned, unless it opens a line.
        is_closed = block is not None and block.end("thought") < block.end()
        if block and (is_closed or reply[tag.start() - 1] == "\n") and not _is_quoted(reply, tag.start()):
            end = block.end()
        elif block and not is_closed:
            return "".join(kept) + reply[tag.start() :]
        else:
            end = (block or tag).end()
            kept.append(reply[tag.start() : end])
    return "".join(kept) + reply[end:]


@lru_cache(256)
def names_reasoning(pattern: str) -> bool:
    """Whether a user's phrase or pattern is about the tags themselves, and so must see them."""
    return _NAMED_TAG.search(pattern.replace("\\", "")) is not None


def _is_quoted(text: str, at: int) -> bool:
    """Whether the place is in code, or in a string of a reply that is JSON."""
    if text.count("```", 0, at) % 2 or text[at - 1 : at] == "`":
        return True
    quotes = text.count('"', 0, at) - text.count('\\"', 0, at)
    return text.lstrip().startswith(('{"', "{\n", '["')) and quotes % 2 == 1
