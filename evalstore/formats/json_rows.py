"""JSON Lines, and JSON with a list of rows."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from evalstore.formats.limits import read_whole
from evalstore.formats.source import BATCH_BYTES, Batch, not_utf8
from evalstore.text import quoted, some
from evalstore.values import MAX_VALUE_BYTES, TOO_DEEP, Row
from evalstore_objects import InputError, canonical

_decode_rows = msgspec.json.Decoder(dict).decode_lines
_LINES_HINT = "a .jsonl file has one JSON object on each line; if it holds one JSON list, rename it to .json"
_LIST_HINT = "it takes one list of objects; if it has a JSON object on each line, rename it to .jsonl"
_USUAL_KEYS = ("cases", "tests", "examples")
_ITEMS_PER_BATCH = 10_000


def read_json_lines(path: Path, name: str) -> Iterator[Batch]:
    first = 1
    with open(path, "rb") as file:
        while block := file.read(BATCH_BYTES):
            rest = file.readline(MAX_VALUE_BYTES)
            block = (block + rest).removeprefix(codecs.BOM_UTF8)
            lines = block.count(b"\n") + (not block.endswith(b"\n"))
            if len(rest) == MAX_VALUE_BYTES:
                raise InputError(
                    f"{name}, line {first + lines - 1}: the row is past the limit of 64 MiB",
                    "put a large text in a file, and attach that",
                )
            try:
                rows = _decode_rows(block)
            except (ValueError, msgspec.DecodeError, RecursionError):
                rows = []
            yield Batch(rows, range(first, first + lines)) if len(rows) == lines else _line_by_line(block, first, name)
            first += lines


def _line_by_line(block: bytes, first: int, name: str) -> Batch:
    """The slower reading, for a block with a blank line, a rare value or an error."""
    rows, kept = [], []
    for place, line in enumerate(block.splitlines(), first):
        if line.strip():
            rows.append(_as_row(_parse(line, name, place, _LINES_HINT), f"{name}, line {place}", _LINES_HINT))
            kept.append(place)
    return Batch(rows, kept)


def read_json(path: Path, name: str) -> Any:
    return parse_json(read_whole(path, name), name)


def parse_json(data: bytes, name: str, first_line: int = 1) -> Any:
    """The document in a file's bytes. An empty file is an empty list, and an error names its line."""
    data = data.removeprefix(codecs.BOM_UTF8).rstrip()
    return _parse(data or b"[]", name, first_line, _LIST_HINT)


def rows_in(document: Any, name: str) -> Iterator[Batch]:
    """The rows of a document that is a list, or that is an object with one list of objects in it."""
    if isinstance(document, dict) and not {"id", "input"} & document.keys():
        lists = {
            key: value
            for key, value in document.items()
            if isinstance(value, list) and value and type(value[0]) is dict
        }
        usual = [key for key in lists if key in _USUAL_KEYS] or list(lists)
        if len(usual) > 1:
            raise InputError(f"{name} has rows under each of {some(usual)}", "put each list in a file of its own")
        document = lists[usual[0]] if usual else document
    if not isinstance(document, list):
        raise InputError(f"{name} does not hold one list of rows", _LIST_HINT)
    for start in range(0, len(document), _ITEMS_PER_BATCH):
        items = document[start : start + _ITEMS_PER_BATCH]
        rows = [_as_row(item, f"{name}, item {place}", _LIST_HINT) for place, item in enumerate(items, start + 1)]
        yield Batch(rows, range(start + 1, start + 1 + len(rows)))


def _parse(data: bytes, name: str, first_line: int, hint: str) -> Any:
    try:
        return canonical.decode(data)
    except UnicodeDecodeError as error:
        raise not_utf8(name, first_line + data.count(b"\n", 0, error.start)) from None
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
        where = f"at {found!r}" if found else "at the end of the line"
        problem = f"not valid JSON: {error.msg.removesuffix(' at').lower()} {where}"
        raise InputError(f"{name}, line {first_line + error.lineno - 1}: {problem}", hint) from None
    except (ValueError, RecursionError) as error:
        problem = TOO_DEEP if isinstance(error, RecursionError) else "a number has more than 4,300 digits"
        raise InputError(f"{name}, line {first_line}: {problem}", "flatten the value, or put it in quotes") from None


def _as_row(value: Any, where: str, hint: str) -> Row:
    if not isinstance(value, dict):
        raise InputError(f"{where}: a row must be an object, not {quoted(value)}", hint)
    return value
