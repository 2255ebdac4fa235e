"""Tells a model's new version from another model that the same app calls."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from evalstore.runs.record import Run
from evalstore.text import some

_APPS = ("python", "command", "http")


def model_versions(runs: Iterable[Run]) -> dict[tuple[str, str], set[str]]:
    """The models that answered, by the name that was asked for and their family.

    A model system asks one model, so any other is a new version of it. An app may choose among several, and those are
    of one family only if their names differ in digits alone.
    """
    versions: dict[tuple[str, str], set[str]] = {}
    for run in runs:
        if name := run.settings.model:
            is_app = any(kind in run.settings.definition for kind in _APPS)
            for model in run.record.resolved_models:
                versions.setdefault((name, re.sub(r"\d+", "", model) if is_app else ""), set()).add(model)
    return versions


def outdated_runs(stored: Sequence[Run], new: Sequence[Run]) -> dict[Run, str]:
    """Those of the `stored` with answers of a model that no longer has its name at that server, each with a notice.

    The `new` runs show which model has it now. Where none of them does, the latest stored run does.
    """
    outdated = {}
    latest_first = sorted(stored, key=lambda run: run.settings.started or "", reverse=True)
    for run in stored:
        alike = partial(_at_the_same_server, run)
        now = model_versions(filter(alike, new))
        for other in filter(alike, latest_first):
            now = model_versions([other]) | now
        for (name, family), models in model_versions([run]).items():
            if older := models - now[name, family]:
                current = some(sorted(now[name, family]))
                outdated[run] = f"{name} is now {current}, so the answers of {some(sorted(older))} are asked again"
    return outdated


def _at_the_same_server(run: Run, other: Run) -> bool:
    return run.settings.definition.get("endpoint") == other.settings.definition.get("endpoint")
