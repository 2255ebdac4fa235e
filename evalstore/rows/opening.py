"""Chooses the reader for a file or for rows in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.rows.csv_rows import read_csv
from evalstore.rows.json_rows import read_json, read_json_lines
from evalstore.rows.source import Batch, Source
from evalstore.values import to_json
from evalstore_objects import InputError


def file_source(path: Path, name: str, columns: Collection[str]) -> Source:
    """`columns` are the names by which a table's header is known."""
    if not path.is_file():
        raise InputError(f"{name}: {'this is a folder, not a file' if path.is_dir() else 'no such file'}")
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return Source(name, "line", partial(read_json_lines, path, name))
        case ".json":
            return Source(name, "item", partial(read_json, path, name))
        case ".csv" | ".tsv":
            return Source(name, "row", partial(read_csv, path, name, columns), text_cells=True)
    raise InputError(f"{name}: its ending names no format that evalstore reads", "use .jsonl, .json, .csv or .tsv")


def memory_source(rows: Sequence[Mapping[str, Any]], name: str) -> Source:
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
