"""The part of a run's identity that is known only once it has been asked."""

from pathlib import Path
from typing import NamedTuple

from evalstore.runner.journal import read_reads
from evalstore.runs.plan import Plan
from evalstore.systems.reads import Reads
from evalstore.systems.snapshot import Tree, edited_since
from evalstore_objects import Hash, ObjectStore, ObjectWriter


class Observed(NamedTuple):
    code: Tree
    reads: Reads | None
    # That of a cluster's workers, where they gave the answers.
    environment: Hash | None
    edited_while_running: list[str]


def observed(objects: ObjectStore, writer: ObjectWriter, plan: Plan, journal: Path) -> Observed:
    """With what was imported and read only while answering, here or in the run that is reused."""
    loaded = plan.loaded
    late = (plan.parent.code.files if plan.parent else {}) | plan.late_modules
    unstored = {path for path, name in late.items() if not objects.is_whole(name)}
    code = Tree(late | loaded.code.files, sorted({*loaded.code.unstored, *unstored}))
    hashes = loaded.prompt.files | code.files
    return Observed(
        code, read_reads(journal), None, edited_since(loaded.root, {path: hashes[path] for path in loaded.live})
    )
