from collections import Counter

from evalstore.runs import outputs
from evalstore.runs.record import Run
from evalstore.scorers.alignment import ANSWERED, CHANGED, NOT_ASKED, align


def test_large_outputs_get_more_chunks_and_are_read_as_before(folder, monkeypatch):
    monkeypatch.setattr(outputs, "_CHUNK_BYTES", 50)
    project = folder.project(40, app="def answer(text): return text if text != '7' else 'wrong'").api
    assert project.run(repeats=2).measures["correct"].mean == 39 / 40
    run = Run(folder.store.objects, folder.store.refs.get("app"))
    assert run.dataset.table.bits == 0 and max(run.outputs.table.rows) <= 16
    assert [trial.output for trial in run.trials_of("c7")] == ["wrong", "wrong"]
    assert project.run(repeats=2, reuse="app").info.reused == 80
    assert project.amend("app", {"c7": "7"}, note="Mended", trial=1).measures["correct"].mean == 79 / 80
    assert project.verify().ok


def test_runs_that_are_cut_differently_are_compared_case_by_case(folder, monkeypatch):
    project = folder.project(40).api
    folder.imported("baseline", {f"c{number}": str(number) for number in range(40)})
    monkeypatch.setattr(outputs, "_CHUNK_BYTES", 50)
    folder.imported("candidate", {f"c{number}": str(number) for number in range(40)} | {"c7": "no", "c31": "nor"})
    baseline, candidate = (Run(folder.store.objects, folder.store.refs.get(ref)) for ref in ("baseline", "candidate"))
    assert baseline.outputs.bits == 0 < candidate.outputs.bits
    found = project.diff(outputs=5)
    assert found.measures["correct"].worse == found.changed_outputs == ["c7", "c31"]
    assert [change.candidate[0].output for change in found.outputs] == ["no", "nor"]
    wrong = [row for row in project.results("candidate").rows() if not row["scores.correct"]]
    assert [(row["id"], row["input"], row["output"]) for row in wrong] == [("c7", "7", "no"), ("c31", "31", "nor")]
    assert "| c31 | 1 | 0 | 31 | 31 | 31 | nor |" in project.report().markdown


def test_large_outputs_are_aligned_in_parts_with_cases_that_have_changed(folder, monkeypatch):
    monkeypatch.setattr(outputs, "_CHUNK_BYTES", 50)
    folder.project(40, app="def answer(text): return text").api.run(repeats=2)
    cases = [{"id": f"c{number}", "input": str(number or "other"), "expected": str(number)} for number in range(41)]
    folder.write("cases.jsonl", cases)
    run, dataset = Run(folder.store.objects, folder.store.refs.get("app")), folder.api.opened().cases.dataset()
    [whole] = align(run, dataset, ["output"])
    parts = list(align(run, dataset, ["output"], bits=run.outputs.bits))
    assert len(parts) == 1 << run.outputs.bits > 1
    assert "".join(part.states for part in parts) == whole.states
    assert Counter(whole.states) == {ANSWERED: 78, CHANGED: 2, NOT_ASKED: 2}
    assert [output for part in parts for output in part.columns["output"]] == whole.columns["output"]
    assert [value for part in parts for value in part.cases(["input"])["input"]] == dataset.values("input")
    assert [row for part in parts for row in part.rows] == list(range(41))
