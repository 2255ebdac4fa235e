"""Conditions on cases' fields, such as `{ tags = "refunds" }`, and the fields in which a case states its own rules."""

from collections.abc import Mapping
from typing import Any

from evalstore.formats.paths import values_at
from evalstore.text import as_text, tidy, without_point_zero
from evalstore_objects import Columns

PHRASE_RULES = ("must_include", "must_never")
PATTERN_RULES = ("must_match", "must_never_match")
RULE_FIELDS = (*PHRASE_RULES, *PATTERN_RULES)
# Assertions in promptfoo's form, which only a case can have.
ASSERTIONS = "must_pass"
CASE_RULE_FIELDS = (*RULE_FIELDS, ASSERTIONS)


def fields_of(condition: Mapping[str, Any]) -> list[str]:
    return [name.strip().casefold() for name in condition]


def matching(condition: Mapping[str, Any], cases: Columns) -> list[bool]:
    """For each case, whether every named field has one of the values given for it, in any letter case."""
    flags = [True] * len(cases["id"])
    for name, given in zip(fields_of(condition), condition.values(), strict=True):
        wanted, values = _words(given), values_at(cases, name)
        # Most fields have few distinct texts, so each is tested once.
        texts = {value for value in values if type(value) is str or value is None}
        matches = {text: not wanted.isdisjoint(_words(text)) for text in texts}
        flags = [
            flag and (matches[value] if type(value) is str or value is None else not wanted.isdisjoint(_words(value)))
            for flag, value in zip(flags, values, strict=True)
        ]
    return flags


def _words(value: Any) -> set[str]:
    """A value or a list of them as comparable texts. Null is false, since a flag that is off is not stored."""
    items = value if isinstance(value, list) else [False if value is None else value]
    return {without_point_zero(comparable(item)) for item in items}


def comparable(value: Any) -> str:
    """The text by which a condition tells one value from another."""
    return tidy(as_text(value)).casefold()


def are_assertions(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) and type(each.get("type")) is str for each in value)


def has_rules(cases: Columns) -> list[bool]:
    """For each case, whether it states a rule of its own."""
    columns = [cases[name] for name in CASE_RULE_FIELDS if name in cases]
    return list(map(any, zip(*columns, strict=True))) if columns else [False] * len(cases["id"])
