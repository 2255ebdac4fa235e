"""An unknown is counted apart, and is never why a case or a run is called better or worse."""

import random

import pytest

from evalstore import InputError
from evalstore.stats.correction import corrected_mean, widened_for_clusters
from harness import EXACT, answers

# It fails for the cases in the file `wrong`, and meets an outage, slowly and at no cost, for those in `down`.
APP = """
    from pathlib import Path
    from evalstore import Response
    from evalstore.systems.calls import CaseError

    def answer(question):
        if question in Path(__file__).with_name("down").read_text().split():
            raise CaseError("HTTP 503", fault="network", evidence=Response(None, latency=500, cost=0))
        is_wrong = question in Path(__file__).with_name("wrong").read_text().split()
        return Response("wrong" if is_wrong else question, latency=1, cost=0.01)
"""
FRAGILE = '[scorers.ok]\ntype = "python"\npython = "checks:ok"\n'
JUDGED = '[scorers.ok]\ntype = "judge"\njudge = { python = "checks:judge" }\nrubric = "correctness"\n'
CHECKS = """
    def ok(output, expected):
        return {"crash": None}.get(output, output == expected)

    def judge(prompt):
        return "pass"
"""


@pytest.fixture
def run(folder):
    folder.project(40, f'{EXACT}[systems.app]\npython = "app:answer"\nretries = 0\n', APP)

    def make(ref, down=(), wrong=(), **options):
        folder.write("down", " ".join(map(str, down)))
        folder.write("wrong", " ".join(map(str, wrong)))
        return folder.api.run("app", ref=ref, **options)

    return make


@pytest.mark.parametrize("order", [("whole", "hit"), ("hit", "whole")])
def test_an_outage_moves_no_case(folder, run, order):
    run("whole")
    run("hit", down=range(15))
    measure = folder.api.diff(*order).measures["correct"]
    assert (measure.better, measure.worse, measure.difference, measure.direction) == ([], [], 0, "unclear")
    assert measure.unknown == [f"c{n}" for n in range(15)]
    assert (measure.candidate_score.passed, measure.candidate_score.cases) == (25, 25)
    assert measure.baseline_score.network_errors + measure.candidate_score.network_errors == 15
    assert folder.api.gate(*order).verdict == ("inconclusive" if order[0] == "whole" else "ship")
    for form in ("markdown", "html"):
        text = folder.api.report(*order, format=form).content.decode()
        assert "left out as unknown" in text and "Worse in" not in text and "Better in" not in text
    assert [gap.difference for gap in folder.api.standings(order).measures["correct"].gaps if gap] == [0]
    assert [point.success for point in folder.api.frontier(order).runs] == [1, 1]
    assert folder.api.power(*order).measures["correct"].observed == 0


def test_one_runs_interval_holds_whatever_the_unknowns_would_give(folder, run):
    score = run("hit", down=range(15), wrong=[20]).measures["correct"]
    assert (score.passed, score.cases, score.unknown, score.system_errors) == (24, 40, 15, 0)
    assert score.interval[0] < 24 / 40 and score.interval[1] > 39 / 40
    assert (score.mean, score.known_mean) == (24 / 40, 24 / 25)
    values = [row["scores.correct"] for row in folder.api.results("hit").rows()]
    assert (values.count(None), values.count(0)) == (15, 1)


def test_a_real_drop_is_refused_for_its_known_cases_alone(folder, run):
    folder.edit("evalstore.toml", "[scorers", "[gate]\nmin = { correct = 0.9 }\n[scorers")
    run("baseline")
    run("candidate", down=range(5), wrong=range(20, 40))
    gate = folder.api.gate()
    assert gate.verdict == "do-not-ship" and gate.diff.measures["correct"].direction == "worse"
    assert [rule.cases for rule in gate.rules] == [[f"c{n}" for n in range(20, 40)]] * 2


def test_a_gain_that_the_unknowns_could_undo_is_not_called_better(folder, run):
    run("baseline", wrong=range(20, 30))
    run("candidate", down=range(15))
    measure = folder.api.diff().measures["correct"]
    assert measure.interval[0] > 0 and measure.direction == "unclear" and len(measure.better) == 10


