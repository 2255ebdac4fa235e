"""Makes a run of another tool's log, with the log's own cases."""

import io
import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import astuple, replace

from evalstore.cases.conditions import CASE_RULE_FIELDS
from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import ROLES, derived_id
from evalstore.cases.loading import write_dataset
from evalstore.cases.matching import content_of, inputs_agree
from evalstore.formats.columns import MAX_COLUMNS, parse_id
from evalstore.formats.source import fold
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.importers.registry import reading
from evalstore.runs.outputs import bits_for_outputs, redacted, write_outputs
from evalstore.runs.record import MAX_REPEATS, Run, RunRecord, Settings, has_steps, outputs_digest
from evalstore.runs.sealing import seal
from evalstore.secrets.redaction import Redactor
from evalstore.store.store import Store
from evalstore.systems.calls import TrialResult
from evalstore.systems.snapshot import Tree
from evalstore.text import naturally, quoted
from evalstore.values import TOO_DEEP, Row, too_deep
from evalstore_objects import Chunk, Columns, Hash, InputError, ObjectWriter, Partitions
from evalstore_objects.objects import hash_of_file

_BATCH = 500
_MAX_KEPT_BYTES = 512 << 20
_NUMBERS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost", "latency")


class _Tally:
    """What is known only once all of a log's trials are read: their labels, their models, and the scores they lack."""

    def __init__(self) -> None:
        self.trials: set[str] = set()
        self.models: set[str] = set()
        self._answers = 0
        self._scores: Counter[str] = Counter()

    def add(self, results: Columns, batch: list[LoggedTrial]) -> None:
        self.trials.update(results["trial"])
        self.models.update(filter(None, results.get("model", ())))
        answers = [sample.result for sample in batch if sample.result.error is None]
        self._answers += len(answers)
        self._scores.update(name for answer in answers for name in answer.scores or ())

    def skipped(self) -> dict[str, int]:
        return {name: self._answers - count for name, count in sorted(self._scores.items()) if count < self._answers}


def import_log(
    store: Store,
    current_cases: Callable[[], Dataset | None],
    logged: LoggedRun,
    name: str,
    message: str | None,
    redactor: Redactor,
) -> Run:
    """Stores and seals a log's run. `name` is how messages name the log.

    `current_cases` gives the project's cases, or None if it has none. The run is on those if they include all of the
    log's, and on the log's own otherwise.
    """
    # This teaches the redactor the keys that the log's settings hold.
    redactor.without_credentials(logged.settings)
    info = logged.info
    info = replace(
        info,
        params=redactor.without_credentials(info.params),
        **redactor.redact({"part": info.part, "model": info.model, "prompt": info.prompt}),
    )
    with store.objects.writing() as writer, Partitions() as cases, Partitions() as answers:
        with reading(name):
            known = _known_cases(current_cases(), logged)
            tally = _read(logged, name, known, redactor, cases, answers)
        trials = naturally(tally.trials)
        if not answers.rows:
            raise InputError(
                f"{name} has no samples{''.join(f'; {each}' for each in info.incomplete)}",
                "run it again, with the logging of samples on",
            )
        if len(trials) > MAX_REPEATS:
            raise InputError(
                f"{name} has more than {MAX_REPEATS:,} trials of a case",
                "split the log, or import fewer trials as a table",
            )

        def answered_twice(chunk: Chunk, index: int, _: int | None) -> InputError:
            return InputError(
                f"{name} answers the case {quoted(chunk.ids[index])} twice", "give each of its cases an id of its own"
            )

        attachments = {path: writer.put("file", content) for path, content in logged.attachments.items()}
        dataset_hash = write_dataset(writer, cases, {}, attachments, InputError)
        writer.flush()
        dataset = Dataset(store.objects, dataset_hash)
        bits = bits_for_outputs(dataset, answers)
        asked = dataset.select_in_parts([True] * len(dataset), ["id"], bits)
        chunks = (
            (own["id"], redacted(chunk, redactor)) for own, chunk in zip(asked, answers.chunks(bits), strict=True)
        )
        outputs, table = write_outputs(writer, bits, chunks, trials, answered_twice)
        incomplete = list(info.incomplete)
        if answers.rows < (logged.planned or 0):
            incomplete.append(f"it has {answers.rows:,} of its {logged.planned:,} samples")
        skipped = redactor.redact(tally.skipped() if logged.may_skip else info.skipped)
        info = replace(info, incomplete=incomplete, skipped=skipped, has_own_cases=known is None)
        settings = Settings(
            system="import",
            origin="imported",
            inputs=dataset.inputs_version,
            repeats=len(trials),
            source=outputs_digest(table),
            log=info,
        )
        record = RunRecord(
            id=settings.run_id(),
            settings=settings,
            dataset=dataset_hash,
            outputs=outputs,
            cases=len(dataset),
            split="all",
            trials=trials if len(trials) > 1 else [],
            note=redactor.redact(message),
            resolved_models=sorted(redactor.redact(list(tally.models))),
            source_files=_keep_files(writer, logged.files, redactor)
            if logged.keeps_files and not store.is_scratch
            else None,
            labels_cover_steps=has_steps(table),
        )
        return seal(store, writer, record, f"import {Path(name).name}")


