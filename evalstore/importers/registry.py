"""Tells whose log a path is, and picks one of its runs."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from evalstore.formats.json_rows import read_json
from evalstore.formats.limits import format_of, read_whole, unpacked
from evalstore.formats.opening import each_row
from evalstore.importers import lm_eval, openai_batch, openai_evals, promptfoo, pydantic_evals, tau_bench
from evalstore.importers.base import LoggedRun
from evalstore.text import excerpt, quoted
from evalstore_objects import EvalstoreError, InputError


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A log's shape is another program's, and may be anything."""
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
    """None for a file that is no tool's log."""
    name, kind = str(path), format_of(path)
    with reading(name):
        if path.is_dir():
            if not (files := lm_eval.samples_files(path)):
                raise InputError(
                    f"{name} is a folder with no samples_*.jsonl of lm-eval's",
                    "name a log file in it, or run lm-eval with --log_samples",
                )
            return lm_eval.read_samples(files)
        if kind == ".eval":
            from evalstore.importers.inspect_ai import read_archive

            return [read_archive(path, name)]
        return _of_document(path, name) if kind == ".json" else _of_lines(path) if kind == ".jsonl" else None


def _of_document(path: Path, name: str) -> list[LoggedRun] | None:
    with unpacked(path, name) as plain:
        data = read_whole(plain, name).removeprefix(codecs.BOM_UTF8)
        if not data.lstrip().startswith(b"{"):
            rows = read_json(plain, name) if b'"traj"' in data else None
            is_tau_bench = isinstance(rows, list) and isinstance(rows[0], dict) and rows[0].keys() >= tau_bench.KEYS
            return [tau_bench.read_results(lambda: rows or (), path)] if is_tau_bench else None
        document: Any = None
        with suppress(msgspec.DecodeError):
            document = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        if {"eval", "plan"} <= (document or read_json(plain, name)).keys():
            from evalstore.importers.inspect_ai import read_document

            return [read_document(data, path)]
        del data, document
        document = read_json(plain, name)
    results, cases = document.get("results"), document.get("cases")
    if "configs" in document and isinstance(results, dict):
        if not (files := lm_eval.samples_files(path)):
            raise InputError(
                f"{name} has only totals, and there are no samples beside it", "run lm-eval with --log_samples"
            )
        return lm_eval.read_samples(files)
    if "stats" in (results if isinstance(results, dict) else document) and results is not None:
        return promptfoo.read_results(document, path)
    if isinstance(cases, list) and "name" in document and all("task_duration" in case for case in cases[:1]):
        return [pydantic_evals.read_report(document, path)]
    return None


def _of_lines(path: Path) -> list[LoggedRun] | None:
    rows = partial(each_row, path)
    keys = next(rows(), {}).keys()
    if {"doc_id", "resps"} <= keys:
        return lm_eval.read_samples([path])
    if keys >= tau_bench.KEYS:
        return [tau_bench.read_results(rows, path)]
    if keys == {"spec"}:
        return [openai_evals.read_events(rows(), path)]
    if "custom_id" in keys and {"response", "error"} & keys:
        return [openai_batch.read_batch(path)]
    if {"testIdx", "success"} <= keys:
        return promptfoo.read_results({"results": list(rows())}, path)
    return None


def pick(runs: list[LoggedRun], path: Path, part: str | None) -> LoggedRun:
    """By its number, its name, or any piece of its name that no other has."""
    names = [run.info.part or "" for run in runs]
    if part and part.isdecimal() and 1 <= int(part) <= len(runs):
        return runs[int(part) - 1]
    fitting = [at for at, name in enumerate(names) if name == part] or [
        at for at, name in enumerate(names) if (part or "").lower() in name.lower()
    ]
    if len(fitting) == 1:
        return runs[fitting[0]]
    if not runs:
        raise InputError(f"{path} has no results", "give the log of a run that has finished")
    problem = f"{quoted(part)} does not pick one of the runs in {path}" if part else f"{path} holds {len(runs)} runs"
    listed = "".join(f"\n  {path}#{number}  {name}" for number, name in enumerate(names, 1))
    raise InputError(f"{problem}:{listed}", f"name one, or see them all with: evalstore score {path}")
