"""A stored table as JSON Lines, in the natural order of its ids."""

from collections.abc import Iterable, Iterator
from functools import cache

from evalstore.formats.spool import Spool
from evalstore.text import natural_order
from evalstore.values import Row
from evalstore_objects import canonical


def json_line(row: Row) -> bytes:
    """A row as JSON, with its fields in their own order."""
    return b"{%b}" % b", ".join([_opening(name) + canonical.encode(value) for name, value in row.items()])


@cache
def _opening(name: str) -> bytes:
    return canonical.encode(name) + b": "


def json_lines(rows: Iterable[Row]) -> Iterator[bytes]:
    """The rows as lines, sorted by id. Only the ids are held in memory, and rows with one id keep their order."""
    ids, lines = [], Spool()
    for row in rows:
        lines.append(json_line(row) + b"\n")
        ids.append(row["id"])
    yield from map(lines.__getitem__, natural_order(ids))
