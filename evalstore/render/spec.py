"""Acceptance criteria, each with the number of cases that test it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalstore.render.document import BLANK, Block, Grid, next_line
from evalstore.text import excerpt

if TYPE_CHECKING:
    from evalstore.gate.spec import Spec


def describe_spec(spec: Spec, *, is_new: bool) -> Iterator[Block]:
    """`is_new` says that the file was just written from the template."""
    if is_new:
        yield f"wrote   {spec.path}"
        yield BLANK
    rows = []
    for criterion in spec.criteria:
        cases = str(spec.cases[criterion.id] or "none, so not met")
        rows.append((criterion.id, excerpt(criterion.requirement, 70), criterion.grader, criterion.threshold(), cases))
    yield Grid(rows, ("#", "requirement", "grader", "threshold", "cases"))
    if not spec.is_gated:
        yield BLANK
        yield next_line(f'put spec = "{spec.path}" under [gate] in evalstore.toml')
