"""Starts a project from the user's own cases or log."""

import json
import os
import re
from pathlib import Path
from typing import Any

from evalstore.cases.appending import APPENDABLE
from evalstore.cases.guessing import MissingColumn, fields_line
from evalstore.formats.source import split_part
from evalstore.formats.writing import json_lines
from evalstore.importers.registry import runs_in
from evalstore.project.config import Config
from evalstore.project.new_project import NewProject, write_files
from evalstore.project.opened import OpenProject
from evalstore.project.project import Project
from evalstore.project.run_names import BASELINE
from evalstore.store.store import scratch_store
from evalstore.text import as_text, quoted

_SYSTEM = """
[systems.candidate]
model = "openai/gpt-5.4-mini"  # or python = "app:answer", command = ["./answer.sh"], http = "URL"
prompt = "prompt.md"
"""
_MAX_CHOICES = 12
# Where `feedback` adds cases, since it rewrites no workbook.
_FEEDBACK = "feedback.jsonl"


def init_from(folder: Path, source: Path) -> NewProject:
    path, sheet = split_part(source)
    is_log = path.exists() and runs_in(path) is not None
    files: dict[str, bytes] = {"prompt.md": b"{{ input }}\n"}
    fields: dict[str, str | list[str]] = {}
    if is_log:
        name = "cases.jsonl"
        logged = OpenProject(Path.cwd(), scratch_store(), Config()).paths.import_run(source).dataset.cases()
        cases = [{key: value for key, value in case.items() if key != "position"} for case in logged]
        files[name] = b"".join(json_lines(cases))
    else:
        try:
            cases = _read(source, fields)
        except MissingColumn as missing:
            cases = _read(source, fields := missing.guess)
        is_inside = path.resolve().is_relative_to(folder.resolve())
        name = Path(os.path.relpath(path, folder)).as_posix() if is_inside else path.name
        files |= {} if is_inside else {name: path.read_bytes()}
        if sheet:
            name += f"#{sheet}"
    paths: str | list[str] = name
    if not is_log and path.suffix.lower() not in APPENDABLE and not (folder / _FEEDBACK).exists():
        paths, files[_FEEDBACK] = [name, _FEEDBACK], b""
    config = f"[cases]\npath = {json.dumps(paths, ensure_ascii=False)}\n"
    notices = []
    if fields:
        config += f"{fields_line(fields)}\n"
        notices.append(f"the columns are a guess: {fields_line(fields)}")
    scorer = _scorer_for([case.get("expected") for case in cases])
    written = write_files(folder, files | {"evalstore.toml": (config + _SYSTEM + scorer).encode()})
    if is_log:
        Project(folder).import_run(source, BASELINE)
    notices.append(f"the first case asks {quoted(cases[0]['input'])}, and expects {quoted(cases[0].get('expected'))}")
    notices.append(
        "the scorer is a guess" if scorer else "some cases have no expected, so add a scorer to evalstore.toml"
    )
    return NewProject(str(folder), written, "evalstore run --dry-run", notices)


def _read(source: Path, fields: dict[str, str | list[str]]) -> list[dict[str, Any]]:
    return Project(cases=source.absolute(), fields=fields, scorers={}, systems={}).read_cases()


def _scorer_for(labels: list[Any]) -> str:
    if None in labels:
        return ""
    texts = {as_text(label).strip() for label in labels}
    if all(re.fullmatch(r"-?[\d,]*\.?\d+", text) for text in texts):
        options = 'type = "number"'
    elif 1 < len(texts) <= min(_MAX_CHOICES, len(labels) / 2) and max(map(len, texts)) < 40:
        options = f'type = "choice"\nchoices = {json.dumps(sorted(texts), ensure_ascii=False)}'
    elif max(map(len, texts)) < 60:
        options = 'type = "contains"\nignore_case = true'
    else:
        options = 'type = "fuzzy"'
    return f"\n[scorers.correct]\n{options}\n"
