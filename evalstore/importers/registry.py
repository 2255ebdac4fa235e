"""The registry of importers: tells whose log a path is, and picks one of its runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalstore.importers import inspect_ai, lm_eval, openai_batch, openai_evals, promptfoo, pydantic_evals, tau_bench
from evalstore.importers.base import Importer, LogFile, LoggedRun
from evalstore.importers.checked import read_with_plugin
from evalstore.plugins import Registry
from evalstore.text import excerpt, quoted
from evalstore_objects import EvalstoreError, InputError


def _is_importer(value: Any) -> bool:
    return callable(getattr(value, "detect", None)) and callable(getattr(value, "read", None))


# The first that detects a log reads it. Plug-ins are asked only about what none of these knows.
IMPORTERS: Registry[Importer] = Registry(
    "evalstore.importers",
    {
        "inspect": inspect_ai,
        "lm-eval": lm_eval,
        "tau-bench": tau_bench,
        "openai-evals": openai_evals,
        "openai-batch": openai_batch,
        "promptfoo": promptfoo,
        "pydantic-evals": pydantic_evals,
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
    """The runs in a tool's log, or None for a file that no importer detects."""
    log = LogFile(path)
    with reading(log.name):
        for importer in IMPORTERS.built_in.values():
            if importer.detect(log):
                return importer.read(log)
    runs = read_with_plugin(IMPORTERS, log)
    if runs is None and path.is_dir():
        raise InputError(
            f"{log.name} is a folder with no samples_*.jsonl of lm-eval's",
            "name a log file in it, or run lm-eval with --log_samples",
        )
    return runs


def pick(runs: list[LoggedRun], path: Path, part: str | None) -> LoggedRun:
    """The run that `part` names: by its number, its name, or any piece of its name that no other has."""
    names = [run.info.part or "" for run in runs]
    if part and part.isdecimal() and 1 <= int(part) <= len(runs):
        return runs[int(part) - 1]
    fitting = [at for at, name in enumerate(names) if name == part]
    if not fitting:
        fitting = [at for at, name in enumerate(names) if (part or "").lower() in name.lower()]
    if len(fitting) == 1:
        return runs[fitting[0]]
    if not runs:
        raise InputError(f"{path} has no results", "give the log of a run that has finished")
    problem = f"{quoted(part)} does not pick one of the runs in {path}" if part else f"{path} holds {len(runs)} runs"
    listed = "".join(f"\n  {path}#{number}  {name}" for number, name in enumerate(names, 1))
    raise InputError(f"{problem}:{listed}", f"name one, or see them all with: evalstore score {path}")
