"""Tells a model's new version from another model that the same app calls."""

import re
from collections.abc import Iterable

from evalstore.runs.record import Run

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
