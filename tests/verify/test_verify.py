"""Each test does one kind of damage."""

import pytest
import zstandard
from msgspec.structs import replace

from evalstore import DamagedObject
from evalstore.reports.report import ReportInputs, ReportRecord
from evalstore.runs.record import Run
from evalstore.scorers.measures import Scores
from evalstore_objects import TableWriter


def candidate(folder):
    return Run(folder.store.objects, folder.store.refs.get("candidate"))


def save(folder, kind, value):
    with folder.store.objects.writing() as writer:
        return writer.save(kind, value)


def forge(folder, record, ref="forged"):
    name = save(folder, "run", record)
    folder.store.runs.bind(record.id, name)
    folder.store.refs.move(ref, name)


def with_a_changed_reply(run):
    with run.objects.writing() as writer:
        tables = TableWriter(writer, run.outputs.bits)
        for chunk in run.outputs.chunks():
            chunk["output"] = [
                "forged" if at == "T-3" else old for at, old in zip(chunk["id"], chunk["output"], strict=True)
            ]
            tables.add(chunk)
        return replace(run.record, outputs=tables.finish()[0])


def assert_fault(folder, subject, problem, *targets):
    result = folder.api.verify(*targets)
    assert not result.ok and all(fault.remedy for fault in result.faults)
    assert any(fault.subject == str(subject) and problem in fault.problem for fault in result.faults), result.faults


def test_a_sound_store(triage):
    triage.api.report(pin="v1")
    result = triage.api.verify()
    assert (result.ok, result.not_checked) == (True, [])
    assert result.checked == {"objects": len(triage.store.objects.hashes()), "runs": 2, "scores": 2, "reports": 1}


def test_an_id_that_the_settings_do_not_give(triage):
    record = candidate(triage).record
    forge(triage, replace(record, id="candidate-000000000000"))
    assert_fault(triage, "candidate-000000000000", f"its settings give the ID {record.id}")


@pytest.mark.parametrize("targets", [(), ("forged",)])
def test_a_copy_under_another_name_with_one_reply_changed(triage, targets):
    run = candidate(triage)
    forge(triage, replace(with_a_changed_reply(run), id="better-0123456789ab"))
    assert_fault(
        triage, "better-0123456789ab", f"a copy of {run.id} under another name, with other replies in T-3", *targets
    )


@pytest.mark.parametrize("targets", [(), ("candidate",)])
def test_one_id_with_two_sets_of_outputs(triage, targets):
    run = candidate(triage)
    forge(triage, with_a_changed_reply(run), "candidate")
    assert_fault(triage, run.id, "two sets of outputs", *targets)
    with pytest.raises(DamagedObject):
        triage.api.report(pin="v1")


def test_an_amendment_that_changes_more_than_it_says(triage):
    triage.api.amend("candidate", {candidate(triage).outputs.column("id")[0]: "other"}, note="a typo")
    run = candidate(triage)
    forge(triage, with_a_changed_reply(run))
    assert_fault(triage, run.id, "by more than its edits, in T-3")


def test_every_changed_cut_and_missing_object_is_listed(triage):
    run, objects = candidate(triage), triage.store.objects
    changed, cut, missing = (run.outputs.table.columns[name].chunks[0] for name in ("output", "latency", "id"))
    objects.path(changed).write_bytes(zstandard.compress(b"chunk\n[]"))
    objects.path(cut).write_bytes(objects.path(cut).read_bytes()[:-5])
    objects.path(missing).unlink()
    for name, problem in ((changed, "was changed"), (cut, "cut short"), (missing, "is missing; needed by baseline")):
        assert_fault(triage, name, problem)
    assert "candidate" in [skipped.subject for skipped in triage.api.verify().not_checked]
    with pytest.raises(DamagedObject):
        triage.api.show("T-3")


def test_a_ref_to_nothing(triage):
    triage.store.refs.move("lost", "0" * 64)
    assert_fault(triage, "lost", "points to nothing")


