"""promptfoo's test files as cases: the variables are the input, and the assertions are rules."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from evalstore.cases.conditions import ASSERTIONS, are_assertions
from evalstore.cases.fields import derived_id
from evalstore.formats.promptfoo_config import DEFAULTS, TABLE_ROW
from evalstore.formats.source import Batch, Source
from evalstore.text import as_text, lazy_pattern, quoted
from evalstore.values import Row

# A group of assertions, which passes as a whole.
ASSERTION_SET = "assert-set"
# What a test can have that runs code, or that grades something other than the system's output.
UNSUPPORTED_OPTIONS = ("transform", "postprocess", "transformVars", "assertScoringFunction", "providerOutput")

_TYPES = (
    r"equals|i?contains(?:-(?:any|all))?|contains-(?:html|json|sql|xml)|is-(?:html|json|refusal|sql|xml|valid-[a-z-]+)"
    r"|regex|starts-with|levenshtein|similar(?::cosine|:dot|:euclidean)?|javascript|python|ruby|fn|eval|grade|webhook"
    r"|(?:llm|agent|search)-rubric|model-graded-[a-z]+|factuality|(?:answer|conversation)-relevance|context-[a-z]+"
    r"|rouge-[lns]|bleu|gleu|meteor|cost|latency|perplexity(?:-score)?|classifier|moderation|g-eval|guardrails|pi"
    r"|word-count|finish-reason|tool-call-f1|skill-used|trajectory:[a-z-]+|trace-[a-z-]+|file"
)
_WRITTEN = lazy_pattern(rf"((?:not-)?(?:{_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_OLDER_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_LIST_ITEM = lazy_pattern(r'[\s,]*(?:"((?:\\["\\]|""|[^"])*+)"\s*(?=,|\Z)|([^\s,"][^,]*)|\Z)')
_TEST_KEYS = frozenset(
    ("vars", "assert", "description", "metadata", "threshold", "options", "prompts", "provider", "providers")
).union(UNSUPPORTED_OPTIONS)
_ASSERTION_KEYS = ("type", "value", "threshold", "transform", "weight", "normalizeUnicode")
_MAX_COMBINATIONS = 10_000


def with_promptfoo_tests(source: Source) -> Source:
    """The source, with its rows as cases if they are promptfoo's tests, and unchanged otherwise."""

    def batches() -> Iterator[Batch]:
        is_tests, copies = None, Counter[str]()
        for batch in source.batches():
            if is_tests is None and batch.rows:
                is_tests = any(map(_is_test, batch.rows[:100]))
            if not is_tests:
                yield batch
                continue
            cases: list[Row] = []
            places: list[int] = []
            for row, place in zip(batch.rows, batch.places, strict=True):
                try:
                    cases += _cases(row, copies)
                except ValueError as error:
                    raise source.error(place, str(error)) from None
                places += [place] * (len(cases) - len(places))
            yield Batch(cases, places)

    return source._replace(batches=batches)


def list_items(text: str) -> list[str]:
    """The items of `a, "b, c"`. Raises ValueError for a quote that is not closed."""
    items, at = [], 0
    while at < len(text):
        if not (found := _LIST_ITEM.match(text, at)):
            raise ValueError(f"in the list {quoted(text)}, an item's quotes do not enclose all of it")
        if found[1] is not None:
            items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", found[1]))
        elif found[2]:
            items.append(found[2].strip())
        at = found.end()
    return items


def javascript_text(value: Any) -> str:
    """What JavaScript's String() gives for a text, a number, a flag or a list."""
    if isinstance(value, list):
        return ",".join(map(javascript_text, value))
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_test(row: Row) -> bool:
    if ("vars" in row and "input" not in row) or DEFAULTS in row or TABLE_ROW in row or _is_table_row(row):
        return True
    return bool(row.get("assert")) and are_assertions(row["assert"])


def _is_table_row(row: Row) -> bool:
    return any(key.startswith("__expected") for key in row)


def _cases(row: Row, copies: Counter[str]) -> Iterator[Row]:
    """A case for each combination of the test's variables. `copies` counts the cases that have each input."""
    own = {key: value for key, value in row.items() if key != DEFAULTS}
    if TABLE_ROW in own or _is_table_row(own):
        own = _from_table(own.get(TABLE_ROW, own))
    test = _with_defaults(own, _table(row, DEFAULTS))
    if "vars" not in own and own.keys() - _TEST_KEYS:
        # It has an input of its own, and only borrows the assertions.
        fields = {key: value for key, value in own.items() if key != "assert"}
        yield fields | {ASSERTIONS: _rules(test, _assertions(test["assert"], test["vars"] | fields))}
        return
    for variables in _combinations(test):
        assertions = _assertions(test["assert"], variables)
        case = {"description": test.get("description")} | test["metadata"]
        case["input"] = variables["input"] if variables.keys() == {"input"} else variables
        case["expected"] = next((each.get("value") for each in assertions if _is_label(each)), None)
        case[ASSERTIONS] = _rules(test, assertions)
        # Tests that differ only in their assertions, as all without variables do, are cases of their own.
        copies[name := derived_id(case["input"])] += 1
        if copies[name] > 1:
            case.setdefault("id", f"{name}-{copies[name]}")
        yield case


