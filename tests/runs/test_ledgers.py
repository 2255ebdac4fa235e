from evalstore.runner import journal
from harness import EXACT


def test_a_run_that_ends_leaves_the_ledger_of_one_that_is_starting(folder, monkeypatch):
    folder.project(2, f'{EXACT}[systems.app]\npython = "app:answer"\n', "def answer(text): return text")
    save_file = journal.save_file

    def save_then_run_another(path, data):
        save_file(path, data)
        monkeypatch.setattr(journal, "save_file", save_file)
        folder.api.run()

    monkeypatch.setattr(journal, "save_file", save_then_run_another)
    folder.api.run()
    assert len(folder.api.log("app").runs) == 2
