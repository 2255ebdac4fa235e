"""Finds the two sides of a decision, the runs that the store has of each, and whether they are one system."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from evalstore.process.git import changed_paths, git_commit, is_tracked
from evalstore.project.config import choose_system
from evalstore.project.contender import Contender, Shared
from evalstore.project.opened import OpenProject
from evalstore.project.planning import system_loaded
from evalstore.project.run_names import BASELINE, CANDIDATE
from evalstore.project.status import require_coverage
from evalstore.runs.model_versions import model_versions
from evalstore.runs.record import Run
from evalstore.runs.reuse import reason_not_to_reuse
from evalstore.runs.stored_answers import runs_of
from evalstore.runs.time_limits import holds_under
from evalstore.systems.loading import LoadedSystem
from evalstore.text import some
from evalstore_objects import Hash, InputError, canonical, hash_of

_PACKAGE_LIST = re.compile(
    r"(?:^|/)(?:(?:requirements|constraints)[^/]*(?:/[^/]*)?\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile"
    r"|environment\.ya?ml|[^/]*[.-]lock(?:\.json|\.yaml)?|pylock[^/]*\.toml|package\.json|go\.(?:mod|sum))$"
)


class DecisionSides(NamedTuple):
    candidate: Contender
    # None where it is proven to be the same system.
    baseline: Contender | None


class _Loaded(NamedTuple):
    """What is kept of a system once it is unloaded again."""

    runs: list[Run]
    identity: Hash
    # Whether it is code, which may read more than its identity shows.
    reads_more: bool
    is_provable: bool
    timeout: float


def candidate_name(project: OpenProject, name: str | None) -> str:
    """The named system, or `candidate`, or the only one beside the baseline."""
    systems = project.config.candidates
    if name is None and CANDIDATE in systems:
        return CANDIDATE
    others = {key: system for key, system in systems.items() if key != BASELINE}
    if name is None and len(others) > 1:
        raise InputError(f"the project has several systems: {some(list(others))}", f"evalstore decide {min(others)}")
    return choose_system(systems if name else others or systems, name)[0]


def find_sides(
    shared: Shared, name: str, against: str | None, at: str | None, notify: Callable[[str], None], since: str | None
) -> DecisionSides:
    """With `since`, only the answers from that time on are taken."""
    project = shared.project

    def usable(runs: list[Run]) -> list[Run]:
        return [run for run in runs if since is None or (not run.parent and (run.settings.started or "") >= since)]

    system, run = (name, None) if at else _baseline(project, name, against)
    commit = git_commit(project.root, at) if at else None
    own = _load(shared, name, None)
    if run and run.hash in (each.hash for each in own.runs) and holds_under(own.timeout, run):
        return DecisionSides(Contender(shared, name, usable(_with_first(run, own.runs)), name, own.timeout), None)
    if run:
        system, commit = _system_of(project, run)
    if system is None:
        assert run
        require_coverage(project, [against or BASELINE], project.suite.glance_at([run], shared.split), "a decision")
        _retire_models(shared, own.runs, notify)
        candidate = Contender(shared, name, usable(own.runs), name, own.timeout)
        return DecisionSides(candidate, Contender(shared, against or BASELINE, [run], None, None))
    other = _load(shared, system, commit or at)
    own_runs, other_runs = own.runs, _with_first(run, other.runs) if run else other.runs
    # A shorter time limit may fail cases that passed.
    may_be_same = own.identity == other.identity and own.is_provable and own.timeout >= other.timeout
    if commit and other.reads_more and (lists := _changed_package_lists(project, commit)):
        notify(
            f"{some(lists)} changed since {at or commit[:12]}, and evalstore cannot bring back that commit's packages: "
            "a new call of the baseline uses today's"
        )
        may_be_same = False
        own_runs = [each for each in own_runs if not each.record.at]
        other_runs = [each for each in other_runs if each.record.at == commit or each is run]
    if commit and own.reads_more and (project.root / ".env").is_file() and not is_tracked(project.root, commit, ".env"):
        notify(
            ".env is not in git, so both sides use the current one; to test a change to it, compare with an earlier run"
        )
    _retire_models(shared, [*own_runs, *other_runs], notify)
    candidate = Contender(shared, name, usable(own_runs), name, own.timeout)
    common = {each.hash for each in own_runs} & {each.hash for each in other_runs}
    # What code reads may depend on the case, so only a whole run shows that none of it has changed.
    is_shown = any(each.hash in common and not each.record.partial for each in own_runs)
    if may_be_same and (is_shown or not commit or not own.reads_more):
        return DecisionSides(candidate, None)
    baseline_name = f"{name} at {at}" if at else against or BASELINE
    baseline = Contender(shared, baseline_name, usable(other_runs), system, other.timeout, commit)
    baseline.twin = candidate if may_be_same else None
    return DecisionSides(candidate, baseline)


def _baseline(project: OpenProject, name: str, against: str | None) -> tuple[str | None, Run | None]:
    """A system or a run. A ref that another system's run was promoted to stands before the system of its name."""
    if against is None and BASELINE not in project.config.systems and not project.store.refs.get(BASELINE):
        hint = f"evalstore decide {name} --at GITREV, or --against SYSTEM_OR_RUN"
        raise InputError(f"there is no system or ref named {BASELINE} to compare {name} with", hint)
    against = against or BASELINE
    if against in project.config.candidates:
        target = project.store.refs.get(against)
        is_promoted = target and Run(project.store.objects, target).settings.system != against
        if not is_promoted and (against != name or not target):
            return against, None
    return None, project.runs.resolve(against)


