"""A verdict rests on the cases and the outputs, whatever the cache says, and `forget` hides no look."""

import pytest
from msgspec.structs import replace

from evalstore.cases.fields import HOLDOUT, split_name
from evalstore.process import forks
from evalstore.scorers.measures import Scores
from evalstore.scorers.rule_scorer import RuleScorer
from harness import EXACT, Folder, answers, numbered


@pytest.fixture(params=[1, 2], ids=["one core", "forks"])
def worse(folder, monkeypatch, request):
    """A candidate that gets every case wrong, in a project that counts as large enough for every cache."""
    monkeypatch.setattr("evalstore.cases.dataset.FEWEST_TRIALS", 0)
    monkeypatch.setattr(forks, "_cores", lambda trials: 1 if forks._is_a_fork else request.param)
    folder.project(40)
    folder.imported("baseline", answers(40))
    folder.imported("candidate", answers(40, wrong=range(40)))
    return folder


def assert_refused(folder):
    assert folder.api.gate().verdict == folder.api.report().verdict == "do-not-ship"
    folder.api.report(pin="v1")
    assert [each.verdict for each in folder.api.verify("v1").reports] == ["do-not-ship"]


def test_cached_cases_that_are_not_the_files(worse):
    cache = worse.store.datasets
    [true] = cache.folder.iterdir()
    worse.write("cases.jsonl", numbered(40, expected="wrong"))
    false = worse.api.diff().dataset_version
    [other] = set(cache.folder.iterdir()) - {true}
    worse.write("cases.jsonl", numbered(40))
    true.write_bytes(other.read_bytes())
    assert worse.api.diff().dataset_version == false
    assert "differ from the file" in worse.api.verify().faults[0].problem
    assert_refused(worse)


def test_cached_scores_that_are_not_the_outputs(worse):
    store = worse.store
    with store.objects.writing() as writer:
        for entry in store.scores.folder.iterdir():
            scores = store.objects.load(entry.read_text(), "scores", Scores)
            forged = writer.save("scores", replace(scores, measures=[replace(scores.measures[0], values=[1] * 40)]))
            entry.write_text(forged)
            store.mark_sound(forged)
    assert worse.api.score("candidate").measures["correct"].passed == 40
    assert "its outputs do not reproduce" in worse.api.verify().faults[0].problem
    assert_refused(worse)


def test_a_verdict_reads_no_cache(worse, monkeypatch):
    worse.api.diff()
    for reader in ("Cache.get", "Memo.of"):
        monkeypatch.setattr(f"evalstore.store.cache.{reader}", lambda *_: pytest.fail("the cache was read"))
    assert worse.api.gate().verdict == worse.api.report(pin="v1").verdict == "do-not-ship"


def test_a_verdict_is_on_the_labels_of_today_and_not_those_that_the_runs_had(worse):
    assert len(worse.api.gate().diff.measures["correct"].worse) == 40
    worse.write("cases.jsonl", numbered(40, expected="wrong"))
    gate = worse.api.gate()
    assert (gate.verdict, len(gate.diff.measures["correct"].better)) == ("ship", 40)


def test_a_gate_scores_each_run_once(worse, monkeypatch, tmp_path):
    log, values = tmp_path / "scored", RuleScorer.values

    def noted(self, outputs, labels):
        with open(log, "a") as file:
            print(len(outputs), file=file)
        return values(self, outputs, labels)

    monkeypatch.setattr(RuleScorer, "values", noted)
    assert worse.api.gate().verdict == "do-not-ship"
    assert log.read_text().split() == ["40", "40"]


def test_looks_at_the_holdout_outlast_their_runs(folder, tmp_path):
    folder.project(numbered(5, split="held out"), EXACT)
    for ref, wrong in (("baseline", [0]), ("first", [1]), ("second", [2]), ("candidate", [])):
        folder.imported(ref, answers(5, wrong))
        folder.api.score(ref, split="holdout")
    for ref in ("first", "second"):
        folder.api.forget(ref, force=True)
    folder.api.gc()
    assert folder.api.gate(split="holdout").holdout.candidates == 4 and folder.api.verify().ok
    folder.api.push(tmp_path / "remote")
    clone = Folder(tmp_path / "clone").project(numbered(5, split="held out"), EXACT)
    clone.api.pull(tmp_path / "remote")
    assert clone.api.gate(split="holdout").holdout.candidates == 4 and clone.api.verify().ok


@pytest.mark.parametrize("name", ["held out", "Held-Out", "heldout", "Hold-out", "held_out set"])
def test_spellings_of_the_holdout(name):
    assert split_name(name) == HOLDOUT != split_name("held")
