"""Says where no hash can show that a system is unchanged."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from evalstore.systems.modules import modules_imported_by
from evalstore.systems.watching.reads import Reads
from evalstore.text import some

OF_SIMULATOR = " for its simulated user"
UNRECORDED = "what it read, which an older evalstore did not record"
# Modules that read no file and no variable.
_INERT = frozenset(
    "__future__ asyncio collections dataclasses decimal difflib enum evalstore fractions functools hashlib itertools "  # noqa: SIM905
    "json math operator random re statistics string textwrap time typing unicodedata zlib".split()
)
_READING = re.compile(rb"\b(?:open|exec|eval|__import__|create_subprocess_\w+)\b")


def unseen_part(root: Path, definition: Mapping[str, Any], code: Collection[str], reads: Reads | None) -> str | None:
    """What could have changed without a trace, unless a `version` stands for it. `code` has the paths of its files."""
    if not (simulator := definition.get("user", {}).get("system")):
        return _unseen_in_one(root, definition, code, reads)
    # The two share one record of reads, which says nothing of a side that runs no code here.
    own, users = (
        _unseen_in_one(root, side, code, reads if side.keys() & {"python", "tools"} else None)
        for side in (definition, simulator)
    )
    return own or (users and users + OF_SIMULATOR)


def _unseen_in_one(root: Path, definition: Mapping[str, Any], code: Collection[str], reads: Reads | None) -> str | None:
    if "version" in definition:
        return None
    if "http" in definition:
        return "what is behind a service"
    if "command" in definition or "benchmark" in definition:
        return "what a command reads"
    if "agent" in definition:
        return "what an agent's programs read"
    if reads is None:
        is_unknown = "python" in definition and not _reads_nothing(root, code)
        return UNRECORDED if is_unknown else None
    if reads.programs:
        return f"inside the programs that it starts ({some(reads.programs)})"
    return "what a cluster's workers have installed now" if reads.on_cluster else None


def _reads_nothing(root: Path, code: Collection[str]) -> bool:
    """Whether its code plainly has no way to."""
    scripts = [path for path in code if path.endswith(".py")]
    if not scripts or not all(os.path.isfile(root / path) for path in scripts):
        return False
    own = {part for path in scripts for part in path.removesuffix(".py").split("/")}
    sources = ((root / path).read_bytes() for path in scripts)
    return all(modules_imported_by(source) <= _INERT | own and not _READING.search(source) for source in sources)
