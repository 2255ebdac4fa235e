"""Adds rows to the text of a case file, and leaves what is there as it was written."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Collection, Sequence

from evalstore.formats.csv_rows import layout_of
from evalstore.formats.source import fold
from evalstore.text import as_text
from evalstore.values import Row

TABLES = (".csv", ".tsv", ".txt")
APPENDABLE = (".jsonl", ".ndjson", ".json", ".yaml", ".yml", *TABLES)
# UTF-32's marks start as UTF-16's do, so they come first.
_MARKS = {"\ufeff".encode(name): name for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")}


def appended(content: bytes, encoding: str, ending: str, rows: Sequence[Row], wanted: Collection[str]) -> list[bytes]:
    """A file's content with rows added, in its own encoding and line endings. It is in pieces, to spare a copy.

    `wanted` are the names by which a table's header is known. Raises ValueError where the encoding or the layout has no
    room for the rows.
    """
    mark = next(filter(content.startswith, _MARKS), b"")
    encoding = _MARKS.get(mark, encoding)
    if ending in (".jsonl", ".ndjson"):
        return [content, _json_lines(content, mark, encoding, rows)]
    text = content.removeprefix(mark).decode(encoding)
    newline = "\r\n" if "\r\n" in text else "\n"
    if ending == ".json":
        text = _in_json(text, rows, newline)
    else:
        if text[-1:] not in "\r\n":
            text += newline
        if ending in TABLES:
            text = _in_table(text, rows, ending, wanted, newline)
        else:
            text += _yaml(text, rows).replace("\n", newline)
    return [mark, text.encode(encoding)]


def _json_lines(content: bytes, mark: bytes, encoding: str, rows: Sequence[Row]) -> bytes:
    """What follows the content, which is not decoded, since such files can be very large."""
    newline = "\r\n" if "\r\n".encode(encoding) in content else "\n"
    is_ended = content == mark or content.endswith(("\r".encode(encoding), "\n".encode(encoding)))
    lines = "".join(_json(row) + newline for row in rows)
    return (lines if is_ended else newline + lines).encode(encoding)


def _json(row: object, indent: int | None = None) -> str:
    return json.dumps(row, ensure_ascii=False, indent=indent)


def _in_json(text: str, rows: Sequence[Row], newline: str) -> str:
    """Adds the rows to the list that closes last, indented like its first item."""
    head = text[: text.rindex("]")].rstrip()
    margin = re.search(r"\[\s*?([ \t]*)\{(\s?)", text)
    indent, is_spread = (margin[1], margin[2] in ("\r", "\n")) if margin else ("", False)
    items = (textwrap.indent(_json(row, 2 if is_spread else None), indent, lambda line: True) for row in rows)
    return head + "".join(f",\n{item}" for item in items).replace("\n", newline) + text[len(head) :]


def _yaml(text: str, rows: Sequence[Row]) -> str:
    """Values are written as JSON, which YAML reads as it is."""
    margin = re.search(r"^( *)- ", text, re.MULTILINE)
    indent = margin[1] if margin else ""
    return "".join(
        f"{indent}{' ' if place else '-'} {key if key.isidentifier() else json.dumps(key)}: {_json(value)}\n"
        for row in rows
        for place, (key, value) in enumerate(row.items())
    )


def _in_table(text: str, rows: Sequence[Row], ending: str, wanted: Collection[str], newline: str) -> str:
    """Adds the rows below a table, with a new column for each field that it lacks."""
    lines = list(io.StringIO(text, newline=""))
    separator, header, is_spaced = layout_of(lines, ending, wanted)
    if not header.known:
        raise ValueError("it has no header")
    reader = csv.reader(lines[header.rows_above :], delimiter=separator, skipinitialspace=is_spaced)
    # Each row's cells and its last line, since a cell may span lines.
    records = [(cells, header.rows_above + reader.line_num - 1) for cells in reader]
    columns = list(map(fold, records[0][0]))
    added = [name for name in dict.fromkeys(name for row in rows for name in row) if fold(name) not in columns]
    if added:
        header_end = records[0][1]
        for cells, last in records:
            if body := lines[last].rstrip("\r\n"):
                tail = added if last == header_end else [""] * (len(columns) + len(added) - len(cells))
                lines[last] = separator.join([body, *tail]) + lines[last][len(body) :]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=newline)
    for row in rows:
        cells_by_name = {fold(name): as_text(value) for name, value in row.items()}
        writer.writerow([cells_by_name.get(name, "") for name in (*columns, *map(fold, added))])
    return "".join(lines) + file.getvalue()
