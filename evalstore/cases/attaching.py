"""Stores the files that cases name, so that their content counts in the inputs version."""

import posixpath
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evalstore.formats.columns import BatchColumns
from evalstore.secrets.redaction import Redactor
from evalstore.store.attachments import MARK, replace_attachments
from evalstore.text import quoted, some
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import Columns, Hash, ObjectWriter, canonical


class Attacher:
    """Stores attachments as cases are read. The cells of `columns` are paths, and `files` gains each file's hash."""

    def __init__(
        self, writer: ObjectWriter, root: Path, columns: Collection[str], *, task_redactor: Redactor | None = None
    ) -> None:
        """With a `task_redactor`, cases may be tasks, whose files are stored without the keys that it knows."""
        self.files: dict[str, Hash] = {}
        self._writer, self._root, self._columns = writer, root.resolve(), columns
        self._tasks = None
        if task_redactor is not None:
            from evalstore.cases.tasks import Tasks  # Most projects need none of its imports.

            self._tasks = Tasks(writer, self._root, self.files, task_redactor)

    def notes(self) -> list[str]:
        if self._tasks and self._tasks.redacted:
            return [f"secrets were redacted in the tasks' files: {some(self._tasks.redacted)}"]
        return []

    def attach_tasks(self, batch: BatchColumns, columns: Columns) -> None:
        if self._tasks:
            self._tasks.apply(batch, columns)

    def mark_columns(self, batch: BatchColumns) -> None:
        """Rewrites each path in a column of attachments as `{"$file": PATH}`."""
        for key in (key for column in self._columns for key in batch.keys_for(column)):
            for row in batch.rows:
                if isinstance(path := row.get(key), str) and path.strip():
                    row[key] = {MARK: path.strip()}

    def attach(self, batch: BatchColumns, inputs: list[Any]) -> list[Any]:
        """The inputs, with the hash of its stored file beside each attachment's path."""
        if set(map(type, inputs)) == {str} or MARK.encode() not in canonical.encode(inputs):
            return inputs
        attached: list[Any] = []
        try:
            attached.extend(replace_attachments(value, self._stored) for value in inputs)
        except ValueError as error:
            raise batch.error(len(attached), str(error), "paths start at the project's folder") from None
        return attached

    def _stored(self, mark: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(mark[MARK], str) or mark.keys() - {MARK, "hash"}:
            raise ValueError(f'an attachment is {{"{MARK}": "PATH"}} and nothing else, not {quoted(mark)}')
        name = posixpath.normpath(mark[MARK].replace("\\", "/"))
        if name not in self.files:
            path = (self._root / name).resolve()
            # A case file may come from anyone, and what it names is sent to a model.
            if not path.is_relative_to(self._root) or any(
                part[0] == "." for part in path.relative_to(self._root).parts
            ):
                raise ValueError(f"the attachment {quoted(name)} is outside the project, or is a hidden file")
            if not path.is_file():
                raise ValueError(f"the attachment {quoted(name)} was not found")
            if path.stat().st_size > MAX_VALUE_BYTES:
                raise ValueError(f"the attachment {quoted(name)} is past the limit of 64 MiB")
            self.files[name] = self._writer.put("file", path.read_bytes())
        return {MARK: name, "hash": self.files[name]}
