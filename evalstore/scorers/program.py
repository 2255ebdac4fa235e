import os
import sys
from collections.abc import Callable

from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.sandboxed import Sandboxed, SandboxTest
from evalstore.store.trees import File
from evalstore.systems.calls import Question
from evalstore_objects import ObjectStore


class Program(Sandboxed, frozen=True, kw_only=True):
    """Writes the template `source` to `file`, and runs `command`. Without one it is Python, and must reach its end."""

    source: str = "{{ output }}\n{{ expected }}"
    file: str = "program.py"

    def test_maker(self, name: str, objects: ObjectStore) -> Callable[[Answer], SandboxTest | Check]:
        from evalstore.systems.templates import Template, case_variables  # Brings Jinja, which is slow to import.

        template = Template(self.source, f"the scorer {name}")

        def test_for(answer: Answer) -> SandboxTest:
            variables = case_variables(answer.case) | {"output": answer.part}
            source, end_mark = template.render(Question(answer.case["id"], 1, None, ""), variables), ""
            if not self.command:
                # An early sys.exit(0) would otherwise pass.
                end_mark = os.urandom(8).hex()
                source += f"\nprint({end_mark!r}, flush=True)\n"
            files = {self.file: File("file", source.encode(errors="replace"))}
            return SandboxTest(files, self.command or [sys.executable, "-I", self.file], end_mark)

        return test_for
