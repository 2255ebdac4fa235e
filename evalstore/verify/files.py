"""Checks report files and exports."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalstore.reports.report import (
    INPUTS_LINE,
    RENDERER_VERSIONS,
    ReportRecord,
    in_format,
    pinned_inputs,
    render,
    stored_pair,
    stored_text,
)
from evalstore.runs.export_reading import EditedExport, lists_its_notes, read_export
from evalstore.runs.exporting import MANIFEST, files_of
from evalstore.runs.record import Run
from evalstore.runs.sealing import bound_run
from evalstore.store.store import Store, scratch_store
from evalstore.text import some
from evalstore.verify.findings import Findings
from evalstore.verify.rebuilding import first_difference
from evalstore.verify.runs import DISTRUST
from evalstore.verify.store import StoreCheck
from evalstore_objects import EvalstoreError, Hash, InputError, canonical, hash_of
from evalstore_refs.refs import Entry


def check_report_file(store: Store, path: Path, findings: Findings) -> dict[str, tuple[Hash, str]]:
    """A pin, and so its signature, stands for its report in either form."""
    content = path.read_bytes()
    inputs = (INPUTS_LINE.findall(content) or [b""])[-1].decode()
    name, true = store.reports.get(inputs), None
    if inputs:
        for entry in store.pins.entries():
            pinned = pinned_inputs(store, entry.target)
            for form in RENDERER_VERSIONS:
                own = in_format(store.objects, pinned, form)
                if hash_of("report-inputs", canonical.encode(own)) == inputs and name != entry.target:
                    name, true = entry.target, render(stored_pair(store.objects, own), own).text
    if name is None and inputs and not store.objects.exists():
        problem = "a report is checked against the runs that it was made from, and there are none here"
        findings.fault(str(path), problem, f"ask its sender for its bundle, then: evalstore verify BUNDLE {path}")
        return {}
    if name is None:
        problem = (
            "this store has no report with the inputs that it names"
            if inputs
            else "it names no inputs: it is cut short, or is not a report"
        )
        remedy = "verify it in the project that made it, or name its bundle too; if this is that project, it was edited"
        findings.fault(str(path), problem, remedy)
        return {}
    true = true or stored_text(store.objects, store.objects.load(name, "report", ReportRecord))
    if content != true:
        remedy = f"get the true report with: evalstore cat {name[:12]}"
        if store.is_scratch:
            remedy = f"clone the bundle, and in that folder {remedy}"
        findings.fault(str(path), f"the file was edited: {first_difference(true, content)}", remedy)
        return {}
    return {str(path): (name, "report")}


def check_export(store: Store, path: Path, findings: Findings) -> None:
    try:
        with rebuilt_export(path, findings) as (run, _):
            if not lists_its_notes(path):
                findings.skip(run.id, "its export is of format 1, which does not show if a note was added or removed")
            try:
                if not bound_run(store, run.id, run.outputs) and run.settings.origin != "imported":
                    findings.skip(run.id, f"no run here has this ID, so compare its hash with the sender's: {run.hash}")
            except InputError as error:
                findings.fault(run.id, f"this ID has two sets of outputs: {error.message}", DISTRUST)
    except EditedExport as error:
        problem = f"it is not as it was exported: {error.problem}{_edited_cases(store, error.file)}"
        findings.fault(str(error.file), problem, error.hint or "")


def _edited_cases(store: Store, file: Path) -> str:
    """They are known only where the store has the run."""
    with suppress(EvalstoreError, OSError, ValueError, LookupError, TypeError):
        run = Run(store.objects, canonical.decode(file.with_name(MANIFEST).read_bytes())["hash"])
        pieces = next((pieces for name, pieces in files_of(run) if name == file.name and name.endswith(".jsonl")), ())
        with open(file, "rb") as lines:
            cases = [canonical.decode(true)["id"] for true, line in zip(pieces, lines, strict=False) if true != line]
        if cases:
            return f"; it differs from this store's run in {some(cases)}"
    return ""


@contextmanager
def rebuilt_export(path: Path, findings: Findings) -> Iterator[tuple[Run, list[Entry]]]:
    scratch = scratch_store()
    run = read_export(path, scratch)
    StoreCheck(scratch, findings).check({}, [run.hash])
    yield run, scratch.notes.log(run.id)[::-1]
