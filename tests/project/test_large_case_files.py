"""A large case file is read on another core, while the system is loaded."""

import os
import sys

import pytest

from evalstore import InputError
from evalstore.process import forks
from evalstore.project import current_cases

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

CONFIG = '[cases]\npath = "cases.csv"\n[systems.echo]\npython = "builtins:str"\n[scorers.same]\ntype = "exact"\n'
ROWS = "id,input,expected\na,Привет и добрый день,Привет и добрый день\nb,До свидания друзья,Спокойной ночи всем\n"


@pytest.fixture
def readers(folder, tmp_path, monkeypatch):
    """Has any file count as large. It gives the processes that have read one."""
    folder.write("evalstore.toml", CONFIG)
    monkeypatch.setattr(current_cases, "FEWEST_TRIALS_TO_FORK", 0)
    monkeypatch.setattr(forks, "_cores", lambda trials: 1 if forks._is_a_fork else 2)
    log, read = tmp_path / "readers", current_cases.CurrentCases._read

    def noted(self, files):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return read(self, files)

    monkeypatch.setattr(current_cases.CurrentCases, "_read", noted)
    return lambda: [int(line) for line in log.read_text().split()]


def test_the_run_has_the_cases_and_the_notes_of_another_process(folder, readers):
    folder.write("cases.csv", ROWS.encode("cp1251"))
    outcome = folder.api.run()
    assert (outcome.measures["same"].passed, outcome.cases) == (1, 2)
    assert any("set encoding under [cases]" in note for note in outcome.notes)
    assert len(readers()) == 1
    assert os.getpid() not in readers()


def test_a_bad_row_is_named_before_any_call(folder, readers):
    folder.write("cases.csv", ROWS + "a,again,again\n")
    with pytest.raises(InputError, match='the id "a" is already used'):
        folder.api.run()
    assert not list(folder.path.glob(".evalstore/journals/*.jsonl"))
