"""Reading and adding cases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evalstore.project.api.base import ProjectBase
from evalstore.project.overrides import FieldNames, PathLike, as_fields
from evalstore.text import as_names
from evalstore_objects import canonical

if TYPE_CHECKING:
    from evalstore.analysis.cases import CaseSet
    from evalstore.project.feedback import Feedback


class CaseMethods(ProjectBase):
    def cases(self, *files: PathLike, by: Sequence[str] = ()) -> CaseSet:
        """Checks the project's cases, or those in other files, and counts them. It stores nothing."""
        from evalstore.analysis.cases import describe_cases
        from evalstore.project.label_check import label_notes

        project = self.opened(files).in_scratch()
        cases, dataset = project.cases, project.cases.dataset()
        notes = [*cases.notes, *label_notes(project.config.built_in_scorers, dataset)]
        return describe_cases(dataset, as_names(by) or cases.default_slices(dataset), notes)

    def dump_cases(self, *files: PathLike) -> Iterator[bytes]:
        """The cases as they are read, as lines of JSON, in the natural order of their ids."""
        from evalstore.formats.writing import json_lines

        return json_lines(self.opened(files).in_scratch().cases.dataset().cases())

    def read_cases(self, *files: PathLike) -> list[dict[str, Any]]:
        return list(map(canonical.decode, self.dump_cases(*files)))

    def feedback(
        self,
        rows: PathLike | Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        fields: FieldNames | None = None,
        sample: int | None = None,
        seed: int = 0,
        dry_run: bool = False,
    ) -> Feedback:
        """Adds rows, traces or chats to the case file as dev cases: all, or a `sample` that `seed` draws.

        `fields` names the columns of `rows`, where they differ.
        """
        from evalstore.project.feedback import add_feedback, offered_rows

        project = self.opened()
        offered = offered_rows(project, rows, as_fields(fields) if fields else None, sample, seed)
        return add_feedback(project, offered, source, dry_run=dry_run)
