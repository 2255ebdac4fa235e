"""Does a run hold together: its ID, its cases and its outputs?"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import msgspec

from evalstore.runner.journal import ResultLine
from evalstore.runs.amending import amended_chunks
from evalstore.runs.record import Run, configuration_hash, outputs_digest
from evalstore.runs.reuse import answers_of
from evalstore.scorers.measures import per_trial
from evalstore.text import naturally, some
from evalstore.verify.findings import Findings
from evalstore_objects import Columns, canonical

DISTRUST = "do not trust this run: run it again, or correct the original with `evalstore amend`"


def check_run(run: Run, findings: Findings) -> None:
    findings.count("runs", run.hash)
    for problem in _problems(run):
        findings.fault(run.id, problem, DISTRUST)
    if run.files.unstored:
        findings.skip(run.id, f"only the hashes of {some(run.files.unstored)} are stored, not their content")


def _problems(run: Run) -> Iterator[str]:
    settings = run.settings
    if settings.run_id() != run.id:
        yield f"its settings give the ID {settings.run_id()}, not this one"
    if run.record.configuration != (configuration_hash(settings.definition) if settings.definition else None):
        yield "its definition does not match its configuration hash"
    run.outputs.check()
    if len(run.outputs) != run.record.cases * run.repeats:
        yield "its outputs are not one for each trial of each case that it was asked"
        return
    asked, cases = run.asked(), run.dataset.table
    expected_ids = (per_trial(chunk["id"], run.repeats) for chunk in run.dataset.select(asked, ["id"]))
    rows = (run.outputs.covering(number, cases.bits, ["id"])["id"] for number in cases.chunk_numbers)
    if sum(asked) != run.record.cases or any(a != b for a, b in zip_longest(expected_ids, rows)):
        yield "its outputs are not one for each trial of each case that it was asked"
    elif run.dataset.inputs_version_of(asked) != settings.inputs:
        yield "its cases do not match the inputs version in its settings"
    if settings.origin == "imported" and settings.source != outputs_digest(run.outputs.table):
        yield "its outputs are not those that were imported"
    if settings.origin == "amended" or run.edits:
        yield from _amendment_problems(run)
    elif run.parent or settings.parent or run.record.reused or "reused" in run.outputs:
        yield from _reuse_problems(run)


def _reuse_problems(run: Run) -> Iterator[str]:
    def fingerprint(line: ResultLine) -> int:
        # An answer follows a case that is renamed.
        return hash(canonical.encode(msgspec.structs.replace(line, id="", reused=True)))

    parent = run.parent
    if not parent or parent.id != run.settings.parent or parent.settings.origin != "recorded":
        yield "it reuses answers, but names no recorded run that they are from"
    elif (parent.settings.definition, parent.settings.prompt) != (run.settings.definition, run.settings.prompt) or not (
        parent.code.files.items() <= run.code.files.items()
    ):
        yield f"it reuses answers from {parent.id}, which is a run of another system"
    elif not _copies_the_same_rows(run, parent):
        offered = set(map(fingerprint, answers_of(parent)))
        taken = [(line.id, fingerprint(line)) for line in answers_of(run) if line.reused is not None]
        if cases := naturally({case for case, found in taken if found not in offered}):
            yield f"the answers that it reuses are not those of {parent.id}, in {some(cases)}"
        elif len(taken) != run.record.reused:
            yield f"it reuses {len(taken):,} answers, not the {run.record.reused:,} that it records"


def _copies_the_same_rows(run: Run, parent: Run) -> bool:
    """A quick proof, by columns, for the usual reuse: of the same cases, each answer from its own row."""
    if (run.dataset.inputs_version, run.repeats) != (parent.dataset.inputs_version, parent.repeats):
        return False
    columns = {"id", "error", *run.outputs.table.columns, *parent.outputs.table.columns} - {"reused"}
    reused, repeats = 0, run.repeats
    for number in run.outputs.chunk_numbers:
        own, offered = (
            run.outputs.chunk(number, {"reused", *columns}),
            parent.outputs.covering(number, run.outputs.bits, columns),
        )
        first_rows = {case: place * repeats for place, case in enumerate(offered["id"][::repeats])}
        rows = [row for row, flag in enumerate(own["reused"]) if flag is not None]
        if any(own["id"][row] not in first_rows or own["error"][row] is not None for row in rows):
            return False
        sources = [first_rows[own["id"][row]] + row % repeats for row in rows]
        for name in columns:
            if not canonical.same([own[name][row] for row in rows], [offered[name][row] for row in sources]):
                return False
        reused += len(rows)
    return reused == run.record.reused


def _amendment_problems(run: Run) -> Iterator[str]:
    parent, edits = run.parent, run.edits
    if not parent or not edits or run.record.note != edits.note:
        yield "it is an amendment without its parent, its edits or their note"
    elif run.settings != msgspec.structs.replace(
        parent.settings, origin="amended", parent=parent.id, edits=run.settings.edits
    ):
        yield f"its settings are not those of its parent {parent.id}"
    elif cases := _differing_cases(amended_chunks(parent, edits), run.outputs.chunks()):
        yield f"its outputs differ from its parent's by more than its edits, in {some(cases)}"


def check_namesakes(runs: Sequence[Run], findings: Findings) -> None:
    """Runs with the same settings, or the same ID, must have the same outputs."""
    first: dict[str, Run] = {}
    # An honest run comes before a copy, so that the copy is the one named.
    for run in sorted(runs, key=lambda run: run.id != run.settings.run_id()):
        for key in dict.fromkeys((run.id, run.settings.run_id())):
            other = first.setdefault(key, run)
            if other.outputs.table.digest == run.outputs.table.digest:
                continue
            cases = some(_differing_cases(other.outputs.chunks(), run.outputs.chunks()))
            if other.id == run.id:
                problem = f"this ID has two sets of outputs ({other.hash[:12]}, {run.hash[:12]}), differing in {cases}"
                findings.fault(
                    run.id, problem, "one of them was altered: compare them with an export or a backup, or run again"
                )
            else:
                findings.fault(
                    run.id, f"it is a copy of {other.id} under another name, with other replies in {cases}", DISTRUST
                )


def _differing_cases(before: Iterator[Columns], after: Iterator[Columns]) -> list[str]:
    first, second = (_fingerprints(chunks) for chunks in (before, after))
    return naturally(case for case in first | second if first.get(case) != second.get(case))


def _fingerprints(chunks: Iterator[Columns]) -> dict[str, int]:
    cases: dict[str, int] = {}
    for chunk in chunks:
        for values in zip(*chunk.values(), strict=True):
            row = {name: value for name, value in zip(chunk, values, strict=True) if value is not None}
            cases[row["id"]] = hash((cases.get(row["id"]), canonical.encode(row)))
    return cases
