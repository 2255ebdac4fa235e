"""The assertions of promptfoo's that need no model and run no code, decided as promptfoo decides them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from evalstore.cases.conditions import are_assertions
from evalstore.cases.promptfoo import ASSERTION_SET, UNSUPPORTED_OPTIONS, javascript_text, list_items
from evalstore.scorers.checks import Unscorable
from evalstore.scorers.comparing import is_same_json
from evalstore.scorers.javascript import compile_javascript, json_values, objects_in, yaml_table
from evalstore.scorers.json import Json
from evalstore.text import as_text, quoted, some
from evalstore.values import Row

_TEMPLATE = re.compile(r"\{[{%#]|^(file://|package:)")


class _Grading(NamedTuple):
    """`passed` is None where it turns on what cannot be checked. The score is then somewhere from `low` to `high`."""

    passed: bool | None
    low: float
    high: float
    failures: list[str]
    unknowns: list[str]


def _texts(text: str, assertion: Row) -> tuple[str, str]:
    """The output and the value, in the Unicode form that the assertion asks for, if any."""
    form, value = assertion.get("normalizeUnicode"), javascript_text(assertion["value"])
    if not form:
        return text, value
    name: Any = "NFC" if form is True else form
    return unicodedata.normalize(name, text), unicodedata.normalize(name, value)


def _equals(text: str, assertion: Row) -> bool:
    if isinstance(assertion["value"], dict | list | None):
        return any(is_same_json(found, assertion["value"]) for found in json_values(text))
    output, value = _texts(text, assertion)
    return output == value


def _contains(text: str, assertion: Row) -> bool:
    output, value = _texts(text, assertion)
    return value in output


def _items(assertion: Row) -> list[str]:
    value = assertion["value"]
    return list(map(javascript_text, value)) if isinstance(value, list) else list_items(as_text(value))


def _any_fits(values: Iterable[Any], assertion: Row) -> bool:
    """Whether any of the JSON values fits the assertion's schema, if it has one."""
    schema = assertion.get("value") or None
    if isinstance(schema, str) and (schema := yaml_table(schema)) is None:
        raise ValueError("its schema is neither JSON nor YAML")
    fits = any(schema is None or Json(schema=schema).grade(as_text([value])[1:-1], None) for value in values)
    if fits and '"format":"' in as_text(schema):
        raise ValueError("a format in its schema is not supported")
    return fits


def _is_near(text: str, assertion: Row) -> bool:
    from rapidfuzz.distance import Levenshtein  # Slow to import.

    return Levenshtein.distance(text, javascript_text(assertion["value"])) <= float(assertion.get("threshold", 5))


_CHECKS: dict[str, Callable[[str, Row], bool]] = {
    "equals": _equals,
    "contains": _contains,
    "icontains": lambda text, own: javascript_text(own["value"]).lower() in text.lower(),
    "contains-any": lambda text, own: any(item in text for item in _items(own)),
    "contains-all": lambda text, own: all(item in text for item in _items(own)),
    "icontains-any": lambda text, own: any(item.lower() in text.lower() for item in _items(own)),
    "icontains-all": lambda text, own: all(item.lower() in text.lower() for item in _items(own)),
    "starts-with": lambda text, own: text.startswith(javascript_text(own["value"])),
    "regex": lambda text, own: compile_javascript(javascript_text(own["value"])).search(text) is not None,
    "is-json": lambda text, own: _any_fits(json_values(text), own),
    "contains-json": lambda text, own: _any_fits(objects_in(text), own),
    "levenshtein": _is_near,
}


def unsupported_in(assertions: Iterable[Row]) -> Iterator[str]:
    """What cannot be checked, whatever the output: each as in "a javascript assertion"."""
    for assertion in assertions:
        if what := _unsupported(assertion):
            yield what
        elif assertion["type"] == ASSERTION_SET:
            yield from unsupported_in(assertion["assert"])


def _unsupported(assertion: Row) -> str | None:
    kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
    if option := next((name for name in UNSUPPORTED_OPTIONS if name in assertion), None):
        return f"the option {option}"
    if assertion["type"] == ASSERTION_SET:
        return None if are_assertions(assertion.get("assert")) else "an assert-set with no list of assertions"
    named = f"a {assertion['type']} assertion"
    if kind not in _CHECKS:
        return named
    if any(
        isinstance(each, str) and _TEMPLATE.search(each) for each in (value if isinstance(value, list) else [value])
    ):
        return f"{named} with a template or a file as its value"
    if kind.endswith("-json") or (kind == "equals" and "value" in assertion):
        return None
    if (
        value in (None, "", [])
        or isinstance(value, dict)
        or (isinstance(value, list) and not kind.endswith(("-any", "-all")))
    ):
        return f"{named} with no text as its value"
    return None


def failed_assertions(answer: Any, assertions: list[Row]) -> list[str]:
    """Why the answer fails them, if it does. Raises Unscorable where that turns on one that cannot be checked."""
    if not assertions:
        return []
    grading = _grade_set(as_text(answer), {"assert": assertions})
    if grading.passed is None:
        raise Unscorable(f"cannot be checked here: {some(grading.unknowns)}")
    return [] if grading.passed else grading.failures


def _grade(text: str, assertion: Row) -> _Grading:
    kind = assertion["type"]
    value = f" {quoted(assertion['value'])}" if "value" in assertion else ""
    if what := _unsupported(assertion):
        return _Grading(None, 0, 1, [], [what + value])
    try:
        if kind == ASSERTION_SET:
            return _grade_set(text, assertion)
        passed = _CHECKS[kind.removeprefix("not-")](text, assertion) != kind.startswith("not-")
    except (ValueError, TypeError, Unscorable) as error:
        return _Grading(None, 0, 1, [], [f"{kind}{value} ({error})"])
    return _Grading(passed, passed, passed, [] if passed else [f"fails {kind}{value}"], [])


def _grade_set(text: str, group: Row) -> _Grading:
    """Every assertion must pass; or, with a threshold, their weighted mean must reach it."""
    weights = [_number(each, "weight", 1) for each in group["assert"]]
    weighed = [(weight, _grade(text, each)) for weight, each in zip(weights, group["assert"], strict=True) if weight]
    total = sum(weights) or 1
    low = sum(weight * each.low for weight, each in weighed) / total
    high = sum(weight * each.high for weight, each in weighed) / total
    failures = [failure for _, each in weighed if each.passed is False for failure in each.failures]
    unknowns = [unknown for _, each in weighed for unknown in each.unknowns]
    passed: bool | None = not failures
    if group.get("threshold") is not None:
        threshold = _number(group, "threshold", 0)
        passed = None if low < threshold <= high else low >= threshold
        failures.append(f"its score, {high:.2f}, is below the threshold of {threshold:g}")
    elif passed and any(each.passed is None for _, each in weighed):
        passed = None
    return _Grading(passed, low, high, failures, unknowns)


def _number(assertion: Row, key: str, otherwise: float) -> float:
    try:
        return otherwise if assertion.get(key) is None else float(assertion[key])
    except (TypeError, ValueError):
        raise Unscorable(f"the {key} {quoted(assertion[key])} is not a number") from None
