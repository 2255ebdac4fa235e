"""The registry of importers: tells whose log a path is, and finds the logs in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evalstore.importers import (
    deepeval,
    inspect_ai,
    lm_eval,
    openai_batch,
    openai_evals,
    otlp,
    promptfoo,
    pydantic_evals,
    ragas,
    tau_bench,
)
from evalstore.importers.base import Importer, LogFile, LoggedRun
from evalstore.importers.checked import read_with_plugin
from evalstore.plugins import Registry
from evalstore.text import excerpt, natural_key
from evalstore_objects import EvalstoreError, InputError


def _is_importer(value: Any) -> bool:
    return callable(getattr(value, "detect", None)) and callable(getattr(value, "read", None))


# The first that detects a log reads it. Plug-ins are asked only about what none of these knows.
IMPORTERS: Registry[Importer] = Registry(
    "evalstore.importers",
    {
        # It is first, since the collector writes JSON Lines to files of any name.
        "otlp": otlp,
        "inspect": inspect_ai,
        "lm-eval": lm_eval,
        "tau-bench": tau_bench,
        "openai-evals": openai_evals,
        "openai-batch": openai_batch,
        "promptfoo": promptfoo,
        "pydantic-evals": pydantic_evals,
        "deepeval": deepeval,
        "ragas": ragas,
    },
    _is_importer,
    "a module or an object with the functions detect and read",
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns any failure into an error about the log, whose shape is another program's and may be anything."""
    try:
        yield
    except (EvalstoreError, OSError):
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else excerpt(str(error), 200)
        raise InputError(
            f"{name} is damaged, or is a log in a form that evalstore does not know: {cause}",
            "have its tool write it again, or import its outputs as a table",
        ) from None


def runs_in(path: Path) -> list[LoggedRun] | None:
    """The runs in a tool's log or in a folder of logs, or None for a file that no importer detects."""
    logs = logs_at(path)
    return [run for runs in logs.values() for run in runs] if logs else None


def logs_at(path: Path) -> dict[Path, list[LoggedRun]]:
    """The runs of the log at a path, or of each log in a folder. Raises InputError for a folder that has none."""
    log = LogFile(path)
    promptfoo.refuse_table(log)
    runs = _read(log)
    logs = {} if runs is None else {path: runs}
    if not path.is_dir():
        return logs
    # lm-eval's files, or a plug-in's, make one log together.
    taken = {file for run in runs or () for file in run.files}
    for file in _files_in(path):
        if file not in taken and not lm_eval.has_only_totals(log := LogFile(file)) and (runs := _read(log)):
            logs[file] = runs
    if not logs:
        raise InputError(
            f"{path} is a folder with no log that evalstore knows",
            "name a file in it; lm-eval writes its samples only with --log_samples",
        )
    return logs


def holds_logs(folder: Path) -> bool:
    """Whether a folder has a log that a built-in importer detects. A damaged file is taken for none."""
    for path in (folder, *_files_in(folder)):
        with suppress(EvalstoreError, OSError), reading(str(path)):
            log = LogFile(path)
            if any(importer.detect(log) for importer in IMPORTERS.built_in.values()):
                return True
    return False


def _files_in(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$")))
    return sorted(files, key=lambda file: natural_key(file.name))


def _read(log: LogFile) -> list[LoggedRun] | None:
    with reading(log.name):
        for importer in IMPORTERS.built_in.values():
            if importer.detect(log):
                return importer.read(log)
    return read_with_plugin(IMPORTERS, log)
