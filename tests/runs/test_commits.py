"""`run --at`."""

import sys

import pytest

from evalstore import InputError
from harness import APP, EXACT, Folder, numbered

pytestmark = pytest.mark.slow

CODE = """
    from shared_lib import SUFFIX

    def answer(text, prompt, params):
        return text + SUFFIX + prompt + params["end"] + open("tracked.txt").read() + open("ignored/data").read()
"""


@pytest.fixture
def edited(folder, monkeypatch):
    """A project in a subfolder, whose commit gets every case right and whose working copy is changed throughout."""
    inner = Folder(folder.path / "evals").project(2, EXACT + APP + 'prompt = "p.md"\nparams = { end = "" }\n', CODE)
    folder.write("src/shared_lib.py", "SUFFIX = ''")
    folder.write(".gitignore", "ignored/")
    for name in ("p.md", "tracked.txt", "ignored/data"):
        inner.write(name, "")
    folder.commit()
    folder.write("src/shared_lib.py", "SUFFIX = 'new'")
    inner.write("p.md", "new")
    inner.write("tracked.txt", "new")
    inner.edit("evalstore.toml", 'end = ""', 'end = "new"')
    inner.write("cases.jsonl", numbered(3))
    # As an editable install does.
    monkeypatch.setenv("PYTHONPATH", str(folder.path / "src"))
    return inner


def test_a_commit_answers_todays_cases_and_the_working_copy_is_left_alone(edited):
    before = edited.git("status", "--porcelain"), edited.git("stash", "list"), edited.git("worktree", "list")
    old = edited.json("run", "app", "--at", "main", "--as", "baseline")
    assert (old["measures"]["correct"]["passed"], old["info"]["commit"], old["info"]["dirty"]) == (
        3,
        edited.git("rev-parse", "main"),
        False,
    )
    assert before == (edited.git("status", "--porcelain"), edited.git("stash", "list"), edited.git("worktree", "list"))
    assert (
        edited.api.cat("baseline:../src/shared_lib.py") == b"SUFFIX = ''" and edited.api.ref("main").run == old["run"]
    )
    changed = edited.json("run")["diff"]["changed"]
    assert [change["what"] for change in changed] == ["prompt", "parameters", "code", "files"]


def test_a_new_case_does_not_strand_the_baseline(edited):
    edited.cli("run", "--at", "main", "--as", "baseline")
    edited.write("cases.jsonl", numbered(40))
    edited.cli("run")
    step = edited.cli("gate", status=2).stderr.partition("hint: evalstore ")[2]
    edited.cli(*step.split())
    assert edited.json("gate", status=1)["diff"]["measures"]["correct"]["baseline"] == 1


def test_a_command_imports_the_commits_code(edited):
    edited.write("script.py", "import shared_lib; print(input() + shared_lib.SUFFIX)")
    edited.write("evalstore.toml", f'{EXACT}[systems.script]\ncommand = ["{sys.executable}", "script.py"]')
    edited.git("add", "script.py", "evalstore.toml")
    edited.git("commit", "-m", "Add a script")
    edited.write("evalstore.toml", EXACT)
    assert edited.json("run", "--at", "HEAD")["measures"]["correct"]["mean"] == 1


def test_a_stopped_run_goes_on_at_its_commit(model, server):
    folder = model(3, "concurrency = 1")
    folder.commit()
    folder.edit("evalstore.toml", "vllm/m", "vllm/new")
    server.first((401, {}, {}))
    folder.cli("run", "--at", "main", status=4)
    folder.cli("run", "app", "--resume")
    assert {request.body["model"] for request in server.requests} == {"m"}


def test_an_unknown_commit(edited):
    with pytest.raises(InputError, match="names no git commit"):
        edited.api.run(at="nowhere")
