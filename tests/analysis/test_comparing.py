import os
import time

import pytest

from evalstore import InputError
from evalstore.store.cache import FEWEST_TRIALS
from harness import APP, EXACT, answers, numbered

pytestmark = pytest.mark.slow


def changes(diff):
    return {change.what: change.detail for change in diff.changed}


def test_equal_totals_with_other_failures_look_different(folder):
    folder.project(12).imported("a", answers(12, wrong={2, 10}))
    folder.imported("b", answers(12, wrong={3, 11}))
    measure = folder.api.diff("a", "b").measures["correct"]
    assert (measure.difference, measure.better, measure.worse) == (0, ["c2", "c10"], ["c3", "c11"])


def test_changed_replies_are_shown_whatever_their_score(folder):
    folder.project(2).imported("a", {"c0": "0", "c1": "wrong"})
    folder.imported("b", {"c0": "0", "c1": "also wrong"})
    [change] = folder.api.diff("a", "b", outputs=True).outputs
    assert (change.case, change.baseline[0].output, change.candidate[0].output) == ("c1", "wrong", "also wrong")
    assert [(span.kind, span.text) for span in folder.api.show("c1", ["a", "b"]).word_diff] == [
        ("added", "also "),
        ("same", "wrong"),
    ]


def test_a_diff_says_what_changed(folder):
    settings = 'prompt = "p.md"\nmodel = "small"\nparams = { top_k = 1 }'
    folder.project(2, EXACT + APP + settings, "def answer(text): return text\n")
    folder.write("p.md", "Be brief.\n")
    folder.api.run()
    for file, old, new in (
        ("p.md", "brief", "kind"),
        ("evalstore.toml", "small", "large"),
        ("evalstore.toml", "= 1", "= 2"),
        ("app.py", "\n", "\n# more\n"),
    ):
        folder.edit(file, old, new)
    folder.write("cases.jsonl", numbered(3))
    folder.api.run()
    diff = folder.api.diff(patch=True)
    assert changes(diff) | {"cases": ""} == {
        "prompt": "p.md, +1 −1",
        "model": "small → large",
        "parameters": "top_k 1 → 2",
        "code": "app.py, +1 −0",
        "cases": "",
    }
    assert diff.changed[0].patch == ["-Be brief.", "+Be kind."]
    assert (diff.cases, diff.baseline_left_out.not_asked) == (2, 1)
    assert folder.api.cat("app~1:p.md") == b"Be brief.\n"


def test_another_environment_is_a_change(minimal, monkeypatch):
    minimal.api.run()
    monkeypatch.syspath_prepend(minimal.write("site/somelib-2.0.dist-info/METADATA", "").parent.parent)
    assert changes(minimal.api.run().diff) == {"environment": "somelib none → 2.0"}


def test_a_label_or_a_scorer_rescores_and_calls_no_system(minimal):
    minimal.api.run()
    minimal.edit("cases.jsonl", "Canberra", "sydney")
    [status] = minimal.api.status().refs
    assert (status.relabelled, status.needs_run) == (True, False)
    (minimal.path / "app.py").unlink()
    assert minimal.api.score().measures["correct"].passed == 3
    minimal.edit("evalstore.toml", '"exact"', '"exact"\nignore_case = true')
    assert minimal.api.score().measures["correct"].passed == 4


def test_a_python_scorer_runs_afresh(folder):
    folder.project(1, '[scorers.own]\ntype = "python"\npython = "own:check"')
    folder.write("own.py", "import limits\ndef check(output): return limits.VALUE")
    folder.write("limits.py", "VALUE = 0")
    assert folder.imported("a", answers(1)).measures["own"].mean == 0
    folder.write("limits.py", "VALUE = 1")
    assert folder.api.score("a").measures["own"].mean == 1


def test_a_case_that_changed_is_left_out_in_plain_view(minimal):
    minimal.api.run()
    minimal.edit("cases.jsonl", "of Japan", "of Peru")
    score = minimal.api.score()
    assert (score.cases, score.left_out.changed) == (3, 1)
    assert minimal.api.show("japan").runs[0].state == "changed"
    assert minimal.api.status().refs[0].command == "evalstore run app --reuse app"


def test_a_run_lines_up_with_a_set_that_has_grown_into_more_chunks(folder):
    folder.project(300).imported("a", answers(300, wrong={7}))
    folder.write("cases.jsonl", numbered(2000))
    folder.imported("b", answers(2000, wrong={8, 1999}))
    diff = folder.api.diff("a", "b")
    assert (diff.cases, diff.measures["correct"].better, diff.measures["correct"].worse) == (300, ["c7"], ["c8"])


