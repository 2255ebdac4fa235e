"""Scorers in a project: which cases they apply to, and the figures that are made of them."""

import random

import pytest
import pytrec_eval
from rapidfuzz.distance import Levenshtein
from sklearn import metrics

from evalstore import Fuzzy, InputError, Retrieval
from harness import EXACT, answers, numbered


@pytest.mark.parametrize(
    ("scorer", "theirs"),
    [
        (Retrieval(metric="recall", k=5), "recall_5"),
        (Retrieval(metric="precision", k=5), "P_5"),
        (Retrieval(metric="mrr"), "recip_rank"),
        (Retrieval(metric="ndcg", k=5), "ndcg_cut_5"),
        (Retrieval(metric="ndcg"), "ndcg"),
    ],
)
def test_retrieval_matches_trec_eval(scorer, theirs):
    generator, documents = random.Random(1), [f"d{n}" for n in range(15)]
    for _ in range(100):
        gains = {name: generator.randint(1, 3) for name in generator.sample(documents, generator.randint(1, 7))}
        ranked = generator.sample(documents, generator.randint(1, 10))
        evaluator = pytrec_eval.RelevanceEvaluator({"q": gains}, {"recall", "P", "recip_rank", "ndcg", "ndcg_cut"})
        expected = evaluator.evaluate({"q": {name: -float(rank) for rank, name in enumerate(ranked)}})["q"][theirs]
        assert scorer.check(ranked, gains).value == pytest.approx(expected)


def test_retrieval_reads_lists_as_they_come_and_counts_an_id_once():
    for output in ([1, 1, 2], "[1, 1, 2]", "1, 1, 2", [{"id": "1"}, {"id": "1"}, {"id": 2}]):
        assert Retrieval(k=2).check(output, "1; 2") == (0.5, "1 at 1, 2 missing")


def test_fuzzy_is_normalised_levenshtein():
    assert Fuzzy().check("kitten", "sitting").value == pytest.approx(
        Levenshtein.normalized_similarity("kitten", "sitting")
    )


@pytest.mark.parametrize("positive", [None, "b"])
def test_classification_matches_scikit_learn(folder, positive):
    generator = random.Random(2)
    expected, given = generator.choices("abc", k=200), generator.choices(["a", "b", "c", "none of them"], k=200)
    config = '[scorers.route]\ntype = "classification"\n' + f'positive = "{positive}"' * bool(positive)
    folder.project([{"id": n, "input": n, "expected": label} for n, label in enumerate(expected)], config)
    measure = folder.imported("a", {n: f"{label.upper()}." for n, label in enumerate(given)}).measures["route"]
    found = measure.classification
    theirs = metrics.precision_recall_fscore_support(expected, given, labels=list(positive or "abc"), average="macro")
    assert (found.precision, found.recall, found.f1) == pytest.approx(theirs[:3])
    assert measure.mean == pytest.approx(metrics.accuracy_score(expected, given))
    table = [[found.table[row].get(column, 0) for column in "abc"] for row in "abc"]
    assert table == metrics.confusion_matrix(expected, given, labels=list("abc")).tolist()
    assert "as (other)" in folder.cli("score").stdout and "F1" in folder.api.report("a", "a").markdown
    assert folder.api.verify().ok


@pytest.mark.parametrize(("case", "grade", "recall"), [("0", "fail", 0.5), ("3", "pass", 1)])
def test_an_overruling_moves_precision_and_recall_in_a_score_as_in_a_gate(folder, case, grade, recall):
    config = '[scorers.route]\ntype = "classification"\npositive = "spam"\n[gate]\nmin = { "route.recall" = 0.7 }'
    folder.project([{"id": n, "input": n, "expected": "spam" if n < 4 else "ham"} for n in range(6)], config)
    folder.imported("a", {n: "spam" if n < 3 else "ham" for n in range(6)})
    folder.api.overrule("a", case, grade, note="The label is too strict.")
    assert folder.api.score("a").measures["route"].classification.recall == recall
    assert folder.api.gate("a").rules[0].finding == f"it is {recall:.3f} on 6 cases"
    folder.api.report("a", "a", pin="v1")
    assert folder.api.verify().ok


