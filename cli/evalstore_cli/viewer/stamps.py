"""Tells, without reading them, whether any file that a result rests on has changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.cases.files import case_files
from evalstore.formats.promptfoo_config import included_files
from evalstore.formats.source import split_part
from evalstore.project.opened import OpenProject
from evalstore.store.trees import LEFT_OUT


class Stamp(NamedTuple):
    """The notes stand apart, because a review adds one with each label."""

    project: list[Any]
    notes: list[Any]


def stamp_of(project: OpenProject, logs: Iterable[Path]) -> Stamp:
    store, config = project.store, project.config
    # A name's file is replaced by a rename, which changes its folder's time.
    paths = [store.refs.folder, store.runs.folder, store.pins.folder, *logs]
    paths += [project.root / config.gate.spec] if config.gate.spec else []
    if project.cases.are_defined:
        local = [path for path in project.cases.config.paths if not path.startswith("hf://")]
        for path in case_files(project.root, local).values():
            paths += [split_part(path)[0], *included_files(path)]
    # The user's own code, a rubric or a task's folder may be any file of the project.
    if config.has_tasks or any(scorer.reads_project_files for scorer in config.scorers.values()):
        paths += _files_in(project.root)
    return Stamp([config, *times_of(paths)], times_of([store.notes.folder]))


def times_of(paths: Iterable[Path]) -> list[Any]:
    times: list[Any] = []
    for path in paths:
        try:
            found = path.stat()
            times.append((path, found.st_mtime_ns, found.st_ctime_ns, found.st_size))
        except OSError:
            times.append(path)
    return times


def _files_in(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        is_environment = "pyvenv.cfg" in files
        inner[:] = [] if is_environment else [name for name in inner if name not in LEFT_OUT and name[0] != "."]
        yield from (Path(folder, name) for name in files)