def _known_cases(dataset: Dataset | None, logged: LoggedRun) -> dict[Any, Row] | None:
    """The project's case for each of the log's, by the log's key for it. None unless each has one of its own."""
    if dataset is None:
        return None
    by_id = {case["id"]: case for case in dataset.cases()}
    by_content: dict[str, list[Row]] = {}
    for case in by_id.values():
        by_content.setdefault(derived_id(content_of(case["input"])), []).append(case)
    known: dict[Any, Row] = {}
    for sample in logged.samples():
        if (key := sample.case_key) in known:
            continue
        # A position is an id only where the input bears it out.
        named = by_id.get(str(sample.position)) if sample.id is None else by_id.get(parse_id(sample.id))
        forms = (sample.input, *sample.other_inputs)
        alike = next(filter(None, (by_content.get(derived_id(content_of(form))) for form in forms)), None)
        if (
            named
            and any(inputs_agree(form, named["input"]) for form in forms)
            and not (sample.id is None and (alike or sample.input is None))
        ):
            known[key] = named
        elif alike:
            known[key] = alike.pop(0)
        else:
            return None
    return known if len({case["id"] for case in known.values()}) == len(known) else None


def _read(
    logged: LoggedRun,
    name: str,
    known: dict[Any, Row] | None,
    redactor: Redactor,
    cases: Partitions,
    answers: Partitions,
) -> _Tally:
    """Adds the log's cases to `cases` and its trials to `answers`."""
    ids: dict[Any, str] = {}
    copies: Counter[str] = Counter()
    tally = _Tally()
    samples = iter(logged.samples())
    while batch := list(islice(samples, _BATCH)):
        new_cases, case_ids = [], []
        for sample in batch:
            if (key := sample.case_key) not in ids:
                case = known[key] if known else _case(sample, copies)
                ids[key] = case["id"]
                if redactor or known:
                    case = {fold(field): value for field, value in redactor.redact(case).items()}
                new_cases.append(case)
            case_ids.append(ids[key])
        if new_cases:
            fields = sorted(set[str]().union(*new_cases))
            cases.add(_within_limits({field: [case.get(field) for case in new_cases] for field in fields}, name))
        results = _result_columns(batch, name)
        results["id"] = case_ids
        answers.add(results)
        tally.add(results, batch)
    return tally


def _case(sample: LoggedTrial, copies: Counter[str]) -> Row:
    """A trial's case. Without an id it is named by its input, and `copies` counts those that have the same one."""
    # A log's own field must not pass for a split or a rule of ours.
    fields = {fold(key): value for key, value in sample.fields.items()}
    case = {
        f"original_{key}" if key in (*ROLES, *CASE_RULE_FIELDS) else key: value
        for key, value in fields.items()
        if value != ""
    }
    if sample.id is None:
        own = derived_id(content_of(sample.input))
        copies[own] += 1
        case["id"] = own if copies[own] == 1 else f"{own}-{copies[own]}"
        case["position"] = sample.position
    else:
        case["id"] = parse_id(sample.id)
    return case | {"input": sample.input, "expected": None if sample.expected == "" else sample.expected}


def _result_columns(batch: list[LoggedTrial], name: str) -> Columns:
    """The fields of the results that any trial has, and `trial`. An amount that cannot be one is dropped."""
    columns: Columns = {"trial": [str(1 if sample.trial is None else sample.trial) for sample in batch]}
    results = [astuple(sample.result) for sample in batch]
    for field, values in zip(TrialResult.__struct_fields__, zip(*results, strict=True), strict=True):
        if values.count(None) < len(values):
            columns[field] = list(values)
    _within_limits(columns, name)
    for field in columns.keys() & _NUMBERS:
        columns[field] = [
            value if isinstance(value, int | float) and 0 <= value < math.inf else None for value in columns[field]
        ]
    return columns


def _within_limits(columns: Columns, name: str) -> Columns:
    if len(columns) > MAX_COLUMNS or any(map(too_deep, columns.values())):
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} fields, or {TOO_DEEP}", "import its outputs as a table")
    return columns


def _keep_files(writer: ObjectWriter, files: list[Path], redactor: Redactor) -> Hash:
    """Stores the log's files as a tree. One that is too large is only hashed."""
    large = [file for file in files if file.stat().st_size > _MAX_KEPT_BYTES]
    hashes = {
        file.name: hash_of_file("file", file) if file in large else writer.put("file", _without_keys(file, redactor))
        for file in files
    }
    return writer.save("tree", Tree(hashes, [file.name for file in large]))


def _without_keys(file: Path, redactor: Redactor) -> bytes:
    """The file's bytes, with a marker in place of each key. An archive is packed anew only if it holds one."""
    data = file.read_bytes()
    if not redactor or file.suffix.lower() not in (".eval", ".gz"):
        return redactor.redact_bytes(data)
    if file.suffix.lower() == ".gz":
        import gzip

        plain = gzip.decompress(data)
        return gzip.compress(redactor.redact_bytes(plain), mtime=0) if redactor.is_in(plain) else data
    from evalstore.importers.archives import open_archive

    with open_archive(file, file.name) as archive:

        def members() -> Iterator[tuple[Any, bytes]]:
            return ((member, archive.read(member)) for member in archive.infolist())

        if not any(redactor.is_in(content) for _, content in members()):
            return data
        with type(archive)(clean := io.BytesIO(), "w") as copy:
            for member, content in members():
                copy.writestr(member, redactor.redact_bytes(content))
    return clean.getvalue()