def test_a_scorer_applies_to_some_cases_and_a_measure_needs_several(folder):
    cases = [
        {"id": "sum", "input": 1, "expected": 4, "tags": ["Maths"]},
        {"id": "long sum", "input": 2, "expected": 4, "tags": ["maths"]},
        {"id": "chat", "input": 3},
    ]
    config = """
        [scorers.both]
        type = "all"
        of = ["right", "short"]
        [scorers.right]
        type = "number"
        when = { tags = "maths" }
        [scorers.short]
        type = "python"
        python = "app:short"
    """
    folder.project(cases, config).write("app.py", "def short(output): return len(output) < 5")
    outcome = folder.imported("app", {"sum": "4", "long sum": "It is 4", "chat": "Hi"})
    assert {name: (each.passed, each.cases) for name, each in outcome.measures.items()} == {
        "both": (2, 3),
        "right": (2, 2),
        "short": (2, 3),
    }
    assert outcome.score.error_cases == [] and list(folder.trial("chat").checks) == ["both", "short"]
    assert folder.trial("long sum").checks["both"].evidence == "fails short"
    folder.api.report("app", "app", pin="v1")


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ('type = "exact"\nwhen = { topci = "a" }', "did you mean topic"),
        ('type = "exact"\nwhen = { topic = "b" }', "applies to no case"),
        ('type = "rules"', "applies to no case"),
        ('type = "all"\nof = ["nothing"]', "no measure 'nothing'"),
        ('type = "json"\nschema = { type = "thing" }', "schema is not valid"),
        ('type = "fuzzy"\nthreshold = 80', "between 0 and 1"),
    ],
)
def test_a_scorer_that_would_check_nothing_is_refused(folder, scorer, message):
    folder.project(numbered(1, topic="a"), "").imported("a", answers(1))
    folder.write("evalstore.toml", f"[scorers.own]\n{scorer}")
    with pytest.raises(InputError, match=message):
        folder.api.score()


def test_rules_in_a_case_are_checked_with_no_scorer_for_them(folder):
    folder.write("c.csv", 'id,input,expected,Must Include,must_not_include\na,1,x,,\nb,2,,"red, 1,000",blue|green\n')
    folder.write("evalstore.toml", f'[cases]\npath = "c.csv"\n{EXACT}')
    assert folder.api.read_cases()[1] == {
        "id": "b",
        "input": "2",
        "must_include": ["red", "1,000"],
        "must_never": ["blue", "green"],
    }
    measures = folder.imported("app", {"a": "x", "b": "red and green"}).measures
    assert {name: (each.passed, each.cases) for name, each in measures.items()} == {"correct": (1, 1), "rules": (0, 1)}
    assert folder.trial("b").checks["rules"].evidence == 'says "green"; lacks "1,000"'


def test_where_lower_is_better_errors_take_the_highest_value(folder):
    folder.project(40, '[scorers.refused]\ntype = "refusal"').imported("baseline", answers(40))
    rows = [{"id": f"c{n}", "output": "", "refusal": "no"} for n in range(9)] + [{"id": "c9", "error": "boom"}]
    folder.imported("candidate", rows + [{"id": f"c{n}", "output": "ok"} for n in range(10, 40)])
    measure = folder.api.diff().measures["refused"]
    assert (measure.difference, measure.direction, len(measure.worse)) == (0.25, "worse", 10)
    assert (folder.api.gate().verdict, folder.api.gate("candidate", "baseline").verdict) == ("do-not-ship", "ship")
    assert folder.trial("c0", "candidate").checks["refused"].passed is False


def test_reported_scores_get_a_range_and_a_direction(folder):
    folder.project(3, '[scorers.wer]\ntype = "reported"\nrange = [0, 100]\nlower_is_better = true')
    rows = [{"id": f"c{n}", "scores": {"wer": value}} for n, value in enumerate((10, 10, 101))]
    measure = folder.imported("a", rows).measures["wer"]
    assert (measure.mean, measure.scorer_errors, measure.imported) == (40, 1, True)
    folder.api.report("a", "a", pin="v1")


