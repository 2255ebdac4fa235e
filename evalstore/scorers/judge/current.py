"""Which of a judge's verdicts still hold, where the judge is code that reads files, variables and packages.

What it reads is known only once it has been asked. So that is no part of its key: each note of verdicts records it.
"""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from evalstore.runs.notes import Judgement, Judgements, Note, notes_about
from evalstore.runs.record import Run
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.verdicts import JudgeTopic, OnRecord
from evalstore.store.store import Store
from evalstore.systems.system import System
from evalstore.systems.watching.captured import values_of
from evalstore.systems.watching.reads import Reads, merged
from evalstore.systems.watching.surroundings import Surroundings
from evalstore.systems.watching.unseen import unseen_part
from evalstore_objects import Hash, canonical, hash_of

# A name in quotes, unless it is being opened for writing.
_FILE_NAME = re.compile(r"""["']([\w./-]+)["'](?!\)?(?:, *|\.open\()["'][aw])""")


class _NotedReads(Struct, frozen=True):
    """The part of a note of judgements that says what the judge read."""

    reads: Reads | None = None


class CurrentVerdicts(JudgeTopic):
    """None of the judge's code is run to find out."""

    def __init__(self, key: Hash, context: ScorerContext, system: System) -> None:
        super().__init__(key)
        self._store, self._root = context.store, context.root
        self._surroundings = Surroundings(context.root, context.redactor)
        self._values = values_of(system, context.redactor)
        self._holds: dict[bytes, bool] = {}

    def holds(self, reads: Reads | None) -> bool:
        if reads is None:
            # An older evalstore recorded nothing. Its verdicts stand until newer ones show that the judge has changed.
            return all(map(self.holds, self._on_record))
        if (key := canonical.encode(reads)) not in self._holds:
            # Scores are read on machines that do not have the judge's packages.
            packages = self._surroundings.packages
            here = {name: state for name, state in reads.packages.items() if packages.state(name, state)}
            self._holds[key] = not any(self._surroundings.differences(replace(reads, packages=here), self._values))
        return self._holds[key]

    @cached_property
    def _on_record(self) -> list[Reads]:
        names = notes_about(self._store, self.kind, self.log_key)
        return [reads for name in names if (reads := self._store.objects.load(name, self.kind, _NotedReads).reads)]

    @cached_property
    def reads(self) -> Reads | None:
        return merged(filter(self.holds, self._on_record)) if self._on_record else None

    @property
    def judge_hash(self) -> Hash:
        if self.reads in (None, Reads()):
            return self.key
        return hash_of("judge", canonical.encode([self.key, self.reads]))

    def entries(self, note: Judgements, name: Hash, *, is_borrowed: bool) -> Iterator[tuple[str, OnRecord[Judgement]]]:
        if not self.holds(note.reads) or (is_borrowed and self._lacks_proof(note)):
            return iter(())
        return super().entries(note, name, is_borrowed=is_borrowed)

    def _lacks_proof(self, note: Judgements) -> bool:
        """Verdicts of a judge that could have changed unseen count only for the run that they were given on."""
        if note.reads is None and "python" in note.definition:
            return self._values is not None or _names_a_newer_file(self._root, note)
        return unseen_part(self._root, note.definition, note.code.files, note.reads) is not None

    def copies(self, store: Store, run: Run, found: Mapping[str, list[OnRecord[Judgement]]]) -> Iterator[Note]:
        # One copy may join verdicts from several notes.
        return (replace(note, reads=self.reads) for note in super().copies(store, run, found))


def _names_a_newer_file(root: Path, note: Judgements) -> bool:
    """For a note with no record of reads: whether `.env`, or a file that the judge's code names, was saved since."""
    then, files = datetime.fromisoformat(note.time).timestamp(), [root / ".env"]
    for module in (root / path for path in note.code.files if path.endswith(".py")):
        names = _FILE_NAME.findall(module.read_text("utf-8", "replace"))
        files += (folder / name for name in names for folder in (root, module.parent))
    return any(os.path.isfile(file) and os.path.getmtime(file) > then for file in files)
