"""Takes an export into a store."""

from pathlib import Path

from evalstore.runs.record import Run
from evalstore.runs.sealing import bound_run
from evalstore.store.store import Store
from evalstore.verify.files import rebuilt_export
from evalstore.verify.findings import Findings
from evalstore.verify.reach import Reach
from evalstore_objects import InputError


def import_export(store: Store, path: Path) -> Run:
    """Nothing reaches the store until the whole export has been checked."""
    findings = Findings()
    with rebuilt_export(path, findings) as (run, notes):
        for fault in findings.result().faults:
            raise InputError(f"{path} does not verify: {fault.subject}: {fault.problem}", fault.remedy)
        lineage = list(run.lineage())
        for member in lineage:
            bound_run(store, member.id, member.outputs)
        reach = Reach(run.objects)
        reach.read([run.hash, *(note.target for note in notes)])
        with store.objects.writing() as writer:
            for name in reach.kinds:
                writer.put(*run.objects.read(name))
            writer.flush()
            bound = [store.runs.bind(member.id, member.hash, f"import {path.name}") for member in reversed(lineage)]
            known = {entry.target for entry in store.notes.log(run.id)}
            # The same outputs may be bound here already, under another record that the notes do not name.
            if bound[-1] == run.hash:
                for note in notes:
                    if note.target not in known:
                        store.notes.append(run.id, note.target, note.reason)
    return Run(store.objects, bound[-1])
