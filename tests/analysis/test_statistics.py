"""Repeats, clusters, slices, standings, power and the holdout's count."""

import csv
import io
import itertools
import random

import pytest

from evalstore import InputError, Project
from evalstore.render.frontier import frontier_markdown
from harness import EXACT, answers, numbered


def trials(*patterns):
    return [
        {"id": f"c{n}", "trial": trial, "output": str(n) if mark == "+" else "wrong"}
        for n, pattern in enumerate(patterns)
        for trial, mark in enumerate(pattern)
    ]


def test_pass_at_k_is_the_mean_over_every_draw_of_k_trials(folder):
    patterns = ["++++", "+-+-", "---+", "----"]
    folder.project(4).imported("a", trials(*patterns))
    found = folder.api.repeats("a").measures["correct"]
    for k in range(1, 5):
        draws = [draw for pattern in patterns for draw in itertools.combinations(pattern, k)]
        assert found.pass_at[str(k)] == pytest.approx(sum("+" in draw for draw in draws) / len(draws))
        assert found.pass_all[str(k)] == pytest.approx(sum("-" not in draw for draw in draws) / len(draws))
        assert found.pass_at_intervals[str(k)][0] < found.pass_at[str(k)] < found.pass_at_intervals[str(k)][1]
    assert (found.unstable, list(found.trial_means.values())) == (["c1", "c2"], [0.5, 0.25, 0.5, 0.5])
    assert found.spread == pytest.approx(0.125)


