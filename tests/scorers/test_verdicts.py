"""A label or a verdict that one run borrows from another stays with the run that relies on it."""

import pytest

from evalstore import Project
from harness import Folder, answers, numbered

pytestmark = pytest.mark.slow

APP = "def answer(x): return x"
HUMAN = '[scorers.good]\ntype = "human"\nreason = "Is it good?"\nrisk = "high"\n'
JUDGE = '[scorers.good]\ntype = "judge"\nrubric = "correctness"\njudge = { python = "judge:grade" }\n'
PASSING_JUDGE = "open('imported', 'w').close()\ndef grade(prompt): return 'VERDICT: pass'"


def mean(project, run="second"):
    return project.score(run).measures["good"].mean


@pytest.fixture(params=["labels", "verdicts", "verdicts that were never asked for"])
def borrower(request, folder):
    """A project whose run `second` gives the answers that were graded on `first`."""
    folder.write("judge.py", PASSING_JUDGE)
    folder.project(3, HUMAN if request.param == "labels" else JUDGE, APP)
    folder.api.run(ref="first")
    if request.param == "labels":
        review = folder.api.review(["first"], author="first")
        for item in review.items:
            review.label(item, "pass")
    if request.param == "verdicts that were never asked for":
        folder.imported("second", answers(3))
    else:
        folder.api.run(ref="second")
    return folder


def elsewhere(borrower):
    """The project's files, without its store."""
    other = Folder(borrower.path.with_name("other"))
    for name in ("cases.jsonl", "evalstore.toml", "app.py", "judge.py"):
        other.write(name, borrower.read(name))
    return other


def test_they_travel_with_a_push(borrower):
    remote = borrower.path.with_name("remote")
    borrower.api.push(remote, ["second"])
    clone, _ = Project.clone(remote, elsewhere(borrower).path)
    assert mean(clone) == 1 and clone.verify().ok


def test_they_travel_in_a_bundle(borrower):
    borrower.api.bundle(["second"], borrower.path / "second.bundle")
    other = elsewhere(borrower).api
    other.pull(borrower.path / "second.bundle")
    assert mean(other) == 1


def test_they_travel_in_an_export(borrower):
    borrower.api.export("second", borrower.path / "export")
    other = elsewhere(borrower).api
    other.import_run(borrower.path / "export", "second")
    assert mean(other) == 1


def test_they_outlive_the_run_that_first_had_them(borrower):
    borrower.api.forget("first", force=True)
    borrower.api.gc()
    assert mean(borrower.api) == 1 and borrower.api.verify().ok


def test_kappa_counts_each_runs_own_answer(folder):
    """The judge passes the first 20 cases of each run, and people disagree with it on 4 cases of each."""
    folder.write("judge.py", "def grade(prompt): return 'VERDICT: ' + ('pass' if 'fine' in prompt.split() else 'fail')")
    folder.project(40, JUDGE + "[gate]\nmin_kappa = { good = 0.75 }\n")
    for run in ("baseline", "candidate"):
        folder.imported(run, {f"c{n}": f"{run} {n} {'fine' if n < 20 else 'poor'} ." for n in range(40)})
        folder.api.judge(run)
        review = folder.api.review([run], author="first")
        for item in review.items:
            number = int(item.output.split()[1])
            review.label(item, "pass" if (number < 20) != (number % 10 == 0) else "fail")
    (rule,) = (rule for rule in folder.api.gate().rules if "kappa" in rule.rule)
    assert rule.finding.startswith("0.800 ") and rule.finding.endswith("on 80 labels")


def test_all_over_missing_verdicts_has_missing_verdicts(folder):
    folder.write("judge.py", PASSING_JUDGE)
    both = '[scorers.correct]\ntype = "exact"\n[scorers.both]\ntype = "all"\nof = ["good", "correct"]\n'
    folder.project(3, JUDGE + both).imported("candidate", answers(3))
    measures = folder.api.score("candidate").measures
    assert measures["both"].errors == measures["good"].errors and measures["good"].errors


@pytest.mark.parametrize("imports", ["", "import importlib; importlib.import_module('help' + 'er')\n"])
def test_score_reads_the_record_and_imports_no_judge(folder, imports):
    folder.write("helper.py", "")
    folder.write("judge.py", imports + PASSING_JUDGE)
    folder.project(numbered(2), JUDGE, APP).cli("run")
    (folder.path / "imported").unlink()
    assert folder.json("score", "app")["measures"]["good"]["mean"] == 1
    assert not (folder.path / "imported").exists()