def _system_of(project: OpenProject, run: Run) -> tuple[str | None, str | None]:
    """The system that can give more answers of this run, if any, with the commit to take it from."""
    name, git = run.settings.system, run.record.git
    commits: list[str | None] = [None] if name in project.config.systems else []
    if git and git.commit and not git.dirty and git_commit(project.root, git.commit):
        commits.append(git.commit)
    for commit in commits if run.settings.origin == "recorded" else []:
        # Code that no longer loads is not the run's.
        with suppress(InputError), system_loaded(project, name, commit) as loaded:
            if not reason_not_to_reuse(run, loaded, needs_version=True) and holds_under(loaded.system.timeout, run):
                return name, commit
    return None, None


def _load(shared: Shared, name: str, at: str | None) -> _Loaded:
    project = shared.project
    with system_loaded(project, name, at) as loaded:
        if loaded.system.benchmark:
            raise InputError(
                f"{name} is a benchmark, which has no cases, so `decide` cannot stop it early", "use `run`, then `gate`"
            )
        runs = runs_of(project.store, loaded)
        return _Loaded(runs, _identity(loaded), loaded.watcher is not None, loaded.is_provable, loaded.system.timeout)


def identity_of(project: OpenProject, name: str) -> Hash:
    with system_loaded(project, name, None) as loaded:
        return _identity(loaded)


def _identity(loaded: LoadedSystem) -> Hash:
    return hash_of("system", canonical.encode([loaded.definition, loaded.prompt.files, loaded.code.files]))


def _with_first(first: Run, runs: Sequence[Run]) -> list[Run]:
    return [first, *(run for run in runs if run.hash != first.hash)]


def _changed_package_lists(project: OpenProject, commit: str) -> list[str]:
    return list(filter(_PACKAGE_LIST.search, changed_paths(project.root, commit) or ()))


def _retire_models(shared: Shared, runs: Iterable[Run], notify: Callable[[str], None]) -> None:
    """Where stored runs show that a name has come to stand for another model, only the newest model's answers count."""
    newest: dict[tuple[str, str], set[str]] = {}
    for run in sorted(runs, key=lambda run: run.settings.started or "", reverse=True):
        for (name, family), models in model_versions([run]).items():
            current = newest.setdefault((name, family), models)
            if older := models - current - shared.retired_models:
                notify(f"{name} is now {some(sorted(current))}, so answers of {some(sorted(older))} are not used")
                shared.retired_models.update(older)
