"""What a RUN argument names."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalstore.formats.source import split_part
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.store.store import Store
from evalstore.text import some, suggestion
from evalstore_objects import Hash, InputError
from evalstore_refs import RefName

BASELINE = "baseline"
CANDIDATE = "candidate"
MIN_PREFIX = 4
_ID_DIGITS = 12


def is_path(space: Workspace, text: str) -> bool:
    """A name in the store comes first, and a folder that is named like a system or a branch is not a log."""
    path = split_part(Path(text))[0] if len(text) < 1000 and os.path.lexists(text.partition("#")[0] or text) else None
    if path is None or space.store.refs.get(text) or space.store.runs.get(text) or text in space.config.systems:
        return False
    return not path.is_dir() or not RefName.allows(text) or any(path.glob("**/samples_*"))


def resolve_run(space: Workspace, text: str) -> Run:
    if is_path(space, text) and text not in space.path_runs:
        from evalstore.importers.paths import run_from_path  # Brings the reader of every kind of log.

        space.path_runs[text] = run_from_path(space, Path(text)).hash
    name = space.path_runs.get(text) or find_run(space, text)
    if name is None:
        raise unknown_run(space, text)
    return Run(space.store.objects, name)


def find_run(space: Workspace, text: str) -> Hash | None:
    """A ref, a revision, a run ID, a unique prefix of an ID or a hash, or a git commit, in that order."""
    store = space.store
    if found := store.refs.resolve(text) or store.runs.get(text):
        return found
    # A system that has no ref yet must not be mistaken for a try whose ID starts with its name.
    if text in space.config.systems:
        return None
    matches = _by_prefix(store, text.lower())
    if len(matches) > 1:
        ids = sorted(Run(store.objects, name).id for name in matches)
        raise InputError(f"{text} is the start of several runs: {some(ids)}", "give more of it")
    return matches.pop() if matches else _by_commit(space, text)


def _by_prefix(store: Store, prefix: str) -> set[Hash]:
    if len(prefix) < MIN_PREFIX:
        return set()
    keys = [key for key in store.runs.keys() if key.startswith(prefix) or key[-_ID_DIGITS:].startswith(prefix)]  # noqa: SIM118
    matches = {name for key in keys if (name := store.runs.get(key))}
    if re.fullmatch(r"[0-9a-f]+", prefix):
        matches.update(name for name in store.objects.hashes(prefix) if store.objects.read(name)[0] == "run")
    return matches


def _by_commit(space: Workspace, text: str) -> Hash | None:
    from evalstore.process.git import git_commit

    commit = git_commit(space.root, text)
    if commit is None:
        return None
    for run, _ in newest_runs(space.store):
        git = run.record.git
        if (
            git
            and git.commit == commit
            and not git.dirty
            and not run.record.partial
            and run.settings.origin == "recorded"
        ):
            return run.hash
    raise InputError(f"no run was recorded from a clean tree at {text} ({commit[:12]})", "check it out, and run there")


def newest_runs(store: Store) -> Iterator[tuple[Run, str]]:
    """Every run, with the time at which it reached this store."""
    for entry in sorted(store.runs.entries(), key=lambda entry: entry.time, reverse=True):
        yield Run(store.objects, entry.target), entry.time


def unknown_run(space: Workspace, text: str) -> InputError:
    if text in space.config.systems:
        return InputError(f"{text} has not been run yet", f"evalstore run {text}")
    if space.store.pins.get(text):
        return InputError(f"{text} is a pinned report, not a run", f"read it with: evalstore cat {text}")
    return InputError(
        f"{text!r} names no ref, run, git commit or file", suggestion(text, space.store.refs.keys(), "refs")
    )


def default_candidate(space: Workspace) -> str:
    """`candidate`, or the only system, or the only ref beside the baseline."""
    refs = space.store.refs.keys()
    if CANDIDATE in refs:
        return CANDIDATE
    for names in (
        [name for name in space.config.candidates if name != BASELINE],
        [name for name in refs if name != BASELINE],
        refs,
    ):
        if len(names) == 1:
            return names[0]
    if not refs and space.pinned:
        return space.pinned.runs[1]
    if not refs:
        raise InputError("there are no runs yet", " ".join(["evalstore run", *list(space.config.candidates)[:2]]))
    raise InputError(
        f"there is no ref named {CANDIDATE}, and several others: {some(refs)}", "name the run that you mean"
    )


def default_baseline(space: Workspace, candidate: str) -> str | None:
    """`baseline`, or else the candidate's run before this one."""
    if space.pinned and candidate == space.pinned.runs[1]:
        return space.pinned.runs[0]
    if candidate.lower() != BASELINE and space.store.refs.get(BASELINE):
        return BASELINE
    return f"{candidate}~1" if len(space.store.refs.log(candidate)) > 1 else None


def each_named(space: Workspace, names: Sequence[str]) -> list[str]:
    """With a name for each run, in place of a log that holds several."""
    if not any(is_path(space, name) for name in names):
        return list(names)
    from evalstore.importers.paths import each_run

    return [own for name in names for own in (each_run(space, name) if is_path(space, name) else [name])]


def default_pair(space: Workspace, baseline: str | None, candidate: str | None) -> tuple[str, str]:
    """A lone argument is the candidate."""
    if baseline is not None and candidate is not None:
        return baseline, candidate
    candidate = candidate or baseline or default_candidate(space)
    if len(both := each_named(space, [candidate])) == 2:
        return both[0], both[1]
    resolve_run(space, candidate)
    baseline = default_baseline(space, candidate)
    if baseline is None:
        raise InputError(
            f"there is nothing to compare {candidate} with: no {BASELINE}, and no earlier run",
            f"make this run the baseline with `evalstore ref {BASELINE} {candidate}`, then edit and run again",
        )
    return baseline, candidate


def gated_runs(space: Workspace, baseline: str | None, candidate: str | None) -> list[str]:
    """A lone run stands alone. With none, it is the candidate against `baseline`, or alone while there is none."""
    if baseline or candidate:
        return list(filter(None, (baseline, candidate)))
    candidate = default_candidate(space)
    if space.pinned and candidate in space.pinned.runs:
        return space.pinned.runs
    return [BASELINE, candidate] if candidate != BASELINE and space.store.refs.get(BASELINE) else [candidate]


def usual_runs(space: Workspace) -> list[str]:
    """The runs that a bare `diff` would compare, as far as they exist; where that is unclear, every ref."""
    refs = space.store.refs.keys()
    try:
        candidate = default_candidate(space)
    except InputError:
        return refs
    if not space.store.refs.get(candidate):
        return space.pinned.runs if space.pinned and not refs else refs
    return list(filter(None, (default_baseline(space, candidate), candidate)))
