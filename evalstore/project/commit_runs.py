"""Which run belongs to a git commit."""

from collections.abc import Iterable
from pathlib import Path

from evalstore.analysis.working_copy import changes_in_files
from evalstore.process.git import changed_paths
from evalstore.project.config import FILE_NAME, read_systems
from evalstore.runs.checkouts import Checkout, copy_of_commit
from evalstore.runs.record import Run
from evalstore.secrets.environment import project_environment
from evalstore.systems.snapshot import project_path
from evalstore.systems.users import with_simulator


def run_at_commit(root: Path, commit: str, runs: Iterable[Run]) -> Run | None:
    """The first that was made from a clean tree at the commit, or else the first whose files equal the commit's."""
    whole = [run for run in runs if run.settings.origin == "recorded" and not run.record.partial]
    for run in whole:
        if (git := run.record.git) and git.commit == commit and not git.dirty:
            return run
    if not whole:
        return None
    with copy_of_commit(root, commit) as checkout, project_environment(root) as redactor:
        if not (checkout.root / FILE_NAME).is_file():
            return None
        systems = read_systems(checkout.root / FILE_NAME)
        for run in whole:
            system = systems.get(run.settings.system)
            system = system and with_simulator(run.settings.system, system, systems)
            is_equal = system is not None and not changes_in_files(run, system, checkout.root, redactor)
            if is_equal and not run.record.edited_while_running and _saw_all_that_differs(run, checkout):
                return run
    return None


def _saw_all_that_differs(run: Run, checkout: Checkout) -> bool:
    """A system that reads unseen may have read any file. Then no other file may differ from what it ran with."""
    if not run.unseen(checkout.root):
        return True
    git = run.record.git
    if not git or not git.commit or (git.dirty and git.edited is None):
        return False
    since = changed_paths(checkout.moved.original, git.commit, checkout.commit)
    recorded = {FILE_NAME, *run.files.files, *(run.settings.reads.files if run.settings.reads else ())}
    known = {project_path(checkout.moved.copy, checkout.root / path) for path in recorded}
    return since is not None and known.issuperset([*since, *(git.edited or ())])
