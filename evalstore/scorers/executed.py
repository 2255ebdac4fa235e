"""Scorers that run what a model wrote. Only `run` and `judge` do that, and the verdicts are then on record."""

import math

from evalstore.scorers.base import Scorer, compile_pattern


class Executed(Scorer, frozen=True, kw_only=True):
    """It passes on exit status 0, if `expect` is also found in what it printed. `memory` is in MiB."""

    command: list[str] | str | None = None
    expect: str | None = None
    timeout: float = 60
    memory: int = 4096
    reads: list[str] = []  # noqa: RUF012 (msgspec copies it)
    sandbox: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        compile_pattern(self.expect or "", "expect")
        if not 0 < self.timeout < math.inf or self.memory < 16 or self.lower_is_better:
            raise ValueError("it needs a timeout above zero and at least 16 MiB, and a pass is better than a fail")


class Verifier(Executed, frozen=True, kw_only=True):
    """Runs the case's `verifier`, or else `command`, on the fixture with the agent's changes and the hidden tests.

    The usual `protected` files are those by which a change could take over Python's test runners.
    """

    protected: tuple[str, ...] = ("conftest.py", "sitecustomize.py", "usercustomize.py", "unittest.py", "pytest.py")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract:
            raise ValueError("it reads an agent's changes, so it takes no field or extract")


class Program(Executed, frozen=True, kw_only=True):
    """Writes the template `source` to `file`, and runs `command`. Without one it is Python, and must reach its end."""

    source: str = "{{ output }}\n{{ expected }}"
    file: str = "program.py"
