"""Which runs belong to a git branch or commit."""

import pytest

from evalstore import InputError
from harness import APP, EXACT

pytestmark = pytest.mark.slow

CODE = "import os\ndef answer(text): return text + open(os.path.dirname(__file__) + '/end.md').read()"


@pytest.fixture
def repository(folder):
    folder.project(2, EXACT + APP, CODE).write("end.md", "")
    folder.commit()
    return folder


def commit_on_new_branch(folder, name):
    folder.git("switch", "-c", name)
    folder.git("commit", "-am", name, "--allow-empty")


def test_a_bare_gate_refuses_another_branchs_run(repository):
    repository.write("end.md", "!")
    commit_on_new_branch(repository, "broken")
    own = repository.api.run().run
    repository.git("switch", "main")
    repository.api.run()
    repository.git("switch", "broken")
    with pytest.raises(InputError, match=r"on the git branch main; you are on broken.*end\.md") as refusal:
        repository.api.gate()
    assert refusal.value.hint.endswith(f"evalstore gate {own}")
    repository.git("switch", "--detach")
    with pytest.raises(InputError, match="on the git branch main"):
        repository.api.gate()


def test_a_run_with_this_branchs_files_is_this_branchs(repository):
    repository.api.run()
    commit_on_new_branch(repository, "same")
    assert repository.api.gate().verdict == repository.api.gate("app").verdict


def test_a_run_belongs_to_the_commit_that_was_made_after_it(repository):
    first = repository.api.run().run
    repository.write("end.md", "!")
    second = repository.api.run().run
    commit_on_new_branch(repository, "edited")
    found = repository.api.diff("main", "edited")
    assert (found.baseline, found.candidate) == (first, second)
    repository.write("end.md", "?")
    commit_on_new_branch(repository, "never-run")
    with pytest.raises(InputError, match="no run has the files of never-run"):
        repository.api.diff("main", "never-run")


@pytest.mark.parametrize(("edited", "belongs"), [("run.sh", True), ("data", False)])
def test_a_command_belongs_to_a_commit_only_where_nothing_unseen_differs(folder, edited, belongs):
    folder.project(1, f'{EXACT}[systems.app]\ncommand = ["sh", "run.sh"]').write("run.sh", "cat - data")
    folder.write("data", "")
    folder.commit()
    folder.write(edited, "cat")
    run = folder.api.run().run
    commit_on_new_branch(folder, "edited")
    if belongs:
        assert folder.api.ref("edited").run == run
    else:
        with pytest.raises(InputError, match="no run has the files"):
            folder.api.ref("edited")