def test_a_damaged_ref(triage):
    triage.write(".evalstore/refs/candidate", "{")
    assert_fault(triage, "candidate", "damaged")


def test_a_pin_that_was_moved(triage):
    triage.api.report(pin="v1")
    triage.store.pins.move("v1", triage.api.report("candidate", "baseline").hash)
    assert_fault(triage, "v1", "has been moved")


def test_stored_scores_that_the_outputs_do_not_give(triage):
    for entry in triage.store.scores.folder.iterdir():
        scores = triage.store.objects.load(entry.read_text(), "scores", Scores)
        flattering = [None if value is None else 1 for value in scores.measures[0].values]
        entry.write_text(
            save(triage, "scores", replace(scores, measures=[replace(scores.measures[0], values=flattering)]))
        )
    assert_fault(triage, candidate(triage).id, "do not reproduce its stored scores", "candidate")
    assert "(99/99)" not in triage.api.report(pin="v1").markdown


def test_a_scorer_and_an_imported_score_of_one_name(triage):
    rows = [
        {"id": row["id"], "output": row["output"], "scores": {"correct": 0.5}}
        for row in triage.api.results("candidate").rows()
    ]
    measures = triage.api.import_run(triage.write("again.jsonl", rows), "again").measures
    assert list(measures) == ["correct", "correct (imported)"]
    result = triage.api.verify()
    assert (result.faults, result.checked["scores"]) == ([], 3)


def test_a_reported_score_of_version_1_did_not_take_its_logs_direction(folder):
    folder.project(1, '[scorers.noise_sensitivity]\ntype = "reported"')
    folder.api.import_run(folder.write("ragas.csv", "user_input,response,noise_sensitivity\nq,a,0.1\n"), "a")
    objects = folder.store.objects
    inputs = objects.load(folder.api.report("a", "a").inputs, "report-inputs", ReportInputs)
    scores = objects.load(inputs.scores[0], "scores", Scores)
    undirected = [replace(each, scale=replace(each.scale, lower_is_better=False)) for each in scores.measures]
    save(folder, "scores", replace(scores, version=1, measures=undirected))
    assert folder.api.verify().ok
    save(folder, "scores", replace(scores, measures=undirected))
    assert_fault(folder, Run(objects, scores.run).id, "do not reproduce")


def test_a_report_that_its_inputs_do_not_give(triage):
    report = triage.api.report()
    with triage.store.objects.writing() as writer:
        text = writer.put("markdown", report.markdown.replace("88/99", "98/99").encode())
    triage.store.pins.bind("v1", save(triage, "report", ReportRecord(report.inputs, text)))
    assert_fault(triage, "v1", "do not reproduce this report")


def test_a_report_of_another_version_is_named_as_not_checked(triage):
    record = triage.store.objects.load(triage.api.report().hash, "report", ReportRecord)
    inputs = replace(triage.store.objects.load(record.inputs, "report-inputs", ReportInputs), renderer=0)
    triage.store.pins.bind("old", save(triage, "report", replace(record, inputs=save(triage, "report-inputs", inputs))))
    result = triage.api.verify("old")
    assert result.ok and [skipped.subject for skipped in result.not_checked] == ["old"]


@pytest.mark.parametrize(
    ("old", "new", "problem"), [("88/99", "98/99", "was edited: line"), ("Report inputs", "Inputs", "names no inputs")]
)
def test_an_edited_report_file(triage, old, new, problem):
    file = triage.path / "report.md"
    triage.api.report(out=file)
    assert triage.api.verify(file).ok
    triage.edit("report.md", old, new)
    assert_fault(triage, file, problem, file)


def test_cases_that_are_not_the_files(triage):
    [entry] = triage.store.datasets.folder.iterdir()
    original = triage.read("cases.jsonl")
    triage.edit("cases.jsonl", '"billing"', '"account"')
    triage.api.score()
    [other] = set(triage.store.datasets.folder.iterdir()) - {entry}
    entry.write_text(other.read_text())
    triage.write("cases.jsonl", original)
    assert_fault(triage, "cases.jsonl", "differ from the file")
