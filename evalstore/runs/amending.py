"""Corrects outputs in the open: a new run that names its parent, its edits and the reason."""

from collections.abc import Iterator
from typing import Any

import msgspec

from evalstore.runs.record import Edit, Edits, Run
from evalstore.runs.sealing import seal
from evalstore.store.store import Store
from evalstore.systems.faults.finish_reasons import is_filtered
from evalstore.text import as_text, quoted, some
from evalstore.values import Row
from evalstore_objects import Columns, InputError, TableWriter, canonical
from evalstore_objects.partitions import chunk_of

# A case, a trial's label (None where there is only one) and the new output.
Correction = tuple[str, str | None, Any]
# These columns spoke of the old output. What the call cost and took is still true.
_OF_THE_OUTPUT = ("error", "traceback", "fault", "scores", "explanations", "redacted", "reused")


def amend_run(store: Store, parent: Run, changes: list[Correction], note: str) -> Run:
    if not note.strip():
        raise InputError("an amendment needs a note that says why", 'add -m "…"')
    edits: dict[tuple[str, int], Edit] = {}
    for case, label, output in changes:
        trials = parent.trials_of(case)
        if not trials:
            raise InputError(
                f"{parent.id} was not asked a case {quoted(case)}", "list its cases with `evalstore results`"
            )
        trial = _trial_number(parent, label)
        if (case, trial) in edits:
            raise InputError(
                f"the case {quoted(case)} is amended twice", "keep one of its rows, or give each its trial"
            )
        old = trials[trial - 1]
        if old.error or not canonical.same(old.output, output):
            edits[case, trial] = Edit(case, trial, output, bool(old.refusal) or is_filtered(old.finish_reason))
    if not edits:
        raise InputError("nothing would change: the run has these outputs already", "see them with `evalstore show`")
    record = Edits(note, [edits[key] for key in sorted(edits)])
    with store.objects.writing() as writer:
        tables = TableWriter(writer, parent.outputs.bits)
        for chunk in amended_chunks(parent, record):
            tables.add(chunk)
        settings = msgspec.structs.replace(
            parent.settings, origin="amended", parent=parent.id, edits=writer.save("edits", record)
        )
        amended = msgspec.structs.replace(
            parent.record,
            id=settings.run_id(),
            settings=settings,
            outputs=tables.finish()[0],
            parent=parent.hash,
            note=note,
        )
        return seal(store, writer, amended, "amend")


def _trial_number(run: Run, label: str | None) -> int:
    if label is None and run.repeats == 1:
        return 1
    if label not in run.trial_labels:
        raise InputError(f"{run.id} has the trials {some(run.trial_labels)}", "name one of them with --trial")
    return run.trial_labels.index(label) + 1


def amended_chunks(parent: Run, edits: Edits) -> Iterator[Columns]:
    by_chunk: dict[int, list[Edit]] = {}
    for edit in edits.edits:
        by_chunk.setdefault(chunk_of(edit.id, parent.outputs.bits), []).append(edit)
    for number in parent.outputs.chunk_numbers:
        chunk = parent.outputs.chunk(number, {"output", *parent.outputs.table.columns})
        for edit in by_chunk.get(number, ()):
            _apply(edit, chunk)
        yield chunk


def _apply(edit: Edit, chunk: Columns) -> None:
    row = chunk["id"].index(edit.id) + edit.trial - 1
    chunk["output"][row] = edit.output
    cleared = (*_OF_THE_OUTPUT, "refusal", "finish_reason") if edit.clears_refusal else _OF_THE_OUTPUT
    for column in chunk.keys() & cleared:
        chunk[column][row] = None
    if "ending" in chunk and "events" in chunk and chunk["ending"][row]:
        chunk["events"][row] = _with_last_reply(chunk["events"][row] or [], as_text(edit.output))


def _with_last_reply(events: list[Row], text: str) -> list[Row]:
    """A conversation's output is also its last reply, which rules check among the turns."""
    replies = [at for at, event in enumerate(events) if (event["type"], event.get("role")) == ("message", "assistant")]
    return [event | {"text": text} if at in replies[-1:] else event for at, event in enumerate(events)]
