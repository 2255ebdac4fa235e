"""A run's results with a row for each trial, for a spreadsheet, a frame or another program."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalstore.analysis.samples import UNKNOWN_STATES
from evalstore.analysis.score import score
from evalstore.analysis.scored import Scored
from evalstore.analysis.usage import is_one_call
from evalstore.extras import needing_extra
from evalstore.formats.spool import Spool
from evalstore.formats.writing import json_line
from evalstore.runs.record import OUTPUT_COLUMNS
from evalstore.scorers.alignment import align
from evalstore.scorers.measures import EXEMPT, per_trial
from evalstore.scorers.tags import Annotation
from evalstore.text import as_text, counted, natural_order, spreadsheet_text
from evalstore_objects import Columns, InputError, canonical

if TYPE_CHECKING:
    import pandas
    import polars

_ROWS_AT_ONCE = 2000
_BYTES_AT_ONCE = 16 << 20
# A run that has one of these columns has them all.
_USAGE = ("input_tokens", "output_tokens", "cost", "model_calls")


class Results:
    """A measure's column is `scores.NAME`. The system's own failure has the worst value there. An unknown has none,
    and nor has a case that the measure does not apply to. The rows wait on disk."""

    def __init__(self, scored: Scored, trials: list[bool] | None = None, order: Sequence[str] = ()) -> None:
        """`trials` flags those to keep. The `summary` is of all, since a filter may select by the outcome.

        The rows follow the ids in `order`, so that they line up with a caller's own cases. Otherwise they go by id.
        """
        self.summary, self._spool = score(scored), Spool()
        self._types: dict[str, set[type]] = {}
        self._largest: dict[str, int] = {}
        ids = []
        for chunk in _chunks(scored, trials):
            ids += chunk["id"]
            for name, values in chunk.items():
                self._types.setdefault(name, set()).update(map(type, values))
                wholes = (abs(value) for value in values if type(value) is int) if int in self._types[name] else ()
                self._largest[name] = max([self._largest.get(name, 0), *wholes])
            for row in zip(*chunk.values(), strict=True):
                self._spool.append(row)
        self._order = natural_order(ids)
        if order:
            places = {case: place for place, case in enumerate(order)}
            self._order.sort(key=lambda row: places.get(ids[row], len(places)))

    def __len__(self) -> int:
        return len(self._order)

    def __repr__(self) -> str:
        return f"<Results of {self.run}: {counted(len(self), 'row')}, {counted(len(self._types), 'column')}>"

    @property
    def run(self) -> str:
        return self.summary.run

    def rows(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self._types, self._spool[place], strict=True)) for place in self._order)

    def to_pandas(self) -> "pandas.DataFrame":
        with needing_extra("a pandas frame"):
            import pandas
        return pandas.DataFrame(self._whole())

    def to_polars(self) -> "polars.DataFrame":
        with needing_extra("a Polars frame"):
            import polars
        return polars.DataFrame(self._whole())

    def csv_pieces(self) -> Iterator[bytes]:
        def piece(rows: Any) -> bytes:
            csv.writer(file := io.StringIO()).writerows(rows)
            return file.getvalue().encode()

        yield piece([map(spreadsheet_text, self._types)])
        for batch in self._flat(self._rows_that_fit(_ROWS_AT_ONCE)):
            yield piece(zip(*(map(_cell, values) for values in batch.values()), strict=True))

    def json_pieces(self) -> Iterator[bytes]:
        """A row on each line."""
        yield canonical.pretty({"run": self.summary.run, "summary": self.summary})[:-3] + b',\n  "results": ['
        for place, row in enumerate(self.rows()):
            yield b"%b\n    %b" % (b"," if place else b"", json_line(row))
        yield b"\n  ]\n}\n"

    def write(self, path: str | Path) -> None:
        """In the format that its ending names."""
        path = Path(path)
        ending = path.suffix.lower()
        if ending not in (".csv", ".json", ".parquet"):
            raise InputError(f"{path}: its extension is not a format for results", "use .csv, .json or .parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        if ending == ".parquet":
            return self._write_parquet(path)
        with open(path, "wb") as file:
            if ending == ".csv":
                # The mark tells Excel that it is UTF-8.
                file.write(codecs.BOM_UTF8)
            return file.writelines(self.csv_pieces() if ending == ".csv" else self.json_pieces())

    def _write_parquet(self, path: Path) -> None:
        with needing_extra(str(path)):
            import pyarrow.parquet
        kinds = {float: "float64", bool: "bool", int: "int64", str: "string"}
        schema = pyarrow.schema([(name, kinds[self._type_of(name)]) for name in self._types])
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for batch in self._flat(self._rows_that_fit(10 * _ROWS_AT_ONCE)):
                writer.write_table(pyarrow.table(batch, schema=schema))

    def _type_of(self, name: str) -> type:
        """Numbers, flags, or else text."""
        kinds, largest = self._types[name] - {type(None)}, self._largest[name]
        if kinds == {float} or (kinds == {int, float} and largest < 2**53):
            return float
        return bool if kinds == {bool} else int if kinds == {int} and largest < 2**63 else str

    def _whole(self) -> Columns:
        return next(self._flat(len(self))) if self._order else {name: [] for name in self._types}

    def _rows_that_fit(self, most: int) -> int:
        """How many are written at once."""
        return min(most, 1 + _BYTES_AT_ONCE * len(self) // max(1, self._spool.byte_count))

    def _flat(self, size: int) -> Iterator[Columns]:
        """Batches in which each column has one type."""
        makers: list[Any] = [_text if kind is str else kind for kind in map(self._type_of, self._types)]
        for start in range(0, len(self), size):
            columns = zip(*map(self._spool.__getitem__, self._order[start : start + size]), strict=True)
            yield {
                name: [None if value is None else make(value) for value in values]
                for name, make, values in zip(self._types, makers, columns, strict=True)
            }


def _text(value: Any) -> str:
    return as_text(value).encode(errors="backslashreplace").decode()


def _cell(value: Any) -> Any:
    guarded = spreadsheet_text(value) if type(value) is str else value
    return guarded if guarded is value or not re.fullmatch(r"-\d+(\.\d+)?", value) else value


def _annotation_text(own: Annotation | None, name: str) -> str | None:
    if own is None:
        return None
    if name == "note":
        return "\n".join(f"{note.author}: {note.text}" for note in own.notes) or None
    return (", ".join(own.tags) or None) if name == "tag" else own.failure_class


def _chunks(scored: Scored, kept: list[bool] | None) -> Iterator[Columns]:
    [run], dataset = scored.runs, scored.dataset
    recorded = [name for name in OUTPUT_COLUMNS if name in run.outputs and name not in ("output", "error", "scores")]
    usage = _USAGE if any(name in recorded for name in _USAGE) else ()
    [annotations] = scored.annotations
    annotated = [
        name for name in ("tag", "class", "note") if any(_annotation_text(own, name) for own in annotations.values())
    ]
    for chunk in align(run, dataset, ["output", *recorded], bits=run.outputs.bits):
        rows = chunk.rows
        columns: Columns = {"id": [], "trial": run.trial_labels * len(rows)}
        for name, values in chunk.cases(dataset.columns).items():
            is_taken = name in ("trial", "output", "error", *recorded, *usage)
            columns[f"case.{name}" if is_taken else dataset.spelling(name)] = per_trial(values, run.repeats)
        columns |= {name: chunk.columns[name] for name in ("output", "error")}
        trials = range(rows.start * run.repeats, rows.stop * run.repeats)
        for measure in scored.scores[0].measures:
            scope = measure.scope
            no_value = [None if state in UNKNOWN_STATES else measure.scale.worst for state in chunk.states]
            columns[f"scores.{measure.name}"] = [
                None if scope and scope[trial // run.repeats] == EXEMPT else empty if value is None else value
                for trial, value, empty in zip(
                    trials, measure.values[trials.start : trials.stop], no_value, strict=True
                )
            ]
        columns |= {name: chunk.columns[name] for name in recorded}
        columns |= {name: [None] * len(trials) for name in usage if name not in recorded}
        if usage and is_one_call(run):
            columns["model_calls"] = [None if tokens is None else 1 for tokens in columns["input_tokens"]]
        for name in annotated:
            columns[f"failure.{name}"] = [_annotation_text(annotations.get(trial), name) for trial in trials]
        chosen = per_trial(scored.shared[rows.start : rows.stop], run.repeats)
        if kept is not None:
            chosen = kept[trials.start : trials.stop]
        yield {name: list(compress(values, chosen)) for name, values in columns.items()}
