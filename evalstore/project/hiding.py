"""Finds all that would give a task's answer away, so that an agent is kept from it."""

from pathlib import Path

from evalstore.cases.tasks import repository_of
from evalstore.formats.source import split_part
from evalstore.process.mounts import Private, repository_parts
from evalstore.project.opened import OpenProject
from evalstore.store.trees import TREE, fixture_of
from evalstore.systems.agent import AgentCaller
from evalstore.systems.loading import LoadedSystem


def hide_answers(project: OpenProject, loaded: LoadedSystem) -> None:
    """Hides the hidden tests, the case files and `.env`, and the stores and histories that hold copies of them."""
    root, table = project.root.resolve(), project.cases.dataset().table
    tests = {mark[TREE] for mark in table.column("tests") if isinstance(mark, dict) and TREE in mark}
    fixtures = {mark[TREE] for mark in map(fixture_of, table.column("input")) if mark}
    own = [root / name for name in tests]
    own += (split_part(path)[0].absolute() for path in project.cases.local_files().values())
    # A run at another commit has a copy of the whole project.
    copies = [loaded.root / path.relative_to(root) for path in own if path.is_relative_to(root)]
    remotes = [root / Path(address).expanduser() for address in project.config.remotes.values() if "://" not in address]
    folders, paths = [root], [*own, *copies, *remotes, project.store.root, root / ".env"]
    repositories = {name: repository_of(root, name) for name in tests | fixtures}
    for repository in {root, *filter(None, repositories.values())}:
        parts = repository_parts(repository)
        folders += parts.folders
        paths += parts.paths
        # Its working tree has the tests, or a later commit with the solution.
        if not root.is_relative_to(repository):
            paths.append(repository)
    assert isinstance(loaded.caller, AgentCaller)
    loaded.caller.hide(Private(folders, paths))
