"""Turns bugs and production feedback into dev cases in the user's own file."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalstore.cases.appending import APPENDABLE, TABLES, appended
from evalstore.cases.attaching import Attacher
from evalstore.cases.conditions import CASE_RULE_FIELDS
from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import HOLDOUT, ROLES, Fields, derived_id
from evalstore.cases.files import case_files
from evalstore.cases.parsing import case_columns
from evalstore.cases.reshaping import chat_in
from evalstore.formats.columns import by_column
from evalstore.formats.encodings import encoding_of
from evalstore.formats.opening import file_source, memory_source
from evalstore.formats.otlp import is_otlp
from evalstore.formats.source import Source, fold, rows_of
from evalstore.importers.base import LoggedRun, LoggedTrial
from evalstore.importers.chat_logs import read_chat_log
from evalstore.importers.otlp import traces_in
from evalstore.importers.production import RandomSample, as_sample, cases_source
from evalstore.project.current_cases import CurrentCases
from evalstore.project.opened import OpenProject
from evalstore.store.attachments import MARK, replace_attachments
from evalstore.store.store import scratch_store
from evalstore.text import as_text, tidy
from evalstore.values import Row
from evalstore_objects import InputError, canonical
from evalstore_objects.disk import replacing, sync_folder
from evalstore_objects.objects import hash_of_file

_FORMULA = re.compile(r"\s*(?:=|[@+-][^\s(|]*[(|])")
_OWN_FILE = 'make an empty feedback.jsonl, and add it to the list in [cases] path, as in ["FILE", "feedback.jsonl"]'


class Skipped(Struct, frozen=True):
    source: str
    reason: str


class Feedback(Struct, frozen=True):
    file: str
    added: list[str]
    skipped: list[Skipped]


class OfferedRows(NamedTuple):
    source: Source
    fields: Fields
    # The chat log that they come from, which holds their attachments.
    log: LoggedRun | None = None


def offered_rows(
    project: OpenProject,
    rows: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    fields: Fields | None,
    size: int | None,
    seed: int,
) -> OfferedRows:
    """Without `fields`, the columns are named as in the case file, or else `input`, `expected` and so on."""
    own, sample = project.cases.config.fields, as_sample(size, seed)
    if not isinstance(rows, str | os.PathLike):
        source = memory_source(list(rows), "feedback")
    elif is_otlp(path := Path(rows)):
        traces = _logged_cases(project, traces_in(path, str(path)), str(path), "trace", sample)
        return OfferedRows(traces, fields or Fields())
    else:
        source = file_source(path, os.fspath(rows), [*(fields or own).columns(), *ROLES])
    first = next(by_column(source), None)
    is_like_cases = bool(first and all(name in first for name in own.columns_for("input")))
    # Unless the project's fields take a chat apart, its replies would be sent along.
    if not fields and (chats := read_chat_log(source)) and (not is_like_cases or own.input == chats.column):
        logged = chats.as_run(Path(source.name), sample)
        return OfferedRows(_logged_cases(project, logged, source.name, "chat", sample), Fields(), logged)
    return OfferedRows(sample.of_source(source) if sample else source, fields or (own if is_like_cases else Fields()))


def _logged_cases(project: OpenProject, logged: LoggedRun, name: str, unit: str, sample: RandomSample | None) -> Source:
    """Each input is in the form that the project's own cases have, as far as it can be."""
    usual = next(iter(project.cases.dataset().cases()), {}).get("input")
    script = _script_field(project)

    def fitted(trial: LoggedTrial) -> LoggedTrial:
        source = {} if trial.id is None else {"source": f"{name}, {unit} {trial.id}"}
        return trial._replace(input=_like(usual, trial.input, script), fields=trial.fields | source)

    drawn = sample.of_run(logged) if sample else logged
    return cases_source(drawn._replace(samples=lambda: map(fitted, drawn.samples())), name, unit)


def _script_field(project: OpenProject) -> str | None:
    users = (system.user for system in project.config.systems.values() if system.user)
    return next((user.script for user in users if user.script), None)


