"""promptfoo's test files as cases: the variables are the input, and the assertions are rules."""

import re
from collections.abc import Iterator
from typing import Any

from evalstore.cases.conditions import ASSERTIONS
from evalstore.formats.source import Batch, Source
from evalstore.text import as_text, quoted
from evalstore.values import Row

_WRITTEN = re.compile(
    r"((?:not-)?(?:equals|i?contains(?:-[a-z]+)?|is-[a-z-]+|regex|starts-with|levenshtein|similar|javascript|python|fn|eval"
    r"|grade|llm-rubric|model-graded-[a-z]+|factuality|answer-relevance|context-[a-z]+|rouge-n|bleu|webhook|cost|latency"
    r"|perplexity|classifier|moderation|g-eval|word-count|finish-reason|file))(?:\(([\d.]+)\))?(?::(.*))?",
    re.DOTALL,
)
_OLDER_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}


def with_promptfoo_tests(source: Source) -> Source:
    """The source, with its rows as cases if they are promptfoo's tests, and unchanged otherwise."""

    def batches() -> Iterator[Batch]:
        is_tests = None
        for batch in source.batches():
            if is_tests is None and batch.rows:
                keys = set[str]().union(*batch.rows[:100])
                is_tests = ("vars" in keys and "input" not in keys) or any(key.startswith("__expected") for key in keys)
            if is_tests:
                cases = [_case(source, row, place) for row, place in zip(batch.rows, batch.places, strict=True)]
                yield Batch(cases, batch.places)
            else:
                yield batch

    return source._replace(batches=batches)


def input_of(variables: Row) -> Any:
    return variables["input"] if variables.keys() == {"input"} else variables


def _case(source: Source, row: Row, place: int) -> Row:
    if "vars" in row or "assert" in row:
        variables, assertions = row.get("vars") or {}, row.get("assert") or []
        others = {"description": row.get("description")}
        if isinstance(row.get("metadata"), dict):
            others |= row["metadata"]
    else:
        variables = {key: value for key, value in row.items() if not key.startswith("__")}
        assertions = [_from_cell(as_text(cell)) for key, cell in row.items() if key.startswith("__expected") and cell]
        others = {
            key.removeprefix("__metadata:").strip("_"): cell
            for key, cell in row.items()
            if key.startswith(("__metadata:", "__description"))
        }
    if not isinstance(variables, dict) or any(as_text(value).startswith("file://") for value in variables.values()):
        raise source.error(place, "its variables are in another file", "write them into this one")
    if not isinstance(assertions, list) or not all(
        isinstance(each, dict) and isinstance(each.get("type"), str) for each in assertions
    ):
        raise source.error(place, f"{quoted(assertions)} is not a list of assertions, each with a type")
    kept = [
        {key: _filled(each[key], variables) for key in ("type", "value", "threshold", "transform") if key in each}
        for each in assertions
        if each.get("weight") != 0
    ]
    equal = [each.get("value") for each in kept if each["type"] == "equals"]
    return others | {"input": input_of(variables), "expected": equal[0] if equal else None, ASSERTIONS: kept or None}


def _from_cell(text: str) -> Row:
    """The assertion in a cell such as `contains: Paris`. A cell that names no type is a text to equal."""
    found = _WRITTEN.fullmatch(text.strip())
    if not found or (found[3] is None and "-" not in found[1]):
        return {"type": "equals", "value": text.strip()}
    assertion: Row = {"type": _OLDER_NAMES.get(found[1], found[1])}
    if found[3] is not None:
        is_list = found[1].endswith(("-any", "-all"))
        assertion["value"] = [part.strip() for part in found[3].split(",")] if is_list else found[3].strip()
    if found[2]:
        assertion["threshold"] = found[2]
    return assertion


def _filled(value: Any, variables: Row) -> Any:
    """An assertion's value, with each {{ variable }} filled in."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    return re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda found: as_text(variables.get(found[1], found[0])), value)
