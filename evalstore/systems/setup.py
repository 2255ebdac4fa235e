"""What a kind of system is given to make its caller from."""

import os
from contextlib import ExitStack

from evalstore.secrets.redaction import Redactor
from evalstore.systems.modules import ProjectModules
from evalstore.systems.snapshot import listed_files, project_path
from evalstore.systems.system import System, is_prompt_text
from evalstore.text import quoted
from evalstore_objects import InputError, ObjectStore


class SystemSetup:
    """A system that is being loaded, and the files that it has been found to consist of.

    `system` has its settings, `root` is the project's folder, and `owner` is how messages name the system.
    """

    def __init__(
        self, system: System, owner: str, modules: ProjectModules, objects: ObjectStore, redactor: Redactor
    ) -> None:
        self.system, self.owner, self.root = system, owner, modules.root
        self.modules, self.objects, self.redactor = modules, objects, redactor
        # What is entered here lasts for as long as the system is loaded.
        self.exit_stack = ExitStack()
        self.listed_files = listed_files(self.root, system, owner)
        self.prompts = {path: self._read_prompt(path) for path in (system.system_prompt, system.prompt) if path}
        # Code that is in no file, such as a notebook's function, by a name in angle brackets.
        self.inline_code: dict[str, bytes] = {}
        # Whether it is one side of a conversation, so that each question has a `turn`.
        self.is_talking = system.user is not None

    def read_file(self, path: str) -> bytes:
        """Reads one of the project's files, and makes its content part of the run's identity."""
        if not os.path.isfile(self.root / path):
            hint = "paths start at the project's folder"
            raise InputError(f"{self.owner}: the file {quoted(path)} was not found", hint)
        return self.modules.source(self.root / path)

    def prompt_text(self, path: str | None) -> str | None:
        """The text of `system.prompt` or `system.system_prompt`, or None where that is not set."""
        return self.prompts[path].decode("utf-8-sig", "surrogateescape") if path else None

    def prompt_files(self) -> dict[str, bytes]:
        """The prompts, by their paths in the project. One that was given as text has a name in angle brackets."""
        return {self._name_of(prompt): content for prompt, content in self.prompts.items()}

    def _name_of(self, prompt: str) -> str:
        if os.path.isfile(self.root / prompt):
            return project_path(self.root, self.root / prompt)
        return "<prompt>" if prompt == self.system.prompt else "<system_prompt>"

    def code_files(self) -> dict[str, bytes]:
        """The code and data that have been read so far, by their paths in the project."""
        sources = self.modules.sources
        return self.inline_code | {project_path(self.root, path): content for path, content in sources.items()}

    def all_paths(self) -> set[str]:
        """The path in the project of each file that the system consists of."""
        listed = (project_path(self.root, path) for path in self.listed_files)
        return {*self.prompt_files(), *self.code_files(), *listed}

    def _read_prompt(self, prompt: str) -> bytes:
        if os.path.isfile(self.root / prompt):
            return (self.root / prompt).read_bytes()
        hint = "paths start at the project's folder; to give the text itself, end it with a new line"
        if self.system.argv or self.system.agent:
            hint = "its prompt must be a file, and paths start at the project's folder"
        elif is_prompt_text(prompt):
            return prompt.encode(errors="surrogateescape")
        raise InputError(f"{self.owner}: the prompt {quoted(prompt)} was not found", hint)