def _has_parts(given: Any) -> bool:
    """Whether it is a chat in which a message is more than a text."""
    return type(given) is list and any(type(each) is dict and type(each.get("content")) is list for each in given)


def _like(usual: Any, given: Any, script: str | None) -> Any:
    """`script` is the field in which the project's inputs list the user's turns."""
    if type(given) is list and script and not _has_parts(given):
        given = {"turns": [turn["content"] for turn in chat_in(given) or () if turn["role"] == "user"]}
    turns = [given] if type(given) is str else given.get("turns") if type(given) is dict and len(given) == 1 else None
    if type(turns) is not list or not turns:
        return given
    if script:
        return {script: turns} if type(usual) is dict else turns
    if len(turns) > 1:
        return [{"role": "user", "content": turn} for turn in turns]
    is_one_text = type(usual) is dict and [type(value) for value in usual.values()] == [str]
    return dict.fromkeys(usual, turns[0]) if is_one_text else turns[0]


def add_feedback(project: OpenProject, offered: OfferedRows, origin: str | None, *, dry_run: bool) -> Feedback:
    """A log's attachments must be in the project for its cases to be read. Only those of the new cases stay."""
    files: Mapping[str, bytes] = {}
    if offered.log:
        next(iter(offered.log.samples()), None)  # This finds them.
        files = offered.log.attachments
    unused = {name for name in files if not (project.root / name).exists()}
    try:
        for name in unused:
            (project.root / name).parent.mkdir(exist_ok=True)
            (project.root / name).write_bytes(files[name])
        feedback, cases = _add_cases(project, offered.source, offered.fields, origin, dry_run=dry_run)
        if files and not dry_run:
            replace_attachments([case["input"] for case in cases], lambda mark: unused.discard(mark[MARK]))
        return feedback
    finally:
        for name in unused:
            (project.root / name).unlink(missing_ok=True)
            with suppress(OSError):
                (project.root / name).parent.rmdir()


def _add_cases(
    project: OpenProject, source: Source, fields: Fields, origin: str | None, *, dry_run: bool
) -> tuple[Feedback, list[Row]]:
    """The file is replaced only once its new text has been read back, with every old case as it was."""
    project = project.over_scratch()
    name, path = _target(project)
    before, dataset = hash_of_file("file", path), project.cases.dataset()
    cases: list[Row] = []
    skipped = []
    with project.environment() as redactor:
        offered = list(map(redactor.redact, _offered(project, dataset, source, fields, origin)))
        wanted, taken = {_likeness(case["input"]) for case in offered}, {case["id"] for case in offered}
        known = {key: case for case in dataset.cases() if (key := _likeness(case["input"])) in wanted}
        taken.intersection_update(case for chunk in dataset.table.chunks(["id"]) for case in chunk["id"])
        for case in offered:
            likeness = _likeness(case["input"])
            if reason := _objection(project, case, known.get(likeness), path):
                skipped.append(Skipped(case["source"], reason))
                continue
            case["id"] = derived_id(case["input"]) if case["id"] in taken else case["id"]
            known[likeness] = case
            taken.add(case["id"])
            cases.append(case)
    if cases:
        pieces = _checked(project, name, path, cases)
        if hash_of_file("file", path) != before:
            raise InputError(f"{name} changed while it was being read", "repeat the command")
        if not dry_run:
            _replace(path.resolve(), pieces)
    return Feedback(name, [case["id"] for case in cases], skipped), cases


def _target(project: OpenProject) -> tuple[str, Path]:
    """The last case file that can be added to."""
    paths = [path for path in project.cases.config.paths if not path.startswith("hf://")]
    files = [each for each in case_files(project.root, paths).items() if each[1].suffix.lower() in APPENDABLE]
    if not files or project.config.cases is None:
        raise InputError("no case file is in a text format, so none can be added to without rewriting it", _OWN_FILE)
    return files[-1]


def _likeness(value: Any) -> str:
    return " ".join(tidy(as_text(value)).casefold().split())


