"""From a file's columns to the one form in which each is stored."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from evalstore.cases.attaching import Attacher
from evalstore.cases.conditions import ASSERTIONS, PATTERN_RULES, PHRASE_RULES, are_assertions
from evalstore.cases.fields import ALL, ROLES, Fields, derived_id, split_cell, split_name
from evalstore.cases.guessing import MissingColumn
from evalstore.formats.columns import BatchColumns
from evalstore.formats.paths import column_of
from evalstore.formats.source import fold
from evalstore.text import as_text, quoted, tidy
from evalstore_objects import Columns

_TRUE = frozenset(("true", "yes", "y", "t", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja"))
_FALSE = frozenset(("false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "nein"))


def case_columns(batch: BatchColumns, fields: Fields, spellings: dict[str, str], attacher: Attacher) -> Columns:
    """A batch of rows as the columns that are stored.

    Fields that are no part of a case go under their folded names, and `spellings` learns how the file writes them.
    """
    attacher.mark_columns(batch)
    inputs = attacher.attach(batch, _inputs(batch, fields))
    ids = batch.ids(fields.id)
    if None in ids:
        ids = [given or derived_id(value) for given, value in zip(ids, inputs, strict=True)]
    columns = {"id": ids, "input": inputs, "expected": _absent_if_empty(_values(batch, fields.expected))}
    for role, parse in (("split", parse_split), ("tags", _parse_tags), ("critical", _parse_critical)):
        if getattr(fields, role) in batch:
            columns[role] = _parsed(batch, getattr(fields, role), parse)
    used = set(map(fold, fields.columns()))
    for folded, (spelling, *_) in batch.spellings.items():
        if folded not in used and (rule := _rule_field(folded)):
            rules = _parsed(batch, spelling, partial(_parse_rules, rule, batch.source.text_cells))
            earlier = columns.get(rule) or [None] * len(rules)
            columns[rule] = [old + new if old and new else old or new for old, new in zip(earlier, rules, strict=True)]
        elif folded == ASSERTIONS:
            columns[folded] = _parsed(batch, spelling, _parse_assertions)
        elif folded not in used:
            prefix = "original_" if folded in ROLES else ""
            spellings.setdefault(prefix + folded, prefix + spelling)
            columns[prefix + folded] = _absent_if_empty(batch.get(spelling))
    attacher.attach_tasks(batch, columns)
    return columns


def _values(batch: BatchColumns, names: str | list[str]) -> list[Any]:
    if isinstance(names, str):
        return batch.get(names)
    return [dict(zip(names, values, strict=True)) for values in zip(*map(batch.get, names), strict=True)]


def _inputs(batch: BatchColumns, fields: Fields) -> list[Any]:
    names = fields.columns_for("input")
    for name in names:
        if name not in batch and not column_of(name, batch.spellings):
            raise MissingColumn(batch.source.name, name, "input", batch.rows)
    inputs = _values(batch, fields.input)
    if batch.source.text_cells:
        cells = zip(*map(batch.get, names), strict=True)
        lacking = (index for index, texts in enumerate(cells) if not "".join(str(text or "") for text in texts).strip())
    elif isinstance(fields.input, list) or None in inputs:
        lacking = (index for index in range(len(inputs)) if not any(batch.has(index, name) for name in names))
    else:
        return inputs
    if indexes := list(lacking):
        others = batch.source.also_at([batch.places[index] for index in indexes[1:]])
        raise batch.error(
            indexes[0], f"the case has no input{others}", f"fill in its {' or '.join(names)}, or remove it"
        )
    return inputs


def _absent_if_empty(values: list[Any]) -> list[Any]:
    # A table cannot tell an empty text from no value, and the version must not depend on the format.
    if "" not in values and float not in set(map(type, values)):
        return values
    return [None if value == "" or _is_nan(value) else value for value in values]


def _parsed(batch: BatchColumns, name: str, parse: Callable[[Any], Any]) -> list[Any]:
    return batch.parsed(name, lambda value: None if _is_nan(value) else parse(value))


def _is_nan(value: Any) -> bool:
    """pandas gives that for an empty cell, as in `to_dict("records")`."""
    return type(value) is float and math.isnan(value)


def parse_split(value: Any) -> str:
    name = split_name(value)
    if isinstance(value, list | dict) or name in (ALL, ""):
        raise ValueError(f"{quoted(value)} cannot be a split: use one name, other than all, such as dev or holdout")
    return name


def _parse_tags(value: Any) -> list[str] | None:
    if isinstance(value, str):
        value = [tag.strip().strip("\"'") for tag in re.split(r"[,;|\n]", value.strip().strip("[]"))]
    tags = {tidy(as_text(tag)) for tag in (value if isinstance(value, list) else [value])}
    return sorted(tags - {""}) or None


def _parse_critical(value: Any) -> bool | None:
    word = as_text(value).strip().lower()
    if word not in _TRUE | _FALSE:
        raise ValueError(f"critical must be true or false, not {quoted(value)}")
    return word in _TRUE or None


def _rule_field(name: str) -> str | None:
    """The rule that a column's name means, if any. Many spellings count: an unread rule lets its case pass."""
    found = re.fullmatch(r"must[ _-]?(not|never)?[ _-]?(include|contain|say|mention|match|exclude|avoid)?s?", name)
    if not found or not any(found.groups()):
        return None
    is_never = bool(found[1]) != (found[2] in ("exclude", "avoid"))
    must, must_never = PATTERN_RULES if found[2] == "match" else PHRASE_RULES
    return must_never if is_never else must


def _parse_rules(field: str, is_cell: bool, value: Any) -> list[str] | None:
    is_pattern = field in PATTERN_RULES
    if is_cell:
        value = split_cell(value, ["\n"]) if is_pattern else _phrases_in(value)
    rules = [text for rule in (value if isinstance(value, list) else [value]) if (text := as_text(rule)).strip()]
    if is_pattern:
        for pattern in rules:
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"{quoted(pattern)} in {field} is not a regular expression: {error}") from None
    return rules or None


def _phrases_in(cell: str) -> list[Any]:
    phrases = split_cell(cell, ["\n", ";", "|", ", "])
    # No reply has two words joined by a bare comma, so as one phrase they would forbid nothing.
    return re.split(r"(?<=[A-Za-z]),(?=[A-Za-z])", cell.strip()) if phrases == [cell.strip()] else phrases


def _parse_assertions(value: Any) -> list[Any] | None:
    assertions = split_cell(value, []) if isinstance(value, str) else value
    if not are_assertions(assertions):
        raise ValueError(f"{ASSERTIONS} must be a list of assertions, each with a type")
    return assertions or None
