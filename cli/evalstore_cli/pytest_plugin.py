"""Fixtures that make a gate a test. pytest loads this in every session, so it imports evalstore only when asked."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from evalstore import Gate, Project


@pytest.fixture
def evalstore_project(request: pytest.FixtureRequest) -> "Project":
    """The project in the test file's folder, or the nearest above it."""
    from evalstore import Project

    return Project.open(request.path.parent)


@pytest.fixture
def evalstore_gate(evalstore_project: "Project") -> Callable[..., "Gate"]:
    """Takes the arguments of `Project.gate`, and fails the test, with its cases, unless the candidate ships."""

    def gate(*runs: str, **options: Any) -> "Gate":
        from evalstore.render.document import BLANK, Extent
        from evalstore.render.gate import gate_blocks
        from evalstore_cli.terminal import text_of

        found = evalstore_project.gate(*runs, **options)
        if found.verdict != "ship":
            first = f"{found.verdict}: {found.reasons[0]}"
            message = text_of([first, BLANK, *gate_blocks(found, Extent.FEW_WITHOUT_OPTION)])
            pytest.fail(message.removesuffix("\n"), pytrace=False)
        return found

    return gate
