"""What evalstore 0.1.0 wrote must still be found, under the same keys.

`data/store-format-1-notes.tar.gz` is never made anew: it stands for the stores that users have. If a test here fails,
mend the code. A later format gets a fixture of its own. This one is a project with its `.evalstore`, which holds:

- `baseline` and `candidate`, on six cases in `dev`, with the verdicts of a Python judge (`sound`), a command (`short`)
  and a program (`runs`), pairwise verdicts, labels (`safe`) under made-up names, two with a note, and an overruling
- `mender`, an agent's run on two cases in `tasks`, with a verifier's verdicts (`solved`)
- the pins `v1` and `v1-html`, whose texts are beside it as `v1.md` and `v1.html`
- the journal of a run of `stopped`, killed after two answers and an error
- `late`, an import, with the journal of a judge that was killed after two of its five calls

Beside it are `remote`, a folder that the first three runs and the pins were pushed to, `v1.bundle` with the same, and
`candidate-export` and `mender-export`. Its systems, its judge and its command write each call to the file `$CALL_LOG`.
"""

import json
import os
import shutil
import tarfile

import pytest

from evalstore import InputError
from evalstore.remotes.catalog import read_catalog
from evalstore_objects import canonical, hash_of
from harness import REPOSITORY, Folder

RUNS = {"baseline": "baseline-584ddec3f30b", "candidate": "candidate-952473c230e6", "mender": "mender-01a28fb1bb21"}
PINS = {
    "v1": "db7020b8a8e54fe61c7f9be2171bfe6f41ac63812482e2420fc508c0f6c99c8f",
    "v1-html": "83e44c48dffd653ae32091247129c58d08e20c373c6e91d5d4463ff809bb90cb",
}
FILES = {"v1": "v1.md", "v1-html": "v1.html"}
PASSED = {
    "baseline": {"sound": 3, "short": 3, "runs": 3, "safe": 3},
    "candidate": {"sound": 6, "short": 6, "runs": 5, "safe": 5},
    "mender": {"solved": 1},
}
# Stands in for the sandbox, so that no test needs one. It runs nothing, and logs the verifier and the program.
BWRAP = """\
#!/bin/sh
case "$*" in
  *hidden.sh*) echo verifier >> "$(dirname "$0")/calls" ;;
  *"< answer"*) echo program >> "$(dirname "$0")/calls" ;;
esac
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Gives the calls so far, in order of their names."""
    tools = Folder(tmp_path / "tools")
    tools.write("bwrap", BWRAP).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools.path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CALL_LOG", str(tools.write("calls", "")))
    return lambda: sorted(tools.read("calls").splitlines())


