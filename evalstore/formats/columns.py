"""A batch seen by column, where each check is one pass and each error still names its row."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from evalstore.formats.paths import column_of, parts_at
from evalstore.formats.source import Batch, Source, fold
from evalstore.text import quoted, tidy
from evalstore.values import TOO_DEEP, too_deep
from evalstore_objects import InputError

T = TypeVar("T")

MAX_COLUMNS = 1000
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class BatchColumns:
    """A batch's rows by column. A column's name matches whatever its letter case and outer spaces.

    A nested path, such as `metadata.plan`, is a column too.
    """

    def __init__(self, source: Source, batch: Batch) -> None:
        self.source = source
        self.rows, self.places = batch
        self.spellings: dict[str, list[str]] = {}
        self._paths: dict[str, list[Any]] = {}
        for key in sorted(set[str]().union(*self.rows)):
            self.spellings.setdefault(fold(key), []).append(key)
        if len(self.spellings) > MAX_COLUMNS:
            raise InputError(f"{source.name} has more than {MAX_COLUMNS:,} fields", "put the rest inside one field")

    def __contains__(self, name: str) -> bool:
        return fold(name) in self.spellings or any(value is not None for value in self._nested(name))

    def keys_for(self, name: str) -> list[str]:
        """Each spelling of the column's name that the rows use."""
        return self.spellings.get(fold(name), [])

    def get(self, name: str) -> list[Any]:
        """A column's values, with null where a row lacks it."""
        first, *others = self.spellings.get(fold(name), [name])
        values = [row.get(first) for row in self.rows]
        for other in others:
            for index, row in enumerate(self.rows):
                if other in row:
                    if values[index] is not None:
                        raise self.error(index, f"two fields are named {quoted(other)}, apart from letter case")
                    values[index] = row[other]
        if nested := self._nested(name):
            values = [inner if value is None else value for value, inner in zip(values, nested, strict=True)]
        if too_deep(values):
            raise self.error(next(index for index, value in enumerate(values) if too_deep([value])), TOO_DEEP)
        return values

    def _nested(self, name: str) -> list[Any]:
        """The values at a path into another column, or none if the name is no such path."""
        path = fold(name)
        if path not in self._paths:
            outer = column_of(path, self.spellings.keys() - {path})
            self._paths[path] = parts_at(self.get(outer), path[len(outer) :]) if outer else []
        return self._paths[path]

    def has(self, index: int, name: str) -> bool:
        """Whether the row has the column, even as null."""
        nested = self._nested(name)
        return any(key in self.rows[index] for key in self.keys_for(name)) or (
            bool(nested) and nested[index] is not None
        )

    def parsed(self, name: str, parse: Callable[[Any], T]) -> list[T | None]:
        """A column's parsed values. Null and blank ones stay null, and a ValueError becomes an error at its row."""
        values = self.get(name)

        def parse_given(value: Any) -> T | None:
            return None if value is None or (type(value) is str and not value.strip()) else parse(value)

        try:
            if set(map(type, values)) <= {str, type(None)}:
                return list(map({text: parse_given(text) for text in set(values)}.__getitem__, values))
            return list(map(parse_given, values))
        except ValueError:
            for index, value in enumerate(values):
                try:
                    parse_given(value)
                except ValueError as error:
                    raise self.error(index, str(error)) from None
            raise

    def ids(self, name: str) -> list[Any]:
        """Ids as text, and null where a row has none."""
        values = self.get(name)
        if set(map(type, values)) == {str} and all(values):
            joined = "".join(values)
            if joined.isascii() and joined.isprintable() and " " not in joined:
                return values
        return self.parsed(name, parse_id)

    def error(self, index: int, problem: str, hint: str | None = None) -> InputError:
        return self.source.error(self.places[index], problem, hint)

    def found(self) -> list[str]:
        """The columns, in the first row's order."""
        return list(dict.fromkeys([*self.rows[0], *(keys[0] for keys in self.spellings.values())]))


def by_column(source: Source) -> Iterator[BatchColumns]:
    return (BatchColumns(source, batch) for batch in source.batches() if batch.rows)


def parse_id(value: Any) -> str:
    """An id as text, so that 7, 7.0 and "7" are one id. Raises ValueError."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    if type(value) is float:
        return str(value)
    if type(value) is not str:
        raise ValueError(f"an id must be text or a number, not {quoted(value)}")
    if _UNPRINTABLE.search(text := tidy(value)):
        raise ValueError(f"the id {text!r} holds a control character")
    return text
