"""Makes a run of outputs that were recorded elsewhere."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalstore.cases.dataset import NO_SPLIT, Dataset
from evalstore.cases.fields import Fields
from evalstore.cases.matching import inputs_agree
from evalstore.formats.source import Source
from evalstore.importers.output_files import OutputRows
from evalstore.runs.outputs import bits_for_outputs, redacted, write_outputs
from evalstore.runs.record import MAX_REPEATS, Run, RunRecord, Settings, has_steps
from evalstore.runs.sealing import seal
from evalstore.secrets.redaction import Redactor
from evalstore.store.store import Store
from evalstore.text import naturally, quoted, some
from evalstore_objects import Chunk, InputError, Partitions


def import_outputs(
    store: Store, dataset: Dataset, fields: Fields, source: Source, message: str | None, redactor: Redactor
) -> Run:
    """The run records no time, place or file name, so the same outputs are the same run on any machine."""
    with store.objects.writing() as writer, Partitions() as answers:
        labels: set[str | None] = set()
        for columns in OutputRows(source, dataset, fields):
            labels.update(columns.get("trial") or [None])
            answers.add(columns)
        if not answers.rows:
            raise InputError(f"{source.name} has no rows", "add a row with an id and an output for each answer")
        bits = bits_for_outputs(dataset, answers)
        trials = _trials(source, labels, answers, bits)
        splits = _splits_answered(dataset, answers, bits)
        asked = dataset.flags(splits)
        checked = _checked_chunks(source, dataset, asked, answers, bits)
        chunks = ((ids, redacted(chunk, redactor)) for ids, chunk in checked)
        outputs, table = write_outputs(writer, bits, chunks, trials, lambda *at: _misplaced(source, *at))
        settings = Settings(
            system="import",
            origin="imported",
            inputs=dataset.inputs_version_of(asked),
            repeats=len(trials),
            source=table.digest,
        )
        record = RunRecord(
            id=settings.run_id(),
            settings=settings,
            dataset=dataset.hash,
            outputs=outputs,
            cases=sum(asked),
            split=dataset.describe(splits),
            trials=trials if len(trials) > 1 else [],
            note=redactor.redact(message),
            labels_cover_steps=has_steps(table),
        )
        return seal(store, writer, record, f"import {Path(source.name).name}")


def _trials(source: Source, labels: set[str | None], answers: Partitions, bits: int) -> list[Any]:
    if len(labels) == 1:
        return list(labels)
    if None in labels:
        unlabelled = (
            place
            for chunk in answers.chunks(bits)
            for place, trial in zip(chunk.values("place"), chunk.values("trial"), strict=True)
            if trial is None
        )
        raise source.error(min(unlabelled), "the row has no trial, though others have", "give every row its trial")
    trials = naturally(filter(None, labels))
    is_complete = (len(trials) <= count for chunk in answers.chunks(bits) for count in Counter(chunk.ids).values())
    # Otherwise each label that a case lacks would count as a failed trial.
    if len(trials) > MAX_REPEATS or not any(is_complete):
        raise InputError(
            f"{source.name}: no case has all of the trials {some(trials)}",
            f"label every case's trials alike, such as 1, 2, 3, with at most {MAX_REPEATS:,} of them",
        )
    return trials


def _splits_answered(dataset: Dataset, answers: Partitions, bits: int) -> set[str]:
    everything = set(dataset.record.splits)
    if len(everything) <= 1:
        return everything
    found: set[str] = set()
    parts = dataset.select_in_parts([True] * len(dataset), ("id", "split"), bits)
    for cases, chunk in zip(parts, answers.chunks(bits), strict=True):
        ids = set(chunk.ids)
        found.update(split or NO_SPLIT for case, split in zip(cases["id"], cases["split"], strict=True) if case in ids)
        if found == everything:
            break
    return found or everything


def _checked_chunks(
    source: Source, dataset: Dataset, asked: list[bool], answers: Partitions, bits: int
) -> Iterator[tuple[list[str], Chunk]]:
    """Where a row gives an input beside its id, it must be that case's: the case's own text, or a prompt around it."""
    columns = ("id", "input") if "input" in answers.names else ("id",)
    for cases, chunk in zip(dataset.select_in_parts(asked, columns, bits), answers.chunks(bits), strict=True):
        if "input" in cases:
            inputs = dict(zip(cases["id"], cases["input"], strict=True))
            for case, given, place in zip(chunk.ids, chunk.values("input"), chunk.values("place"), strict=True):
                if given != "" and type(given) is type(inputs.get(case)) and not inputs_agree(given, inputs.get(case)):
                    raise source.error(
                        place,
                        f"the input {quoted(given)} is not that of the case {quoted(case)}, {quoted(inputs[case])}",
                        "the output may answer an older case; if it does not, remove the input column",
                    )
        yield cases["id"], chunk


def _misplaced(source: Source, chunk: Chunk, index: int, earlier: int | None) -> InputError:
    case, place = quoted(chunk.ids[index]), chunk.values("place")[index]
    if earlier is None:
        return source.error(place, f"no case has the id {case}", "add the case to the project, or remove the row")
    return source.error(
        place,
        f"the case {case} is already answered in {source.unit} {chunk.values('place')[earlier]}",
        "give repeated answers a trial each (1, 2, …), or remove one",
    )
