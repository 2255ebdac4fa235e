from msgspec.structs import replace

from evalstore.runner import journal
from evalstore.runs import resuming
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


def test_a_run_passes_over_a_journal_that_is_finished_after_it_was_listed(folder, monkeypatch):
    folder.project(2, f'{EXACT}[systems.app]\npython = "app:answer"\n', "def answer(text): return text")
    listed = []
    folder.api.run(progress=lambda _: listed.extend(resuming.unfinished(folder.store.journals)))
    # As the journal of a run that began later.
    gone = listed[0]._replace(header=replace(listed[0].header, started="9999"))
    monkeypatch.setattr(resuming, "unfinished", lambda journals: [gone])
    folder.api.run()
    assert len(folder.api.log("app").runs) == 2
