"""The part of a run's identity that is known only once it has been asked."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evalstore.process.git import ignored_paths
from evalstore.runner.journal import read_reads
from evalstore.runs.plan import Plan
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.snapshot import Tree, edited_since
from evalstore.systems.watching.packages import combined
from evalstore.systems.watching.reads import ABSENT, Reads, merged
from evalstore.text import lazy_pattern
from evalstore_objects import Hash, ObjectStore, ObjectWriter, hash_of

_PROMPT = lazy_pattern(r"\.(?:md|prompty?|j2|jinja2?)$|(?:prompt|instruction|template|system).*\.txt$", re.IGNORECASE)
_PRIVATE = lazy_pattern(r"(?:^|/)\.|secret|password|token|private|key", re.IGNORECASE)
# More or larger ones are a corpus.
_MOST_KEPT = 50
_LARGEST_KEPT = 256 << 10


class Observed(NamedTuple):
    code: Tree
    reads: Reads | None
    # That of a cluster's workers, where they gave the answers.
    environment: Hash | None
    edited_while_running: list[str]


def observed(objects: ObjectStore, writer: ObjectWriter, plan: Plan, journal: Path) -> Observed:
    """With what was imported and read only while answering, here or in the run that is reused."""
    loaded, watcher, parent = plan.loaded, plan.loaded.watcher, plan.parent
    late = (parent.code.files if parent else {}) | plan.late_modules
    unstored = {path for path, name in late.items() if not objects.is_whole(name)}
    code = Tree(late | loaded.code.files, sorted({*loaded.code.unstored, *unstored}))
    hashes = loaded.prompt.files | code.files
    edited = edited_since(loaded.root, {path: hashes[path] for path in loaded.live})
    environment = writer.save("environment", combined(loaded.workers)) if loaded.workers else None
    # What was read for some of its answers is not known, where an older evalstore got them.
    is_older = (plan.earlier and not plan.earlier.header.records_reads) or (
        parent and parent.settings.reads is None and parent.unseen(loaded.root)
    )
    if watcher is None or is_older:
        return Observed(code, None, environment, edited)
    reads = merged(filter(None, (read_reads(journal), watcher.reads()))).less_written()
    reads = replace(reads, writable=[])
    edited += (each.name for each in watcher.surroundings.file_differences(reads.for_going_on()))
    kept = {path: name for path, name in _kept(writer, loaded, reads).items() if path not in hashes}
    return Observed(Tree(kept | code.files, code.unstored), reads, environment, sorted({*edited}))


def _kept(writer: ObjectWriter, loaded: LoadedSystem, reads: Reads) -> dict[str, Hash]:
    """Stores the opened files that look like prompts, so that `diff` can show their lines.

    Nobody listed these, and stores get shared. So any that may be private is only hashed.
    """
    prompts = [path for path, state in reads.files.items() if state != ABSENT and _looks_like_a_prompt(path)]
    if len(prompts) > _MOST_KEPT:
        return {}
    kept = {}
    for path in sorted({*prompts} - ignored_paths(loaded.root, prompts)):
        file = loaded.root / path
        if file.is_file() and file.stat().st_size <= _LARGEST_KEPT:
            content = file.read_bytes()
            if hash_of("file", content) == reads.files[path] and not loaded.redactor.is_in(content):
                kept[path] = writer.put("file", content)
    return kept


def _looks_like_a_prompt(path: str) -> bool:
    return bool(_PROMPT.search(path)) and not _PRIVATE.search(path)
