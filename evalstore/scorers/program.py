from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.completion import SandboxTest
from evalstore.scorers.protocol import Reading
from evalstore.scorers.sandboxed import Sandboxed
from evalstore.store.trees import File
from evalstore.systems.calls import Question
from evalstore.text import shared_end, shared_start
from evalstore_objects import InputError, ObjectStore


class Program(Sandboxed, frozen=True, kw_only=True):
    """Writes the template `source` to `file`, and runs `command`. Without one it is Python, and must reach its end."""

    source: str = "{{ output }}\n{{ expected }}"
    file: str = "program.py"

    reading: ClassVar[Reading] = "reply"

    def test_maker(self, name: str, objects: ObjectStore) -> Callable[[Answer], SandboxTest | Check]:
        from evalstore.systems.templates import Template, case_variables  # Brings Jinja, which is slow to import.

        template = Template(self.source, f"the scorer {name}")

        def test_for(answer: Answer) -> SandboxTest:
            question, variables = Question(answer.case["id"], 1, None, ""), case_variables(answer.case)
            source, frame = template.render(question, variables | {"output": answer.part}), ""
            # A template that takes the output apart may have no form without it. Then all of it is the answer.
            with suppress(InputError):
                frame = template.render(question, variables | {"output": "\0"})
            before = shared_start(source, frame)
            after = shared_end(source.removeprefix(before), frame.removeprefix(before))
            lines = before.count("\n") + 1, source.removesuffix(after).rstrip("\n").count("\n") + 1
            # With no tests after it, the answer is a program that `command` tries out, and may exit as it likes.
            scripts = [self.file] if after.strip() or not self.command else []
            files = {self.file: File("file", source.encode(errors="replace"))}
            return SandboxTest(files, self.command or [self.file], scripts, {self.file: lines}, not self.command)

        return test_for
