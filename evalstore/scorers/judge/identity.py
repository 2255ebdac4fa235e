"""A judge with a rubric, and the key that stands for both: its verdicts hold only under that key."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from evalstore.runs.notes import topics_in
from evalstore.runs.record import Run
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.judge.rubric import Rubric, VerdictForm
from evalstore.scorers.verdicts import JudgeTopic
from evalstore.systems.snapshot import Tree, edited_since, listed_files, project_path
from evalstore.systems.system import System
from evalstore.text import quoted, suggestion
from evalstore_objects import Hash, InputError, canonical, hash_of
from evalstore_objects.objects import hash_of_file

if TYPE_CHECKING:
    from evalstore.systems.loading import LoadedSystem


class JudgeIdentity(Struct, frozen=True):
    """The part of a note of judgements that says whose they are."""

    definition: dict[str, Any]
    prompt: Tree
    code: Tree
    rubric: Tree

    @property
    def key(self) -> Hash:
        parts = [self.definition, self.prompt, self.code, self.rubric.files.get("rubric")]
        return hash_of("judge", canonical.encode(parts))


class JudgeWithRubric:
    """`judge` is a system's name, a system or a function. Making one asks nothing, and needs no key."""

    def __init__(self, context: ScorerContext, name: str, judge: Any, rubric: str, form: VerdictForm) -> None:
        self.context, self.name = context, name
        self.system = _system_of(judge, context.systems)
        if self.system.runs_tools:
            problem = f"{name} cannot be a judge, since it has tools, and a judge gives its verdict in one reply"
            raise InputError(problem, "define another system with the same model and no tools")
        self.rubric = Rubric(context.root, rubric, form, can_send_files=bool(self.system.model))

    def loaded(self) -> "AbstractContextManager[LoadedSystem]":
        from evalstore.systems.loading import load_system  # Slow to import.

        context = self.context
        return load_system(context.store.objects, context.root, self.name, self.system, context.redactor)

    @cached_property
    def identity(self) -> JudgeIdentity:
        """It loads the judge, which runs the module of one that is a Python function."""
        with self.loaded() as loaded:
            return JudgeIdentity(loaded.definition, loaded.prompt, loaded.code, Tree({"rubric": self.rubric.hash}))

    def topic(self, key: Hash) -> JudgeTopic:
        """The verdicts under this key, less those for which the judge read something that has changed since."""
        if self.system.kind == "model":
            return JudgeTopic(key)
        from evalstore.scorers.judge.current import CurrentVerdicts  # Slow to import.

        return CurrentVerdicts(key, self.context, self.system)

    def recorded_key(self, run: Run) -> Hash:
        """The key under which to look for verdicts, found without running any of the project's code.

        Which files a module imports is known for sure only by running it. So the key is that of a judge on record
        whose files are all unchanged, and include each file that the import statements name today.
        """
        if not isinstance(self.system.python, str):
            return self.identity.key
        store, written = self.context.store, self._as_written(self.system.python)
        for topic, note in topics_in(store, JudgeTopic.kind, [run.id, *store.notes.keys()]).items():
            if written.key.startswith(topic):
                break
            recorded = store.objects.load(note, JudgeTopic.kind, JudgeIdentity)
            if self._still_holds(recorded, written):
                return recorded.key
        return written.key

    def _as_written(self, target: str) -> JudgeIdentity:
        from evalstore.systems.modules import sources_named_by  # Slow to import.

        root, system, owner = self.context.root, self.system, f"the system {self.name}"
        prompts = [
            root / path for path in (system.system_prompt, system.prompt) if path and os.path.isfile(root / path)
        ]
        code = [*listed_files(root, system, owner), *sources_named_by(root, target)]
        prompt_tree, code_tree = (
            Tree({project_path(root, path): hash_of_file("file", path) for path in paths}) for paths in (prompts, code)
        )
        for name, text in (("<system_prompt>", system.system_prompt), ("<prompt>", system.prompt)):
            if text and not os.path.isfile(root / text):
                prompt_tree.files[name] = hash_of("file", text.encode(errors="surrogateescape"))
        definition = self.context.redactor.without_credentials(system.definition())
        return JudgeIdentity(definition, prompt_tree, code_tree, Tree({"rubric": self.rubric.hash}))

    def _still_holds(self, recorded: JudgeIdentity, written: JudgeIdentity) -> bool:
        return (
            canonical.same(recorded.definition, written.definition)
            and (recorded.prompt.files, recorded.rubric.files) == (written.prompt.files, written.rubric.files)
            and written.code.files.items() <= recorded.code.files.items()
            and not edited_since(self.context.root, recorded.code.files)
        )


def _system_of(judge: Any, systems: Mapping[str, System]) -> System:
    if not isinstance(judge, str):
        return judge if isinstance(judge, System) else System(python=judge)
    if judge not in systems:
        raise InputError(f"there is no system {quoted(judge)} to be a judge", suggestion(judge, systems, "systems"))
    # A system that talks with users gives its verdicts in one reply.
    return replace(systems[judge], user=None)
