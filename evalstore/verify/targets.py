"""`verify`: of the whole store, of names, of report files and of exports."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evalstore.project.run_names import find_run, unknown_run
from evalstore.project.workspace import Workspace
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
from evalstore.runs.export_reading import EditedExport, read_export
from evalstore.runs.exporting import MANIFEST, files_of, is_export
from evalstore.runs.record import Run, bound_run
from evalstore.runs.unfinished import unfinished
from evalstore.scorers.measures import Scores
from evalstore.store.store import Store, scratch_store
from evalstore.text import some
from evalstore.verify.findings import Findings
from evalstore.verify.reach import Reach
from evalstore.verify.rebuilding import first_difference
from evalstore.verify.runs import DISTRUST
from evalstore.verify.signatures import Trust, check_signatures, signatures_key
from evalstore.verify.store import StoreCheck
from evalstore_objects import DamagedObject, EvalstoreError, Hash, InputError, canonical, hash_of
from evalstore_refs.refs import Entry


def verify(space: Workspace, targets: Sequence[str | Path], findings: Findings, trust: Trust) -> None:
    store = space.store
    check = StoreCheck(store, findings)
    if not targets:
        check.everything()
        _check_surroundings(space, findings)
        _check_signed(store, findings, trust)
        return
    roots: dict[str, tuple[Hash, str]] = {}
    for target in targets:
        try:
            roots |= _roots_of(space, target, findings)
        except DamagedObject as error:
            findings.fault(str(target), error.message, "restore it from a backup")
    check.check(roots, _stored_scores(store, {name for name, _ in roots.values()}))
    for subject, (name, _) in roots.items():
        if store.runs.get(subject):
            check.check_binding(store.runs.log(subject)[0].name, name)
    check_signatures(store, roots, findings, trust)
    for target in targets if trust.is_required else ():
        if str(target) not in roots:
            findings.fault(str(target), "it carries no signature", "ask for a bundle of the signed run or pin")


def _check_signed(store: Store, findings: Findings, trust: Trust) -> None:
    """A signature is required of each pin, and checked on each run that has one."""
    with suppress(DamagedObject):  # It is among the faults already.
        pins = {entry.name: (entry.target, "report") for entry in store.pins.entries()}
        if trust.is_required and not pins:
            findings.fault("the store", "it has no pin, so nothing is signed", "name the run that must be signed")
        check_signatures(store, pins, findings, trust)
        signed = set(store.notes.keys())
        runs = {
            entry.name: (entry.target, "run")
            for entry in store.runs.entries()
            if signatures_key(entry.target) in signed
        }
        check_signatures(store, runs, findings, trust._replace(is_required=False))


def _roots_of(space: Workspace, target: str | Path, findings: Findings) -> dict[str, tuple[Hash, str]]:
    subject, path = str(target), Path(target)
    # What is on disk comes first: a name that hid an edited file would vouch for it.
    if is_export(path):
        _check_export(space.store, path, findings)
        return {}
    if path.is_file():
        return _check_report_file(space.store, path, findings)
    if pinned := space.store.pins.get(subject):
        return {subject: (pinned, "report")}
    if run := find_run(space, subject):
        return {subject: (run, "run")}
    if path.is_dir():
        raise InputError(f"{path} is not an export: it has no run.json", "name a folder that `evalstore export` wrote")
    error = unknown_run(space, subject)
    raise InputError(f"{subject!r} names no file, pin or run", error.hint)


def _stored_scores(store: Store, runs: set[Hash]) -> list[Hash]:
    whole = filter(store.objects.is_whole, store.scores.targets()) if runs else ()
    return [name for name in whole if store.objects.load(name, "scores", Scores).run in runs]


def _check_report_file(store: Store, path: Path, findings: Findings) -> dict[str, tuple[Hash, str]]:
    """A pin, and so its signature, stands for its report in either form."""
    content = path.read_bytes()
    inputs = (INPUTS_LINE.findall(content) or [b""])[-1].decode()
    name, true = store.reports.get(inputs), None
    for entry in store.pins.entries() if inputs else ():
        pinned = pinned_inputs(store, entry.target)
        for form in RENDERER_VERSIONS:
            own = in_format(pinned, form)
            if hash_of("report-inputs", canonical.encode(own)) == inputs and name != entry.target:
                name, true = entry.target, render(stored_pair(store.objects, own), own)[0]
    if name is None:
        problem = (
            "this store has no report with the inputs that it names"
            if inputs
            else "it names no inputs: it is cut short, or is no report"
        )
        remedy = "verify it in the project that made it, or name its bundle too; if this is that project, it was edited"
        findings.fault(str(path), problem, remedy)
        return {}
    true = true or stored_text(store.objects, store.objects.load(name, "report", ReportRecord))
    if content != true:
        remedy = f"get the true report with: evalstore cat {name[:12]}"
        findings.fault(str(path), f"the file was edited: {first_difference(true, content)}", remedy)
        return {}
    return {str(path): (name, "report")}


def _check_export(store: Store, path: Path, findings: Findings) -> None:
    try:
        with _rebuilt(path, findings) as (run, _):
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
        return f"; it differs from this store's run in {some(cases)}" * bool(cases)
    return ""


@contextmanager
def _rebuilt(path: Path, findings: Findings) -> Iterator[tuple[Run, list[Entry]]]:
    scratch = scratch_store()
    run = read_export(path, scratch)
    StoreCheck(scratch, findings).check({}, [run.hash])
    yield run, scratch.notes.log(run.id)[::-1]


def import_export(store: Store, path: Path) -> Run:
    """Nothing reaches the store until the whole export has been checked."""
    findings = Findings()
    with _rebuilt(path, findings) as (run, notes):
        for fault in findings.result().faults:
            raise InputError(f"{path} does not verify: {fault.subject}: {fault.problem}", fault.remedy)
        lineage = [run]
        while parent := lineage[-1].parent:
            lineage.append(parent)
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
            for note in notes if bound[-1] == run.hash else ():
                if note.target not in known:
                    store.notes.append(run.id, note.target, note.reason)
    return Run(store.objects, bound[-1])


def require_sound(store: Store, subject: str, name: Hash, kind: str) -> None:
    findings = Findings()
    StoreCheck(store, findings).check({subject: (name, kind)}, [])
    for fault in findings.result().faults:
        raise DamagedObject(fault.subject, fault.problem)


def _check_surroundings(space: Workspace, findings: Findings) -> None:
    store = space.store
    if not store.objects.exists() and store.objects.hashes():
        findings.fault(str(store.root / "format"), "the store's format file is missing", "restore it from a backup")
    for _, header in unfinished(store.journals):
        findings.skip(f"unfinished run of {header.system}", "a journal has no hashes until its run is sealed")
    remembered = None
    with suppress(DamagedObject):  # It is among the faults already.
        remembered = space.remembered_dataset()
    if remembered and space.scratch().dataset().hash != remembered.hash:
        problem = "the cases that the store remembers for this file are not the file's"
        findings.fault(", ".join(space.cases.paths), problem, "delete the store's cache folder")