def _is_label(assertion: Row) -> bool:
    return bool(assertion["type"] == "equals" and assertion.get("weight") != 0)


def _table(test: Row, key: str) -> Row:
    value = test.get(key) or {}
    if key == "vars" and not isinstance(value, dict):
        raise ValueError("its variables are in another file; write them into this one")
    return value if isinstance(value, dict) else {}


def _with_defaults(test: Row, defaults: Row) -> Row:
    merged = defaults | {key: value for key, value in test.items() if value is not None}
    for key in ("vars", "metadata", "options"):
        merged[key] = _table(defaults, key) | _table(test, key)
    merged["description"], merged["assert"] = test.get("description"), []
    for part in (test,) if merged["options"].get("disableDefaultAsserts") else (defaults, test):
        if not are_assertions(assertions := part.get("assert") or []):
            raise ValueError(f"{quoted(assertions)} is not a list of assertions, each with a type")
        merged["assert"] += assertions
    return merged


def _combinations(test: Row) -> Iterator[Row]:
    """A variable that lists texts takes each of them in turn."""
    variables, is_expanded = test["vars"], not test["options"].get("disableVarExpansion")
    choices = [
        value if is_expanded and isinstance(value, list) and value and isinstance(value[0], str) else [value]
        for value in variables.values()
    ]
    if any(as_text(value).startswith("file://") for values in choices for value in values):
        raise ValueError("its variables are in another file; write them into this one")
    if math.prod(map(len, choices)) > _MAX_COMBINATIONS:
        raise ValueError(f"its variables have more than {_MAX_COMBINATIONS:,} combinations")
    return (dict(zip(variables, values, strict=True)) for values in product(*choices))


def _assertions(assertions: Any, variables: Row) -> list[Row]:
    if not are_assertions(assertions):
        raise ValueError(f"{quoted(assertions)} is not a list of assertions, each with a type")
    kept = [{key: _filled(each[key], variables) for key in _ASSERTION_KEYS if key in each} for each in assertions]
    for own, given in zip(kept, assertions, strict=True):
        if own["type"] == ASSERTION_SET:
            own["assert"] = _assertions(given.get("assert"), variables)
    return kept


def _rules(test: Row, assertions: list[Row]) -> list[Row] | None:
    """What a test says of all its assertions together is kept on a set around them."""
    given = test | test["options"]
    shared = {key: given[key] for key in ("threshold", *UNSUPPORTED_OPTIONS) if given.get(key) not in (None, "")}
    if assertions and shared:
        return [{"type": ASSERTION_SET, **shared, "assert": assertions}]
    return [each for each in assertions if each.get("weight") != 0] or assertions or None


def _from_table(row: Row) -> Row:
    cells = {key.strip(): "" if cell is None else cell for key, cell in row.items()}
    texts = {key: as_text(cell).strip() for key, cell in cells.items() if key.startswith("__")}
    assertions = [_from_cell(text) for key, text in texts.items() if key.startswith("__expected") and text]
    for key, text in texts.items():
        found = re.fullmatch(r"__config:__expected([1-9]\d*)?:threshold", key)
        if found and text and (number := int(found[1] or 1)) <= len(assertions):
            assertions[number - 1]["threshold"] = text
    return {
        "vars": {key: cell for key, cell in cells.items() if key not in texts},
        "assert": assertions,
        "metadata": {key.partition(":")[2]: cells[key] for key in texts if key.startswith("__metadata:")},
        **{key: texts.get(f"__{key}") or None for key in ("description", "threshold", "providerOutput")},
    }


def _from_cell(text: str) -> Row:
    """The assertion in a cell such as `contains: Paris`. A cell that names no type is a text to equal."""
    found = _WRITTEN.fullmatch(text)
    if not found or (found[3] is None and "-" not in found[1]):
        return {"type": "equals", "value": text}
    assertion: Row = {"type": _OLDER_NAMES.get(found[1], found[1])}
    if found[3] is not None:
        assertion["value"] = list_items(found[3]) if found[1].endswith(("-any", "-all")) else found[3].strip()
    if found[2] or found[1].endswith("levenshtein"):
        assertion["threshold"] = found[2] or "0.75"
    return assertion


def _filled(value: Any, variables: Row) -> Any:
    """An assertion's value, with each {{ variable }} and {{ variable.key }} filled in."""

    def text_of(found: re.Match[str]) -> str:
        own: Any = variables
        for key in found[1].split("."):
            own = own.get(key) if isinstance(own, dict) else None
        return found[0] if own is None or isinstance(own, dict) else javascript_text(own)

    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    return re.sub(r"\{\{\s*([\w.]+)\s*\}\}", text_of, value) if isinstance(value, str) else value
