"""Has a plug-in read a log, and checks all that it gives before any of it is stored."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from evalstore.cases.fields import derived_id
from evalstore.formats.columns import parse_id
from evalstore.formats.spool import Spool
from evalstore.importers.base import Importer, LogFile, LoggedRun, LoggedTrial, number
from evalstore.plugins import Registry
from evalstore.runs.record import LogInfo
from evalstore.systems.calls import TrialResult
from evalstore.systems.transcripts.parsing import events_of
from evalstore.text import some
from evalstore.values import to_json
from evalstore_objects import InputError

_HINT = "check the file; if it is intact, fix the plug-in"


def read_with_plugin(importers: Registry[Importer], log: LogFile) -> list[LoggedRun] | None:
    """The log's runs, or None if no plug-in detects it. Raises InputError if several do."""
    if not importers.may_have_plugins():
        return None
    detecting = {}
    for name in importers.entry_points:
        importer = importers[name]
        with importers.guard(name, f"cannot tell whether it reads {log.name}"):
            if importer.detect(log):
                detecting[name] = importer
    if not detecting:
        return None
    if len(detecting) > 1:
        raise InputError(
            f"several plug-ins would read {log.name}: {some(list(detecting))}", "uninstall all but one of them"
        )
    [(name, importer)] = detecting.items()
    with importers.guard(name, f"cannot read {log.name}", _HINT):
        runs = importer.read(log)
        if not isinstance(runs, list) or not all(isinstance(run, LoggedRun) for run in runs):
            raise TypeError("read() must return a list of LoggedRun")
        return [_checked_run(run, importers, name, log.name) for run in runs]


def _checked_run(run: LoggedRun, importers: Registry[Importer], plugin: str, log_name: str) -> LoggedRun:
    """The plug-in's identity joins the run's, so a changed importer never finds its earlier import."""
    info = msgspec.convert(to_json(run.info), LogInfo)
    files = [Path(file) for file in run.files]
    for file in files:
        if not file.is_file():
            raise ValueError(f"{file} is among its files, but is no file")
    return LoggedRun(
        replace(info, plugin=importers.identity(plugin)),
        _CheckedTrials(run, importers, plugin, log_name),
        files,
        msgspec.convert(run.planned, int | None),
        to_json(run.settings),
        bool(run.may_skip),
        msgspec.convert(run.task, str | None),
    )


class _CheckedTrials:
    """Gives a run's trials as often as it is called. The plug-in is asked once, so each pass sees the same ones."""

    def __init__(self, run: LoggedRun, importers: Registry[Importer], plugin: str, log_name: str) -> None:
        self._run, self._importers, self._plugin, self._log_name = run, importers, plugin, log_name

    def __call__(self) -> Iterator[LoggedTrial]:
        for place in range(len(self._spool)):
            trial = LoggedTrial(*self._spool[place])
            yield trial._replace(result=msgspec.convert(trial.result, TrialResult))

    @cached_property
    def _spool(self) -> Spool:
        spool = Spool()
        with self._importers.guard(self._plugin, f"cannot read {self._log_name}", _HINT):
            for trial in self._run.samples():
                spool.append(to_json(tuple(_checked_trial(trial))))
        return spool


def _checked_trial(trial: LoggedTrial) -> LoggedTrial:
    if not isinstance(trial, LoggedTrial) or not isinstance(trial.result, TrialResult):
        raise TypeError("each sample must be a LoggedTrial whose result is a TrialResult")
    if not isinstance(trial.fields, dict):
        raise TypeError("a trial's fields must be a dict")
    scores = {name: number(value) for name, value in (trial.result.scores or {}).items()}
    result = msgspec.convert(to_json(replace(trial.result, scores=scores or None)), TrialResult)
    if result.events:
        result.events = events_of(result.events)
    if trial.id is not None:
        return trial._replace(id=parse_id(trial.id), result=result)
    if trial.position is None:
        return trial._replace(position=derived_id(to_json(trial.input)), result=result)
    return trial._replace(position=parse_id(trial.position), result=result)