def test_an_outage_neither_breaks_nor_keeps_a_limit(folder, run):
    folder.edit("evalstore.toml", "[scorers", "[gate]\nmax_p95_latency = 2\nmax_cost_per_1000 = 9\n[scorers")
    run("candidate", down=range(15))
    assert [rule.verdict for rule in folder.api.gate("candidate").rules] == ["do-not-ship", "ship"]


def test_blame_passes_over_an_outage(folder, run):
    first = run("app").run
    run("app", down=[0])
    run("app", down=[1])
    blame = folder.api.blame("c0", "app")
    assert (blame.run, blame.previous, blame.score_changed_in) == (first, None, None)


def test_an_outage_loses_no_pairwise_choice(folder, run):
    run("baseline")
    run("candidate", down=[0, 1])
    choice = folder.api.pairwise(judge="app")
    assert (choice.wins, choice.ties, choice.losses, choice.errors, choice.win_rate) == (0, 38, 0, 2, 0.5)


def test_an_unknown_trial_makes_no_case_unstable(folder):
    folder.project(2, FRAGILE).write("checks.py", CHECKS)
    trials = [("c0", "0"), ("c0", "crash"), ("c1", "1"), ("c1", "1")]
    folder.imported("app", [{"id": case, "trial": n % 2, "output": text} for n, (case, text) in enumerate(trials)])
    measure = folder.api.repeats("app").measures["ok"]
    assert (measure.unstable, measure.unknown, measure.pass_all["2"]) == ([], ["c0"], 1)


def test_a_partly_graded_measure_has_one_figure(folder):
    folder.project(12, JUDGED).write("checks.py", CHECKS)
    folder.imported("baseline", answers(12))
    folder.api.judge("baseline")
    # Eight of its answers are the baseline's, and have their verdicts.
    folder.imported("candidate", answers(12, wrong=range(4)))
    score = folder.api.score("candidate").measures["ok"]
    assert (score.mean, score.passed, score.cases, score.awaited) == (1, 8, 8, 4)
    assert score.interval[0] < 8 / 12 and folder.api.diff().measures["ok"].candidate == 1
    folder.edit("evalstore.toml", "[scorers", "[gate]\nmin = { ok = 0.9 }\n[scorers")
    assert folder.api.gate("candidate").verdict == "inconclusive"


def test_a_measure_with_no_verdicts_has_no_figure(folder):
    folder.project(12, JUDGED).write("checks.py", CHECKS)
    folder.imported("baseline", answers(12, wrong=range(12)))
    folder.imported("candidate", answers(12))
    folder.api.judge("candidate")
    score = folder.api.score("baseline").measures["ok"]
    assert (score.mean, score.interval, score.passed, score.awaited) == (None, None, None, 12)
    measure = folder.api.diff().measures["ok"]
    assert (measure.baseline, measure.candidate, measure.difference, measure.better) == (None, 1, None, [])
    gate = folder.api.gate()
    assert (gate.verdict, gate.settle) == ("inconclusive", ["evalstore judge baseline"])
    for form in ("markdown", "html"):
        assert "not compared" in folder.api.report(format=form).content.decode()
    assert folder.api.standings(["baseline", "candidate"]).measures["ok"].gaps == [None, None]
    assert folder.api.repeats("baseline").measures["ok"].pass_at == {}
    with pytest.raises(InputError, match="unknowns in baseline"):
        folder.api.frontier(["baseline", "candidate"])


def test_a_corrected_figure_covers_the_truth_in_clusters():
    """Twenty documents with twenty questions each, and a judge that is too kind."""
    rng, plain, widened = random.Random(7), 0, 0
    clusters = [place // 20 for place in range(400)]
    for _ in range(200):
        rates = [rng.choice((0.15, 0.95)) for _ in range(20)]
        truth = [float(rng.random() < rates[cluster]) for cluster in clusters]
        judged = [1.0 if rng.random() < 0.15 else value for value in truth]
        labels = {place: truth[place] for place in rng.sample(range(400), 100)}
        _, interval = corrected_mean(judged, [(judged[place], label) for place, label in labels.items()], 0, 1)
        low, high = widened_for_clusters(interval, judged, labels, clusters, 0, 1)
        plain += interval[0] <= 0.55 <= interval[1]
        widened += low <= 0.55 <= high
    assert plain < 0.8 * 200 and widened >= 0.93 * 200
