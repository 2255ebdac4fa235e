from evalstore.runs import outputs
from evalstore.runs.record import Run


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