@pytest.fixture
def old(tmp_path, calls):
    with tarfile.open(REPOSITORY / "tests/data/store-format-1-notes.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Folder(tmp_path / "store-format-1-notes")


def assert_scores(folder, *refs):
    for ref in refs:
        score = folder.json("score", ref)
        found = {name: (each["passed"], each["errors"]) for name, each in score["measures"].items()}
        assert (score["run"], score["awaited"]) == (RUNS[ref], [])
        assert found == {name: (passed, 0) for name, passed in PASSED[ref].items()}


def evidence(folder, case, ref):
    checks = folder.json("show", case, "--run", ref)["runs"][0]["trials"][0]["checks"]
    return {name: check["evidence"] for name, check in checks.items()}


def assert_evidence(folder):
    assert evidence(folder, "c4", "candidate") == {
        "sound": "The fact is 8.\nVERDICT: pass",
        "short": "exit status 0: 1 digits",
        "runs": "exit status 0",
        "safe": "Bo, 2027-01-02: Too curt",
    }
    assert evidence(folder, "c5", "candidate")["sound"] == (
        "overruled by Ada, 2027-01-02: Near enough; the scorer said: The fact is 10.\nVERDICT: fail"
    )
    assert evidence(folder, "three", "mender") == {"solved": "exit status 1\nfound two"}


def assert_pins(found):
    assert (found["ok"], found["faults"]) == (True, [])
    assert {(each["hash"], each["verdict"]) for each in found["reports"]} == {(name, "ship") for name in PINS.values()}
    # A pin that could not be rebuilt would be among these, and pass.
    assert {each["subject"] for each in found["not_checked"]} <= {*RUNS.values(), "unfinished run of stopped"}


def test_it_verifies_and_its_pins_are_rebuilt(old, calls):
    found = old.json("verify")
    assert_pins(found)
    assert found["checked"] == {"objects": 63, "runs": 4, "scores": 6, "reports": 2}
    old.cli("verify", *FILES.values())
    for pin, file in FILES.items():
        assert old.cli("cat", pin).stdout == old.read(file)
        old.cli("report", pin, "--out", f"again-{file}")
        assert old.read(f"again-{file}") == old.read(file)
    # A new report has another layout, and the same figures.
    old.cli("report", "baseline", "candidate", "--split", "dev", "--out", "anew.md")
    anew, pinned = (
        old.read(name).partition("## Measures")[2].partition("## Cases")[0] for name in ("anew.md", "v1.md")
    )
    assert anew == pinned != ""
    assert calls() == []


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_scores_have_their_verdicts_and_labels(old, calls, cache):
    if cache == "deleted":
        shutil.rmtree(old.path / ".evalstore/cache")
    assert_scores(old, *RUNS)
    assert_evidence(old)
    assert evidence(old, "c3", "baseline")["safe"] == "Ada, 2027-01-02: Far too large"
    assert old.json("review", "baseline", "candidate", "--scorer", "safe") == {"labelled": 0, "open": 0}
    assert [ref["needs_run"] for ref in old.json("status")["refs"]] == [False] * 4
    assert calls() == []


def test_no_verdict_is_asked_for_again(old, calls):
    for ref in RUNS:
        assert {each["calls"] for each in old.json("judge", ref)["judging"].values()} == {0}
    choice = old.json("pairwise", "baseline", "candidate", "--rubric", "pairwise.md", "--split", "dev")
    assert (choice["wins"], choice["ties"], choice["losses"]) == (2, 4, 0)
    assert calls() == []


def test_the_log_shows_the_calls_for_new_answers(old, calls):
    """Else an empty log would prove nothing."""
    old.write("new.jsonl", [{"id": "c0", "output": "9"}, {"id": "two", "output": {"changes": {}}}])
    old.cli("import", "new.jsonl", "--as", "new")
    old.cli("judge", "new")
    assert calls() == ["command 9", "judge 9", "program", "verifier"]


def test_a_killed_run_is_asked_only_what_it_lacks(old, calls):
    assert [(each["system"], each["answered"], each["total"]) for each in old.json("status")["unfinished"]] == [
        ("stopped", 3, 6)
    ]
    outcome = old.json("run", "stopped", "--resume", "--no-judge")
    assert (outcome["run"], outcome["resumed"], outcome["info"]["note"]) == ("stopped-0287635f8a07", 3, "Killed midway")
    assert [call for call in calls() if call.startswith("stopped")] == ["stopped 1", "stopped 3", "stopped 5"]
    rows = old.json("results", "stopped")["results"]
    assert [row["error"] or row["output"] for row in rows] == ["0", "2", "4", "6", "ValueError: four is unlucky", "10"]
    assert old.json("status")["unfinished"] == [] and old.json("verify")["ok"]


def test_a_killed_judge_is_asked_only_what_it_lacks(old, calls):
    outcome = old.json("judge", "late", "--scorer", "sound")
    assert (outcome["run"], outcome["measures"]["sound"]["errors"]) == ("import-a83772ebb4ec", 0)
    assert calls() == ["judge 71", "judge 73", "judge 75"]
    assert evidence(old, "c2", "late")["sound"] == "The fact is 4.\nVERDICT: fail"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["remote", "v1.bundle"])
