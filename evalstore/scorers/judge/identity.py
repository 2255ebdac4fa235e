"""A judge with a rubric, and the verdicts of theirs that are on record."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from evalstore.project.workspace import Workspace
from evalstore.runs.notes import Judgement, Judgements, notes_about
from evalstore.runs.record import Run
from evalstore.scorers.grades import Judge
from evalstore.scorers.judge.rubric import Form, Rubric, single
from evalstore.systems.loading import LoadedSystem, load_system
from evalstore_objects import Hash, canonical, hash_of


class Panel:
    """Making one loads the judge, to hash its code. It asks nothing, and needs no key."""

    def __init__(self, space: Workspace, scorer: Judge, form: Form) -> None:
        self.space, self.name = space, scorer.judge_name
        self.system = space.config.judge_of(scorer)
        self.rubric = Rubric(space.root, scorer.rubric, form)
        with self.loaded() as loaded:
            self.definition: dict[str, Any] = loaded.definition
            self.prompt, self.code = loaded.prompt, loaded.code
        self.rubric_hash = hash_of("file", self.rubric.source)
        self.key = hash_of("judge", canonical.encode([self.definition, self.prompt, self.code, self.rubric_hash]))

    @contextmanager
    def loaded(self) -> Iterator[LoadedSystem]:
        space = self.space
        with (
            space.environment() as redactor,
            load_system(space.store.objects, space.root, self.name, self.system, redactor) as loaded,
        ):
            yield loaded

    def on_record(self, run: Run, wanted: Collection[str]) -> dict[str, tuple[Judgement, Hash, Hash]]:
        """Each with its note and that note's run. The first readable verdict stands, and the run's own come first."""
        found: dict[str, tuple[Judgement, Hash, Hash]] = {}
        readable = 0
        notes = notes_about(self.space.store, run, "judgements", self.key, Judgements)
        while readable < len(wanted) and (each := next(notes, None)):
            name, note = each
            for key, verdict in note.found.items():
                if key in wanted and (key not in found or found[key][0].grade is None):
                    found[key] = verdict, name, note.run
                    readable += verdict.grade is not None
        return found


def panel_for(space: Workspace, name: str, scorer: Judge) -> Panel:
    if name not in space.panels:
        space.panels[name] = Panel(space, scorer, single(scorer.range))
    panel: Panel = space.panels[name]
    return panel


def repeat_key(key: str, repeat: int) -> str:
    """Repeats count from 0."""
    return f"{key}.{repeat}" if repeat else key
