"""Seals a run: stores its record and binds its ID, for good. Every run, recorded, imported or amended, ends here."""

from evalstore.runs.notes import hand_on_notes
from evalstore.runs.record import Run, RunRecord, outputs_digest
from evalstore.store.store import Store
from evalstore_objects import InputError, ObjectWriter, TableReader


def seal(store: Store, writer: ObjectWriter, record: RunRecord, reason: str) -> Run:
    """Stores the run and binds its ID. Where the ID is bound to the same outputs already, that run stands."""
    writer.flush()
    outputs = TableReader(store.objects, record.outputs)
    store.mark_sound(outputs.hash, outputs.table)
    if existing := bound_run(store, record.id, outputs):
        return existing
    name = writer.save("run", record)
    writer.flush()
    store.mark_sound(name)
    run = Run(store.objects, store.runs.bind(record.id, name, reason))
    if record.parent:
        # Each is filed under its case and answer, so it counts only where the run has kept that answer.
        hand_on_notes(store, Run(store.objects, record.parent), run, ["overrulings"])
    return run


def bound_run(store: Store, run_id: str, outputs: TableReader) -> Run | None:
    """The run that has this ID already. Raises if its outputs are not these."""
    name = store.runs.get(run_id)
    if name is None or not store.objects.is_whole(name):
        return None
    run = Run(store.objects, name)
    if run.record.outputs != outputs.hash and outputs_digest(run.outputs.table) != outputs_digest(outputs.table):
        raise InputError(
            f"the store already has the run {run_id}, with other outputs",
            "one of the two was changed after it was recorded; to correct an output, use `evalstore amend`",
        )
    return run
