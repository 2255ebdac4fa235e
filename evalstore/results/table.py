"""A run's results with a row for each trial, for a spreadsheet, a frame or another program."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from evalstore.extras import needing_extra
from evalstore.results.figures import trial_rows
from evalstore.results.score import Score, score
from evalstore.results.scored import Scored
from evalstore.runs.record import OUTPUT_COLUMNS
from evalstore.scoring.alignment import align
from evalstore.scoring.measures import EXEMPT, per_trial
from evalstore.text import as_text, natural_key, spreadsheet_text
from evalstore_objects import Columns, InputError, canonical

if TYPE_CHECKING:
    import pandas
    import polars


class Results(Struct, frozen=True):
    """A measure's column is `scores.NAME`. An error has the worst value there, as in the mean, and a case that the
    measure does not apply to has none."""

    summary: Score
    columns: Columns

    def rows(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, values, strict=True)) for values in zip(*self.columns.values(), strict=True))

    def to_pandas(self) -> "pandas.DataFrame":
        with needing_extra("a pandas frame"):
            import pandas
        return pandas.DataFrame(self._flat())

    def to_polars(self) -> "polars.DataFrame":
        with needing_extra("a Polars frame"):
            import polars
        return polars.DataFrame(self._flat())

    def to_csv(self) -> bytes:
        file = io.StringIO()
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_text, self.columns))
        writer.writerows(map(_cell, values) for values in zip(*self._flat().values(), strict=True))
        return file.getvalue().encode()

    def to_json(self) -> bytes:
        return canonical.pretty({"run": self.summary.run, "summary": self.summary, "results": list(self.rows())})

    def write(self, path: Path) -> None:
        """In the format that its ending names."""
        ending = path.suffix.lower()
        if ending not in (".csv", ".json", ".parquet"):
            raise InputError(f"{path}: its ending names no format for results", "use .csv, .json or .parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        if ending == ".parquet":
            with needing_extra(str(path)):
                import pyarrow.parquet
            pyarrow.parquet.write_table(pyarrow.table(self._flat()), path)
        else:
            # The mark tells Excel that it is UTF-8.
            path.write_bytes(self.to_json() if ending == ".json" else b"\xef\xbb\xbf" + self.to_csv())

    def _flat(self) -> Columns:
        return {name: _of_one_type(values) for name, values in self.columns.items()}


def _of_one_type(values: list[Any]) -> list[Any]:
    """Numbers, flags, or else text, with structured values as JSON."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float} and all(abs(value) < 2**53 for value in values if type(value) is int):
        return [None if value is None else float(value) for value in values]
    if kinds in ({float}, {bool}) or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return values
    return [None if value is None else as_text(value).encode(errors="backslashreplace").decode() for value in values]


def _cell(value: Any) -> Any:
    is_text = isinstance(value, str) and not re.fullmatch(r"-\d+(\.\d+)?", value)
    return spreadsheet_text(value) if is_text else value


def results(scored: Scored) -> Results:
    summary, [run], dataset = score(scored), scored.runs, scored.dataset
    rows = sorted(scored.rows, key=lambda row: natural_key(dataset.ids[row]))
    trials = trial_rows(rows, run.repeats)
    recorded = [
        name for name in OUTPUT_COLUMNS if name in ("output", "error") or (name in run.outputs and name != "scores")
    ]
    columns: Columns = {"id": [], "trial": run.trial_labels * len(rows)}
    for name in dataset.columns:
        values = dataset.table.column(name)
        label = f"case.{name}" if name in (*recorded, "trial") else dataset.spelling(name)
        columns[label] = per_trial([values[row] for row in rows], run.repeats)
    whole: Columns = {name: [] for name in recorded}
    for chunk in align(run, dataset, recorded):
        for name, values in whole.items():
            values += chunk.columns[name]
    picked = {name: [values[trial] for trial in trials] for name, values in whole.items()}
    columns |= {name: picked.pop(name) for name in ("output", "error")}
    for measure in scored.scores[0].measures:
        worst, scope = measure.scale.worst, measure.scope
        columns[f"scores.{measure.name}"] = [
            None
            if scope and scope[trial // run.repeats] == EXEMPT
            else worst
            if (value := measure.values[trial]) is None
            else value
            for trial in trials
        ]
    return Results(summary, columns | picked)
