"""The parts of a case, and a file's own names for them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from evalstore.formats.paths import list_in_cell, structured
from evalstore.text import as_text
from evalstore_objects import canonical, hash_of

HOLDOUT = "holdout"
_HOLDOUT_SPELLINGS = re.compile("h[oe]ldouts?(set|split|data|cases)?")
ALL = "all"
ROLES = ("id", "input", "expected", "split", "tags", "critical")


class Fields(Struct, frozen=True, omit_defaults=True):
    """The file's own name for each part of a case. Several `input` columns make an object."""

    id: str = "id"
    input: str | list[str] = "input"
    expected: str | list[str] = "expected"
    split: str = "split"
    tags: str = "tags"
    critical: str = "critical"

    def columns_for(self, role: str) -> list[str]:
        names: str | list[str] = getattr(self, role)
        return [names] if isinstance(names, str) else names

    def columns(self) -> list[str]:
        return [name for role in ROLES for name in self.columns_for(role)]


def derived_id(value: Any) -> str:
    """The id of a case that has none: a hash of its input."""
    return hash_of("input", canonical.encode(value))[:12]


def split_name(value: Any) -> str:
    """A split's name as it is stored and compared."""
    name = unicodedata.normalize("NFKC", as_text(value)).lower().strip().rstrip(".")
    # A near miss would put holdout cases among the everyday ones.
    return HOLDOUT if _HOLDOUT_SPELLINGS.fullmatch(re.sub(r"[\W_]", "", name)) else name


def split_cell(text: str, separators: Sequence[str]) -> list[Any]:
    """A list in one cell: as JSON or Python writes it, or with the first of the separators that it holds."""
    read = list_in_cell if text.lstrip().startswith(("['", '["')) else structured
    if isinstance(parsed := read(text.strip()), list):
        return parsed
    separator = next((mark for mark in separators if mark in text), None)
    return [part.strip() for part in text.split(separator)] if separator else [text.strip()]