def _offered(
    project: OpenProject, dataset: Dataset, source: Source, fields: Fields, origin: str | None
) -> Iterator[Row]:
    """With only the fields that cases have: the rest of a row of feedback may be personal."""
    kept = {*ROLES, *CASE_RULE_FIELDS, *dataset.other_fields, "source"} - {"split"}
    split = {"split": "dev"} if "split" in dataset.table else {}
    with project.store.objects.writing() as writer:
        for batch in by_column(source):
            columns = case_columns(batch, fields, {}, Attacher(writer, project.root, []))
            rows = rows_of({name: values for name, values in columns.items() if name in kept}, keep_null="input")
            for place, row in zip(batch.places, rows, strict=True):
                yield row | split | {"source": row.get("source") or origin or f"{source.name}, {source.unit} {place}"}


def _objection(project: OpenProject, case: Row, like: Row | None, path: Path) -> str | None:
    if like and like.get("split") == HOLDOUT:
        return "the holdout has this input"
    if not like and _script_field(project) and _has_parts(case["input"]):
        return "it has an image or another file, which a scripted user cannot send"
    if like:
        differs = "expected" in case and as_text(case["expected"]) != as_text(like.get("expected"))
        return f"the case {like['id']} has this input" + (", with another expected" if differs else "")
    for name, scorer in project.config.scorers.items():
        if list(scorer.unlabelled({field: [value] for field, value in case.items()})):
            return f"it has no expected, which the scorer {name} needs"
    if path.suffix.lower() in TABLES and any(_FORMULA.match(as_text(value)) for value in case.values()):
        return f"a spreadsheet would take it for a formula; {_OWN_FILE}"
    return None


def _as_written(case: Row, fields: Fields, spellings: dict[str, str]) -> Row:
    """Under the file's own names. A file without ids gets none."""
    row: Row = {}
    for name, value in case.items():
        column = getattr(fields, name) if name in ROLES else name
        if not isinstance(column, str):
            row |= {part: value[part] for part in column}
        elif name != "id" or not spellings or fold(column) in spellings:
            row[spellings.get(fold(column), column)] = value
    return row


def _checked(project: OpenProject, name: str, path: Path, cases: list[Row]) -> list[bytes]:
    fields, old = project.cases.config.fields, project.cases.dataset()
    encoding = encoding_of(path, project.cases.config.encoding)
    batches = by_column(file_source(path, name, fields.columns(), encoding))
    spellings = {fold(column): column for batch in batches for column in batch.found()}
    if spellings and fold(fields.id) not in spellings:
        for case in cases:
            case["id"] = derived_id(case["input"])
    try:
        rows = [_as_written(case, fields, spellings) for case in cases]
        pieces = appended(path.read_bytes(), encoding, path.suffix.lower(), rows, fields.columns())
        with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
            trial = Path(folder, path.name)
            with open(trial, "wb") as file:
                file.writelines(pieces)
            paths = [
                str(trial if each == path else each)
                for each in case_files(project.root, project.cases.config.paths).values()
            ]
            config = replace(project.config, cases=replace(project.cases.config, path=paths))
            new = CurrentCases(project.root, scratch_store(), config, None).dataset()
    except (ValueError, LookupError, TypeError, InputError) as error:
        raise InputError(f"{name} cannot hold the new cases, and is unchanged: {error}", _OWN_FILE) from None
    ids = {case["id"] for case in cases}
    is_added = list(map(ids.__contains__, new.ids))
    added = {case["id"]: case for chunk in new.select(is_added, new.columns) for case in new.cases_in(chunk)}
    # Both are in the one order that ids give.
    kept = (case for case in new.cases() if case["id"] not in ids)
    is_whole = all(starmap(canonical.same, zip_longest(old.cases(), kept)))
    if not is_whole or not all(
        as_text(case.get(part)) == as_text(added.get(case["id"], {}).get(part))
        for case in cases
        for part in ("input", "expected", "split")
    ):
        raise InputError(f"{name} would not read back as it should with the new cases, and is unchanged", _OWN_FILE)
    return pieces


def _replace(path: Path, pieces: list[bytes]) -> None:
    with replacing(path) as file:
        shutil.copymode(path, file.name)
        file.writelines(pieces)
    sync_folder(path.parent)
