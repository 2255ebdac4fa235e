"""Corrects outputs in the open: a new run that names its parent, its edits and the reason."""

from collections.abc import Iterator
from typing import Any

import msgspec

from evalstore.runs.record import Edit, Edits, Run
from evalstore.runs.sealing import seal
from evalstore.store.store import Store
from evalstore.text import quoted, some
from evalstore_objects import Columns, InputError, TableWriter, canonical
from evalstore_objects.partitions import chunk_of

# A case, a trial's label (None where there is only one) and the new output.
Correction = tuple[str, str | None, Any]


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
        if trials[trial - 1].error or not canonical.same(trials[trial - 1].output, output):
            edits[case, trial] = Edit(case, trial, output)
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
            row = chunk["id"].index(edit.id) + edit.trial - 1
            chunk["output"][row] = edit.output
            # These spoke of the old output. What the call cost and took is still true.
            for column in chunk.keys() & {
                "error",
                "traceback",
                "fault",
                "scores",
                "explanations",
                "redacted",
                "reused",
            }:
                chunk[column][row] = None
        yield chunk
