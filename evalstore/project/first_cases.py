"""Reads the file, data set or log that `init` starts from, before its columns are known."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from evalstore.cases.fields import Fields
from evalstore.cases.files import case_files
from evalstore.cases.guessing import lacks_header
from evalstore.cases.logged_chats import logged_chats
from evalstore.cases.promptfoo import with_promptfoo_tests
from evalstore.cases.reshaping import reshaped
from evalstore.formats.opening import file_source
from evalstore.formats.promptfoo_config import included_files
from evalstore.formats.source import Batch, Source, split_part
from evalstore.formats.writing import json_line
from evalstore.importers.chat_logs import ChatLog, read_chat_log
from evalstore.importers.production import RandomSample
from evalstore.importers.registry import runs_in
from evalstore.project.config import Config
from evalstore.project.current_cases import encoding_notes
from evalstore.project.opened import OpenProject
from evalstore.secrets.environment import project_environment
from evalstore.secrets.shapes import without_keys
from evalstore.store.store import scratch_store
from evalstore.text import as_text, natural_key
from evalstore.values import Row
from evalstore_objects import InputError


class FirstCases(NamedTuple):
    """The rows of each source, the `paths` by which the project will name them, and the `files` to write for that."""

    batches: list[tuple[Source, Batch]]
    paths: list[str]
    files: dict[str, bytes]
    notes: list[str]
    is_log: bool = False
    sample: RandomSample | None = None
    # What a log shows of the app that wrote it.
    system_prompt: str | None = None
    # The files that a log's cases name, which are not in the folder yet.
    attachments: Mapping[str, bytes] = {}

    @property
    def rows(self) -> list[Row]:
        return [row for _, batch in self.batches for row in batch.rows]

    def at(self, indexes: list[int]) -> str:
        """Where these of the `rows` are, as in "cases.csv, rows 3, 8"."""
        wanted, start, parts = set(indexes), 0, []
        for source, batch in self.batches:
            if places := [place for index, place in enumerate(batch.places, start) if index in wanted]:
                parts.append(f"{source.name}, {source.at(places)}")
            start += len(batch.rows)
        return "; ".join(parts)


def read_first_cases(folder: Path, given: str, sample: RandomSample | None = None) -> FirstCases:
    path = split_part(Path(given))[0]
    if path.exists() and runs_in(path) is not None:
        return _from_log(folder, given, sample)
    files = case_files(Path(), [given])
    if path.is_file() and (log := _production_log(files)):
        return _from_log(folder, given, sample, log.system_prompt)
    batches = [_read(file, name) for name, file in files.items()]
    cases = FirstCases(batches, [given], {}, encoding_notes(source for source, _ in batches))
    chats = logged_chats(cases.rows)
    if sample:
        rows = reshaped(chats or cases.rows) or chats or cases.rows
        return _rewritten(folder, [rows[at] for at in sample.of_rows(rows)], cases.notes)
    if rewritten := reshaped(chats or cases.rows) or chats:
        note = f"the chats or lists of {given} were rewritten in the usual form, so the project reads a copy"
        return _rewritten(folder, rewritten, [*cases.notes, note])
    if given.startswith("hf://"):
        return cases
    paths, copies = [], {}
    for file in files.values():
        path, sheet = split_part(file)
        name = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
        # A file that names others is read where it is, since its copy would not find them.
        if not path.resolve().is_relative_to(folder.resolve()) and not included_files(path):
            name = path.name
            if name in copies:
                raise InputError(f"{given} matches two files named {name}", "start the project in a folder above them")
            copies[name] = path.read_bytes()
        paths.append(f"{name}#{sheet}" if sheet else name)
    named = [(source._replace(name=name), batch) for name, (source, batch) in zip(paths, batches, strict=True)]
    return cases._replace(batches=named, paths=paths, files=copies)


def _production_log(files: dict[str, Path]) -> ChatLog | None:
    name, file = next(iter(files.items()))
    try:
        log = read_chat_log(file_source(file, name, Fields().columns()))
    except InputError:
        return None  # Reading it as cases either copes, or says why not.
    return log if log and log.is_from_production else None


def _from_log(folder: Path, given: str, sample: RandomSample | None, system_prompt: str | None = None) -> FirstCases:
    store = scratch_store()
    paths = OpenProject(Path.cwd(), store, Config()).paths
    dataset = paths.import_run(Path(given), None, sample).dataset
    ordered = sorted(dataset.cases(), key=lambda case: natural_key(as_text(case.get("position", case["id"]))))
    with project_environment(folder) as redactor:
        rows = [{key: redactor.redact(value) for key, value in case.items() if key != "position"} for case in ordered]
        system_prompt = redactor.redact(without_keys(system_prompt))
    attachments = {path: store.objects.get(name, "file") for path, name in dataset.record.attachments.items()}
    cases = _rewritten(folder, rows, paths.notes)
    return cases._replace(is_log=True, sample=sample, system_prompt=system_prompt, attachments=attachments)


def _rewritten(folder: Path, rows: list[Row], notes: list[str]) -> FirstCases:
    name = "cases.jsonl" if not (folder / "cases.jsonl").exists() else "cases.rewritten.jsonl"
    batch = Batch(rows, range(1, len(rows) + 1))
    content = b"".join(json_line(row) + b"\n" for row in rows)
    return FirstCases([(Source(name, "line", lambda: iter([batch])), batch)], [name], {name: content}, notes)


def _read(path: Path, name: str) -> tuple[Source, Batch]:
    source = with_promptfoo_tests(file_source(path, name, Fields().columns()))
    numbered = file_source(path, name, ["column 1"])
    try:
        batch = _whole(source)
    except InputError:
        # A first row of values may have one twice, which a header may not.
        if source.text_cells and lacks_header([dict.fromkeys((batch := _whole(numbered)).rows[0].values())]):
            return numbered, batch
        raise
    return (numbered, _whole(numbered)) if source.text_cells and lacks_header(batch.rows) else (source, batch)


def _whole(source: Source) -> Batch:
    batches = list(source.batches())
    rows = [row for batch in batches for row in batch.rows]
    if not rows:
        raise InputError(
            f"{source.name} has no cases", "add a row for each case, with the columns id, input and expected"
        )
    return Batch(rows, [place for batch in batches for place in batch.places])
