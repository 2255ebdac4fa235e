"""Reads patterns and JSON as promptfoo does, which is by JavaScript's rules."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

_SPACES = r"\t\n\v\f\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_PIECE = re.compile(r"\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|\(\?<\w+>|\(\?.|\{,|[*+?}]\+|.", re.DOTALL)
_SAME_MEANING = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
    "[^]": r"[\s\S]",
    "[]": "(?!)",
    "{,": r"\{,",
}
# Python gives these a meaning that JavaScript does not.
_PYTHON_ONLY = re.compile(r"\\[AZzaNU]|\(\?[^:=!<]|[*+?}]\+")
_BRACE = re.compile(r"[{}]")
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*"|://)|//.*')
_MAX_OBJECT_STARTS = 1000


@lru_cache(256)
def compile_javascript(pattern: str) -> re.Pattern[str]:
    """Raises ValueError for a pattern that is not valid, or that Python has no match for."""
    try:
        return re.compile("".join(map(_translated, _PIECE.findall(pattern))), re.ASCII)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"its pattern is not supported: {error}") from None


def _translated(piece: str) -> str:
    if _PYTHON_ONLY.match(piece):
        raise ValueError(f"{piece} in its pattern is not supported")
    if piece in _SAME_MEANING:
        return _SAME_MEANING[piece]
    if piece.startswith("[") and len(piece) > 1:
        within = {r"\s": _SPACES, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~"}
        return "[" + re.sub(r"\\.|.", lambda found: within.get(found[0], found[0]), piece[1:], flags=re.DOTALL)
    if named := re.fullmatch(r"(\\k|\(\?)<(\w+)>", piece):
        return f"(?P={named[2]})" if named[1] == r"\k" else f"(?P<{named[2]}>"
    return piece


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def json_values(text: str) -> list[Any]:
    """The value that the whole text is, in a list, or an empty list."""
    try:
        return [_DECODER.decode(text)]
    except (ValueError, RecursionError):
        return []


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost {…} that is JSON or YAML. One that the text cuts short is closed first."""
    end = 0
    for _ in range(_MAX_OBJECT_STARTS):
        if (start := text.find("{", end)) < 0:
            return
        try:
            found, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            braces = _braces_from(text, start)
            found = yaml_table(_COMMENT.sub(lambda match: match[1] or "", braces))
            end = start + (1 if found is None else len(braces))
        if found is not None:
            yield found
    raise ValueError("the output has too many braces to search")


def _braces_from(text: str, start: int) -> str:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : brace.end()]
    return text[start:] + "}" * depth


def yaml_table(text: str) -> dict[str, Any] | None:
    import yaml  # Slow to import.

    # An alias could unpack a short text to a huge value.
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
            found = yaml.safe_load(text)
            return json.loads(json.dumps(found, default=str, skipkeys=True)) if isinstance(found, dict) else None
    return None
