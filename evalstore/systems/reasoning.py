"""The reasoning that a model writes into its reply, between `<think>` tags."""

import re

_BLOCK = re.compile(r"\s*<(think(?:ing)?)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_TAG = re.compile(r"""(?<![`"'])<(/?)think(?:ing)?>(?!`| tag)|<think(?:ing)?>""")


def split_reasoning(text: str) -> tuple[str, str | None]:
    """The visible reply, and the reasoning that opens it, if any. Reasoning that was cut off leaves no reply."""
    thoughts, end = [], 0
    # Some chat templates put the opening tag in the prompt.
    if (tag := _TAG.search(text)) and tag[1] and not _is_quoted(text, tag.start()):
        thoughts, end = [text[: tag.start()].strip()], tag.end()
    while block := _BLOCK.match(text, end):
        thoughts.append(block[2].strip())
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
        is_closed = block is not None and block.end(2) < block.end()
        if block and (is_closed or reply[tag.start() - 1] == "\n") and not _is_quoted(reply, tag.start()):
            end = block.end()
        elif block and not is_closed:
            return "".join(kept) + reply[tag.start() :]
        else:
            end = (block or tag).end()
            kept.append(reply[tag.start() : end])
    return "".join(kept) + reply[end:]


def names_reasoning(pattern: str) -> bool:
    """Whether a user's phrase or pattern is about the tags themselves, and so must see them."""
    return "think>" in pattern or "thinking>" in pattern or "<think" in pattern


def _is_quoted(text: str, at: int) -> bool:
    """Whether the place is in code, or in a string of a reply that is JSON."""
    if text.count("```", 0, at) % 2 or text[at - 1 : at] == "`":
        return True
    quotes = text.count('"', 0, at) - text.count('\\"', 0, at)
    return text.lstrip().startswith(('{"', "{\n", '["')) and quotes % 2 == 1