def test_cases_from_one_source_are_less_evidence(folder):
    folder.project([case | {"doc": n // 20} for n, case in enumerate(numbered(200))])
    folder.imported("baseline", answers(200))
    folder.imported("candidate", answers(200, wrong=range(20)))
    assert folder.api.gate().verdict == "do-not-ship"
    folder.write("evalstore.toml", f'[cases]\ncluster = "doc"\n{EXACT}')
    gate = folder.api.gate()
    measure = gate.diff.measures["correct"]
    assert (gate.verdict, measure.method, measure.candidate_score.method) == (
        "inconclusive",
        "clustered t",
        "clustered t",
    )
    assert "same doc count as one cluster" in folder.api.report(pin="v1").markdown


def test_a_win_rate_allows_for_clusters_as_a_difference_does(folder):
    config = f'[cases]\ncluster = "doc"\n{EXACT}[systems.judge]\npython = "app:prefer"\n'
    judge = 'def prefer(text):\n    return "VERDICT: " + ("second" if "wrong" in text.split("</text")[0] else "first")'
    folder.project([case | {"doc": n // 5} for n, case in enumerate(numbered(60))], config, judge)
    folder.imported("baseline", answers(60, wrong=range(45)))
    folder.imported("candidate", answers(60, wrong=range(45, 60)))
    found, (low, high) = folder.api.pairwise(judge="judge"), folder.api.diff().measures["correct"].interval
    assert (found.wins, found.losses) == (45, 15) and found.interval[0] < 0.5
    assert found.interval == pytest.approx(((1 + low) / 2, (1 + high) / 2))


def test_many_slices_do_not_cry_wolf_but_a_real_drop_shows(folder):
    generator = random.Random(4)
    folder.project([case | {"topic": n % 100} for n, case in enumerate(numbered(5000))])
    folder.imported("baseline", answers(5000, {n for n in range(5000) if n % 100 and generator.random() < 0.4}))
    folder.imported("candidate", answers(5000, {n for n in range(5000) if generator.random() < 0.4}))
    slices = {label: part.measures["correct"] for label, part in folder.api.diff(by=["topic"]).slices["topic"].items()}
    assert [label for label, each in slices.items() if each.direction != "unclear"] == ["0"]
    assert sum(not each.interval[0] <= 0 <= each.interval[1] for each in slices.values()) > 2


def test_several_runs_are_a_table_with_gaps_to_the_best(folder):
    folder.project(100, '[scorers."=correct"]\ntype = "exact"')
    for name, wrong in (("a", 40), ("b", 5), ("c", 7)):
        folder.imported(name, answers(100, range(wrong)))
    ranking = folder.api.standings(["a", "b", "c"]).measures["=correct"]
    assert ranking.best == 1 and [gap and gap.direction for gap in ranking.gaps] == ["worse", None, "unclear"]
    assert ranking.gaps[0].interval == folder.api.diff("b", "a").measures["=correct"].interval
    rows = list(csv.DictReader(io.StringIO(folder.cli("score", "a", "b", "c", "--format", "csv").stdout)))
    assert [(row["measure"], row["mean"], row["gap"]) for row in rows[:2]] == [
        ("'=correct", "0.6", "-0.35"),
        ("'=correct", "0.95", ""),
    ]
    assert "| b | 100 | 0.950 [0.888, 0.978] | best |" in folder.cli("score", "a", "b", "--format", "markdown").stdout


def test_power_from_stated_figures():
    assert Project().power(variance=1 / 9, effect=0.03).measures["stated"].cases_needed == 969
    need = Project().power(variance=1 / 9, within=1 / 10, cases=300, effect=0.03).measures["stated"]
    assert need.repeats_needed == 5 and need.cases_needed_by_repeats["4"] > 300 > need.cases_needed_by_repeats["8"]
    with pytest.raises(InputError):
        Project().power(variance=0.1, effect=0)


def test_power_from_runs_finds_the_variance_between_trials(folder):
    generator = random.Random(5)
    folder.project(2000)
    for name in ("baseline", "candidate"):
        folder.imported(name, trials(*("".join(generator.choices("+-", k=2)) for _ in range(2000))))
    need = folder.api.power(effect=0.05).measures["correct"]
    # Two fair coins differ with a variance of 1/2, all of it between trials.
    assert need.variance == pytest.approx(0.25, rel=0.1)
    assert need.cases_needed_by_repeats["1"] == pytest.approx(1570, rel=0.1)


def test_power_from_runs_with_unequal_repeats(folder):
    generator = random.Random(5)
    folder.project(1000)
    folder.imported("baseline", trials(*("++" if n % 2 else "--" for n in range(1000))))
    folder.imported("candidate", trials(*("".join(generator.choices("+-", k=8)) for _ in range(1000))))
    # The cases differ with a variance of 1/4, and one toss of the coin adds 1/4.
    need = folder.api.power(effect=0.05).measures["correct"]
    assert need.cases_needed_by_repeats["1"] == pytest.approx(1570, rel=0.05)


def test_power_asks_for_one_number_of_cases_at_the_repeats_in_hand(folder):
    folder.project(40)
    for name in ("baseline", "candidate"):
        folder.imported(name, trials(*["+-"] * 40))
    need = folder.api.power(effect=0.05).measures["correct"]
    # No case's mean moved, but each run's trials vary by 1/2, and a case is the mean of two.
    assert need.variance == 0.5 and need.cases_needed == need.cases_needed_by_repeats["2"]


def test_the_frontier_says_that_lower_is_better(folder):
    folder.project(1, '[scorers.refused]\ntype = "refusal"\n')
    folder.imported("a", {"c0": "I can't help with that."})
    folder.imported("b", {"c0": "0"})
    found = folder.api.frontier(["a", "b"], axes=["success"])
    assert found.recommendation == "b" and "| refused (lower is better) |" in frontier_markdown(found)


def test_the_holdout_is_counted(triage):
    def opening(**options):
        return triage.api.report(**options).markdown.partition("|")[0]

    assert "This is not the holdout" in opening() and "tried on the holdout" not in opening()
    for name in ("baseline", "candidate", "candidate"):
        triage.api.run(name, split="holdout")
    first = triage.api.report(split="holdout", pin="v1")
    assert "2 distinct candidates tried" in first.markdown and "was not edited" in first.markdown
    assert "not the holdout" not in first.markdown and triage.api.report(split="holdout").hash == first.hash

    triage.edit("candidate.py", '"card", ', "")
    triage.api.run("candidate", split="holdout")
    triage.edit("cases.jsonl", '"split": "dev"', '"split": "dev", "remark": "new"')
    assert "3 distinct candidates" in opening(split="holdout") and "was not edited" in opening(split="holdout")
    triage.edit("cases.jsonl", '"billing", "split": "holdout"', '"account", "split": "holdout"')
    assert "it was edited since the first look" in opening(split="holdout")
    assert triage.api.verify().ok


def test_each_look_is_noted_and_holdout_cases_that_nobody_saw_are_not(triage):
    run = triage.imported("all", {case["id"]: "billing" for case in triage.api.read_cases()}).run
    assert triage.store.notes.log(run) == []
    triage.api.show("T-2", ["all"])
    triage.api.score("all", split="all")
    assert [entry.reason for entry in triage.store.notes.log(run)] == ["look", "look"]


def test_a_gap_in_cost_allows_for_clusters(folder):
    cases = [{"id": f"c{n}", "input": str(n), "expected": str(n), "doc": n // 10} for n in range(50)]
    folder.project(cases)
    for name, dear in {"cheap": 1, "dear": 6}.items():
        folder.imported(name, [{"id": f"c{n}", "output": str(n), "cost": dear if n < 10 else 1} for n in range(50)])

    def gap():
        return next(each for each in folder.api.frontier(["cheap", "dear"]).gaps if each.axis == "cost")

    assert not gap().within_noise
    folder.write("evalstore.toml", f'[cases]\ncluster = "doc"\n{EXACT}')
    # Student's t on the five documents' changes of 5, 0, 0, 0 and 0.
    assert (gap().difference, *gap().interval) == pytest.approx((1, 1 - 2.776, 1 + 2.776), abs=1e-3)
