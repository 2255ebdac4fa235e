"""A project as one command sees it. Workflows take from it what they hand to the other packages."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from evalstore.project.config import Config
from evalstore.project.current_cases import CurrentCases
from evalstore.project.path_runs import PathRuns
from evalstore.project.run_names import RunNames
from evalstore.runs.record import Run
from evalstore.secrets.environment import project_environment
from evalstore.store.store import Store, scratch_store
from evalstore.systems.users import with_simulator
from evalstore_objects import DamagedObject

if TYPE_CHECKING:
    from evalstore.analysis.changes import Change
    from evalstore.project.suite import Suite


class OpenProject:
    """Its parts read each file once, so it must not outlive the command."""

    def __init__(
        self, root: Path, store: Store, config: Config, rows: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """`rows` are cases that take the place of the case files."""
        self.root, self.store, self.config = root, store, config
        # No part refers back to the whole: a cycle would keep the store's lease, and so hold up `gc`.
        self.cases = CurrentCases(root, store, config, rows)
        self.environment = partial(project_environment, root, config.key_variables)
        self.paths = PathRuns(store, self.cases, self.environment)
        suite = self._suite = cache(partial(_suite_for, root, store, config, self.cases))
        self.runs = RunNames(root, store, config, self.paths, lambda: suite().default_runs)

    @property
    def suite(self) -> "Suite":
        return self._suite()

    def changes_since(self, run: Run) -> "list[Change]":
        """How the working copy differs from the system that a run recorded."""
        from evalstore.analysis.working_copy import changes_in_working_copy

        system = self.config.systems.get(run.settings.system)
        if system is None or not run.settings.definition:
            return []
        system = with_simulator(run.settings.system, system, self.config.systems)
        with self.environment() as redactor:
            return changes_in_working_copy(run, system, self.root, redactor)

    def changes_that_outdate(self, run: Run) -> "list[Change]":
        """Those, and a new `timeout` under which some of its results would be others."""
        from evalstore.analysis.changes import Change
        from evalstore.runs.time_limits import holds_under

        changes, system = self.changes_since(run), self.config.systems.get(run.settings.system)
        if system and run.record.timeout and not holds_under(system.timeout, run):
            changes.append(Change("system", f"timeout {run.record.timeout:g} → {system.timeout:g}"))
        return changes

    def unseen_in(self, run: Run) -> str | None:
        """What `changes_since` cannot see of a run's system."""
        if run.settings.definition and run.settings.system not in self.config.systems:
            return "a system that the project does not define"
        return run.unseen(self.root)

    def in_scratch(self) -> "OpenProject":
        """The same project, with an empty store that is thrown away."""
        return OpenProject(self.root, scratch_store(), self.config, self.cases.rows)

    def over_scratch(self) -> "OpenProject":
        """The same project, which reads the real store, and throws away what it writes."""
        return OpenProject(self.root, scratch_store(self.store), self.config, self.cases.rows)

    def without_cache(self) -> "OpenProject":
        """The same project, which reads its case files and scores its runs afresh."""
        return OpenProject(self.root, self.store.without_cache(), self.config, self.cases.rows)

    def reading(self, *runs: str | None) -> "OpenProject":
        """For a command on these RUNs. Where any of them is a path, nothing is written to the store."""
        return self.over_scratch() if any(run and self.runs.is_path(run) for run in runs) else self


def _suite_for(root: Path, store: Store, config: Config, cases: CurrentCases) -> "Suite":
    # These bring the scorers' engine, and a pin the gate too, which not every command needs.
    from evalstore.project.suite import Suite

    is_project = cases.are_defined or replace(config, cases=None, remotes={}) != Config()
    if not is_project and not store.is_scratch and store.pins.keys():
        from evalstore.project.pinned_suite import PinnedSuite

        with suppress(DamagedObject, msgspec.ValidationError):
            return PinnedSuite(root, store, config, cases)
    if not config.declared_scorers and not config.has_given_scorers:
        from evalstore.project.evaluated_suite import EvaluatedSuite

        return EvaluatedSuite(root, store, config, cases)
    return Suite(root, store, config, cases)