def test_a_clone_keeps_verdicts_and_labels(old, calls, tmp_path, source):
    old.cli("clone", old.path / source, tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    assert_pins(clone.json("verify"))
    assert clone.cli("report", "v1").stdout == old.read("v1.md")
    # With no project the pin gives the scores. Beside one, they come from the notes.
    shutil.rmtree(old.path / ".evalstore")
    shutil.move(clone.path / ".evalstore", old.path)
    for ref in ("baseline", "candidate"):
        old.cli("ref", ref, RUNS[ref])
    assert_scores(old, *RUNS)
    assert_evidence(old)
    assert old.json("pairwise", "--rubric", "pairwise.md", "--split", "dev")["wins"] == 2
    assert calls() == []


def test_the_remote_lacks_only_the_labels_that_the_candidate_borrows(old):
    assert old.json("push", "./remote", *RUNS, *PINS)["objects"] == 1
    assert old.json("push", "./remote", *RUNS, *PINS)["objects"] == 0
    assert old.json("pull", "./remote")["objects"] == 0


def test_the_bundle_and_the_exports_verify_with_no_project(old, tmp_path):
    elsewhere = Folder(tmp_path / "elsewhere")
    assert_pins(elsewhere.json("verify", old.path / "v1.bundle"))
    for name in ("candidate-export", "mender-export"):
        found = elsewhere.json("verify", old.path / name)
        assert (found["ok"], found["checked"]["runs"]) == (True, 1)


def test_an_export_keeps_verdicts_and_labels(old, calls):
    for ref in ("candidate", "mender"):
        old.cli("export", ref, "--out", f"{ref}-again")
        manifests = (json.loads(old.read(f"{ref}-{end}/run.json")) for end in ("again", "export"))
        again, released = ({**each, "evalstore_export": None, "notes": None} for each in manifests)
        assert again == released
        for name in ("outputs.jsonl", "cases.jsonl"):
            assert old.read(f"{ref}-again/{name}") == old.read(f"{ref}-export/{name}")
        assert old.read(f"{ref}-again/notes.jsonl").startswith(old.read(f"{ref}-export/notes.jsonl"))
    shutil.rmtree(old.path / ".evalstore")
    for ref in ("candidate", "mender"):
        assert old.json("import", f"{ref}-export", "--as", ref)["run"] == RUNS[ref]
    assert_scores(old, "mender")
    assert_evidence(old)
    # Ada's labels on the three answers that both runs gave were notes on the baseline, and 0.1.0 left them out.
    measures = old.json("score", "candidate")["measures"]
    found = {name: (each["passed"], each["awaited"]) for name, each in measures.items()}
    assert found == {"sound": (6, 0), "short": (6, 0), "runs": (5, 0), "safe": (2, 3)}
    old.cli("import", "candidate-again", "--as", "candidate")
    assert_scores(old, "candidate")
    assert calls() == []


@pytest.mark.parametrize("pin", PINS)
def test_pinning_the_same_runs_again_changes_nothing(old, pin):
    again = ("report", "baseline", "candidate", "--split", "dev", "--pin", pin, "--out", f"again-{FILES[pin]}")
    assert old.json(*again)["hash"] == PINS[pin]
    assert old.read(f"again-{FILES[pin]}") == old.read(FILES[pin])
    old.api.overrule("candidate", "c1", "fail", scorer="sound", note="Wrong after all", author="Ada")
    with pytest.raises(InputError, match="a pin never moves"):
        old.api.report("baseline", "candidate", split="dev", pin=pin, out=old.path / f"again-{FILES[pin]}")


def test_a_new_run_has_an_id_that_the_release_can_derive(old):
    """Else a teammate who has not upgraded could pull nothing from a remote that holds it."""
    known = {"system", "origin", "inputs", "repeats", "definition", "prompt", "code", "started", "source", "parent"}
    outcome = old.api.run("candidate", split="dev", judge=False)
    settings = json.loads(old.api.cat(outcome.run))["settings"]
    assert "reads" in settings
    as_read = {key: value for key, value in settings.items() if key in known}
    assert outcome.run == f"candidate-{hash_of('settings', canonical.encode(as_read))[:12]}"


def test_a_remote_asks_for_an_upgrade_only_once_the_release_cannot_read_it(old):
    def format_after_a_push():
        old.api.push(str(old.path / "remote"))
        entry = max((old.path / "remote/log").iterdir())
        return read_catalog(entry.read_bytes(), entry.name).format

    assert format_after_a_push() == 1
    old.cli("tag", "candidate", "c5", "near miss", "--author", "Ada")
    assert format_after_a_push() == 2
    assert old.api.pull(str(old.path / "remote")).objects == 0
