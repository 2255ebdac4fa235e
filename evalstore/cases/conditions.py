"""Conditions on cases' fields, such as `{ tags = "refunds" }`, and the fields in which a case states its own rules."""

from collections.abc import Mapping
from typing import Any

from evalstore.text import as_text, tidy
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
    """Each named field must have one of the values given for it, in any letter case."""
    flags = [True] * len(cases["id"])
    for name, given in zip(fields_of(condition), condition.values(), strict=True):
        wanted, values = _words(given), cases.get(name) or [None] * len(flags)
        texts = {
            text: not wanted.isdisjoint(_words(text)) for text in {v for v in values if type(v) is str or v is None}
        }
        flags = [
            flag and (texts[value] if type(value) is str or value is None else not wanted.isdisjoint(_words(value)))
            for flag, value in zip(flags, values, strict=True)
        ]
    return flags


def _words(value: Any) -> set[str]:
    """No value is stored for a flag that is off."""
    items = value if isinstance(value, list) else [False if value is None else value]
    return {tidy(as_text(item)).casefold() for item in items}


def has_rules(cases: Columns) -> list[bool]:
    columns = [cases[name] for name in CASE_RULE_FIELDS if name in cases]
    return list(map(any, zip(*columns, strict=True))) if columns else [False] * len(cases["id"])