def test_slices_add_up(triage):
    score = triage.api.score("candidate", by=["Channel"])
    parts = score.slices["channel"].values()
    assert sum(part.cases for part in parts) == score.cases and len(parts) > 1
    assert sum(part.measures["correct"].passed for part in parts) == score.measures["correct"].passed
    with pytest.raises(InputError, match="did you mean channel"):
        triage.api.score("candidate", by=["chanel"])


def test_the_example_fixes_and_breaks_cases_in_both_splits(triage):
    for name in ("baseline", "candidate"):
        triage.api.run(name, split="all")
    dev, holdout = (triage.api.diff(split=split).measures["correct"] for split in ("dev", "holdout"))
    assert dev.better and dev.worse and holdout.better
    assert [case for case in holdout.worse if triage.api.show(case).fields.get("critical")] == ["T-2"]


def test_a_run_is_compared_with_the_baseline_or_else_its_last_run(minimal):
    assert minimal.api.run().against is None
    minimal.write("prompt.md", "Answer carefully, in one word.")
    outcome = minimal.api.run()
    assert (outcome.against, outcome.diff.measures["correct"].better) == ("app~1", ["australia"])
    minimal.api.ref("baseline", "app~1")
    assert minimal.api.run().against == "baseline"


def test_blame_finds_the_run_in_which_a_case_changed(minimal):
    minimal.api.run()
    minimal.write("prompt.md", "Answer carefully, in one word.")
    changed = minimal.api.run()
    minimal.api.run()
    blame = minimal.api.blame("australia")
    assert (blame.run, [change.what for change in blame.changed]) == (changed.run, ["prompt"])
    assert minimal.api.blame("japan").previous is None


def test_git_commits_name_runs_and_a_stale_run_is_pointed_out(minimal):
    commit = minimal.commit()
    clean = minimal.api.run(note="clean")
    minimal.write("prompt.md", "Answer.")
    assert minimal.api.run().info.dirty and not clean.info.dirty
    for name in ("main", commit[:10], clean.run[:10], clean.run[-12:], clean.info.hash[:8]):
        assert minimal.api.ref(name).run == clean.run
    assert minimal.api.diff().notes == []
    minimal.git("switch", "-qc", "idea")
    minimal.write("prompt.md", "Answer again.")
    notes = "\n".join(minimal.api.diff().notes)
    assert "branch main; you are on idea" in notes and "older than the working copy" in notes
    assert [(entry.branch, entry.note, entry.measures["correct"].passed) for entry in minimal.api.log().runs] == [
        ("main", None, 0),
        ("main", "clean", 3),
    ]
    assert ".evalstore" not in minimal.git("status", "--porcelain")


@pytest.mark.slow
def test_what_is_remembered_of_large_runs_is_never_stale_or_damaged(folder):
    size = FEWEST_TRIALS
    folder.project([case | {"split": ("dev", "test")[n % 2], "topic": n % 3} for n, case in enumerate(numbered(size))])
    folder.imported("baseline", answers(size, wrong={1}))
    rows = answers(size, wrong={2, 3}).items()
    folder.imported("candidate", [{"id": case, "output": output, "cost": 1} for case, output in rows])
    questions = [{}, {"split": "dev"}, {"by": ["topic"]}, {"method": "bootstrap"}]
    first = [folder.api.diff(**each) for each in questions]
    assert [each.measures["correct"].worse for each in first[:2]] == [["c2", "c3"], ["c2"]] and first[2].slices
    assert first[1].candidate_usage.cost == size / 2 and first[3].measures["correct"].method == "bootstrap"
    entries = list(folder.store.memo.folder.iterdir())
    assert len(entries) > len(questions) and [folder.api.diff(**each) for each in questions] == first
    assert folder.api.report(pin="v1").hash == folder.api.report().hash
    for entry in entries:
        entry.write_bytes(entry.read_bytes().replace(b'"c2"', b'"c9"'))
    assert [folder.api.diff(**each) for each in questions] == first
    folder.api.overrule("candidate", "c2", "pass", note="fine", author="tester")
    assert folder.api.diff().measures["correct"].worse == ["c3"]


def test_a_large_file_that_is_edited_under_its_old_time_is_read_again(folder, monkeypatch):
    monkeypatch.setattr("evalstore.store.cache._FEWEST_BYTES", 0)
    monkeypatch.setattr("evalstore.store.cache._SETTLED_SECONDS", 0.02)
    folder.project(2).imported("a", answers(2))
    before = (folder.path / "cases.jsonl").stat()
    time.sleep(0.05)
    assert folder.api.score().measures["correct"].passed == 2 and any(folder.store.memo.folder.iterdir())
    folder.edit("cases.jsonl", '"expected": "1"', '"expected": "9"')
    os.utime(folder.path / "cases.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.05)
    assert folder.api.score().measures["correct"].passed == 1