@pytest.mark.parametrize(
    ("options", "mean", "lower_is_better"),
    [("threshold = 0.5", 0.75, False), ("range = [0, 1]", 0.3, True), ("lower_is_better = false", 0.3, False)],
)
def test_reported_scores_keep_their_logs_direction_unless_it_is_set(folder, options, mean, lower_is_better):
    folder.project(1, f'[scorers.noise_sensitivity]\ntype = "reported"\n{options}')
    rows = "".join(f"q{n},a,{value}\n" for n, value in enumerate((0.1, 0.1, 0.2, 0.8)))
    log = folder.write("ragas.csv", f"user_input,response,noise_sensitivity\n{rows}")
    measure = folder.api.import_run(log, "a").measures["noise_sensitivity"]
    assert (measure.mean, measure.lower_is_better) == (pytest.approx(mean), lower_is_better)
    folder.api.report("a", "a", pin="v1")


@pytest.mark.parametrize("options", ["", "range = [1, 5]", "threshold = 4"])
def test_all_does_not_take_a_runs_highest_score_for_the_best(folder, options):
    folder.project(2, f'[scorers.stars]\ntype = "reported"\n{options}\n[scorers.good]\ntype = "all"\nof = ["stars"]')
    for name, values in {"baseline": (4, 4), "candidate": (4, 5)}.items():
        folder.imported(name, [{"id": f"c{n}", "scores": {"stars": value}} for n, value in enumerate(values)])
    if options:
        assert folder.api.diff().measures["good"].difference == (0.5 if "range" in options else 0)
    else:
        with pytest.raises(InputError, match="which value of stars is a pass"):
            folder.api.diff()


def poorly_rated(folder, config):
    """Every trial of a critical case has 2 stars, which is the most that the run gets."""
    folder.project([{"id": "c0", "input": "q", "critical": True}], config)
    folder.imported("candidate", [{"id": "c0", "trial": trial, "scores": {"stars": 2}} for trial in (1, 2)])
    return folder.api


@pytest.mark.parametrize(
    "rule", ["", 'critical = []\nmin = { "stars.pass@2" = 1 }', 'min = { "pass^2" = 1, stars = 1 }']
)
def test_the_gate_does_not_take_a_runs_highest_score_for_a_pass(folder, rule):
    with pytest.raises(InputError, match="which value of stars is a pass"):
        poorly_rated(folder, f"[gate]\n{rule}").gate()
    folder.write("evalstore.toml", f'[scorers.stars]\ntype = "reported"\nrange = [1, 5]\n[gate]\n{rule}')
    assert folder.api.gate().verdict == "do-not-ship"


@pytest.mark.parametrize(("line", "verdict"), [(2, "ship"), (3, "do-not-ship")])
def test_a_line_of_the_gate_says_what_a_critical_case_must_score(folder, line, verdict):
    assert poorly_rated(folder, f"[gate]\nmin = {{ stars = {line} }}").gate().verdict == verdict


def test_a_score_with_no_best_value_has_no_pass_at_k(folder):
    stars = poorly_rated(folder, "").repeats("candidate").measures["stars"]
    assert (stars.pass_at, stars.pass_all, stars.trial_means) == ({}, {}, {"1": 2, "2": 2})


SCRIPT = """\
    #!/bin/sh
    echo >> calls
    answer=$(cat)
    case $answer in
      score*) echo close; echo "${answer#score }" ;;
      hang) sleep 60 ;;
      missing) no-such-program ;;
      *) [ "$answer" = "$EVALSTORE_EXPECTED" ] && grep -q '"input"' "$EVALSTORE_CASE" ;;
    esac
"""


def test_a_commands_verdicts_are_recorded_and_its_faults_are_errors(folder):
    folder.project(6, '[scorers.own]\ntype = "command"\ncommand = ["./check.sh"]\ntimeout = 0.5')
    folder.write("check.sh", SCRIPT).chmod(0o755)
    measure = folder.imported(
        "app", dict(zip(answers(6), ["0", "no", "score 0.5", "score 7", "hang", "missing"], strict=True))
    )
    assert (measure.measures["own"].mean, measure.measures["own"].scorer_errors) == (0.25, 3)
    folder.write("calls", "")
    assert [folder.trial(f"c{n}").checks["own"].value for n in range(3)] == [1, 0, 0.5] and folder.read("calls") == ""
    folder.edit("check.sh", "echo close", "echo near")
    assert folder.trial("c2").checks["own"].evidence == "near" and folder.api.verify().ok
