"""The assertions of promptfoo's that need no model and run no code."""

import re
from collections.abc import Callable
from contextlib import suppress
from json import JSONDecoder
from typing import Any

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.exact import Exact
from evalstore.scorers.json import Json
from evalstore.text import as_text, quoted

_MAX_JSON_STARTS = 1000


def _each(value: Any) -> list[str]:
    return (
        list(map(as_text, value)) if isinstance(value, list) else [part.strip() for part in as_text(value).split(",")]
    )


def _is_json(text: str, schema: Any) -> bool:
    return "```" not in text[:10] and Json(schema=schema).grade(text, None)


def _contains_json(text: str, schema: Any) -> bool:
    for start, _ in zip(re.finditer(r"[{\[]", text), range(_MAX_JSON_STARTS), strict=False):
        with suppress(ValueError, RecursionError):
            if Json(schema=schema).grade(JSONDecoder().raw_decode(text, start.start())[0], None):
                return True
    return False


_CHECKS: dict[str, Callable[[str, Any], bool]] = {
    "equals": lambda text, value: Exact().grade(text, value),
    "contains": lambda text, value: as_text(value) in text,
    "icontains": lambda text, value: as_text(value).lower() in text.lower(),
    "contains-any": lambda text, value: any(part in text for part in _each(value)),
    "contains-all": lambda text, value: all(part in text for part in _each(value)),
    "icontains-any": lambda text, value: any(part.lower() in text.lower() for part in _each(value)),
    "icontains-all": lambda text, value: all(part.lower() in text.lower() for part in _each(value)),
    "starts-with": lambda text, value: text.startswith(as_text(value)),
    "regex": lambda text, value: re.search(as_text(value), text) is not None,
    "is-json": _is_json,
    "contains-json": _contains_json,
}


def can_check(assertion: dict[str, Any]) -> bool:
    kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
    if kind not in _CHECKS or "transform" in assertion:
        return False
    if kind.endswith("-json"):
        return isinstance(value, dict | None)
    return value not in (None, "", []) and "{{" not in as_text(value) and not as_text(value).startswith("file://")


def failed_assertions(answer: Any, assertions: list[dict[str, Any]]) -> list[str]:
    """Raises Unscorable where none fails, but one cannot be checked."""
    failed, unknown = [], []
    for each in assertions:
        kind, described = each["type"], f"{each['type']} {quoted(each['value']) if 'value' in each else ''}".strip()
        try:
            if not can_check(each):
                unknown.append(described)
            elif _CHECKS[kind.removeprefix("not-")](as_text(answer), each.get("value")) == kind.startswith("not-"):
                failed.append(f"fails {described}")
        except (re.error, ValueError):
            unknown.append(described)
    if unknown and not failed:
        raise Unscorable(f"the assertion {unknown[0]} cannot be checked here")
    return failed
