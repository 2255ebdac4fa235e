"""Chooses the reader for a file or for rows in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalstore.extras import needing_extra
from evalstore.formats.csv_rows import read_csv
from evalstore.formats.encodings import as_utf8, encoding_of, is_unicode
from evalstore.formats.json_rows import read_json_lines, rows_in
from evalstore.formats.limits import format_of, unpacked
from evalstore.formats.promptfoo_config import is_configuration, read_document, tests_of
from evalstore.formats.source import Batch, Source, require_file, split_part
from evalstore.values import Row, to_json
from evalstore_objects import InputError

_UNITS = {
    ".jsonl": "line",
    ".ndjson": "line",
    ".json": "item",
    ".yaml": "item",
    ".yml": "item",
    ".csv": "row",
    ".tsv": "row",
    ".txt": "row",
    ".xlsx": "row",
    ".parquet": "row",
}


def file_source(path: Path, name: str, columns: Collection[str], encoding: str | None = None) -> Source:
    """A file's rows, in the format that its ending names. `columns` are the names by which a header is known.

    Without an `encoding`, a text file's is detected.
    """
    path, sheet = split_part(path)
    kind = format_of(path)
    require_file(path, name)
    if kind not in _UNITS or (sheet and kind != ".xlsx"):
        raise InputError(f"{name}: its extension is not one that evalstore reads", f"use one of {' '.join(_UNITS)}")

    detected: set[str] = set()

    def batches() -> Iterator[Batch]:
        with unpacked(path, name) as plain:
            used = "utf-8" if kind in (".xlsx", ".parquet") else encoding_of(plain, encoding)
            if not encoding and not is_unicode(used):
                detected.add(used)
            with as_utf8(plain, name, used) as text:
                yield from _read(text, path, name, kind, columns, sheet)

    return Source(name, _UNITS[kind], batches, kind in (".csv", ".tsv", ".txt", ".xlsx"), detected)


def _read(
    path: Path, origin: Path, name: str, kind: str, columns: Collection[str], sheet: str | None
) -> Iterator[Batch]:
    """`path` is the file as plain UTF-8, which may be a copy of `origin`."""
    # The rarer formats' libraries are slow to import.
    match kind:
        case ".jsonl" | ".ndjson":
            return read_json_lines(path, name)
        case ".json" | ".yaml" | ".yml":
            document = read_document(path, name, kind)
            return rows_in(tests_of(document, origin, name, each_row) if is_configuration(document) else document, name)
        case ".xlsx":
            from evalstore.formats.xlsx_rows import read_xlsx

            return read_xlsx(path, name, columns, sheet)
        case ".parquet":
            with needing_extra(name):
                from evalstore.formats.parquet_rows import read_parquet
            return read_parquet(path, name)
    return read_csv(path, name, columns)


def memory_source(rows: Sequence[Mapping[str, Any]], name: str) -> Source:
    """Rows that were passed to the Python API, as JSON values."""

    def batches() -> Iterator[Batch]:
        plain = []
        for place, row in enumerate(rows, 1):
            try:
                plain.append({str(key): to_json(value) for key, value in row.items()})
            except AttributeError:
                raise source.error(place, f"a row must be a dict, not a {type(row).__name__}") from None
            except (TypeError, ValueError) as error:
                raise source.error(place, str(error)) from None
        yield Batch(plain, range(1, len(plain) + 1))

    source = Source(name, "item", batches)
    return source


def each_row(path: Path) -> Iterator[Row]:
    return (row for batch in file_source(path, str(path), (), "utf-8").batches() for row in batch.rows)
