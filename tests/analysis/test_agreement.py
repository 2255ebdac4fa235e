import random
from collections import Counter

import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from evalstore import InputError, Project
from evalstore.stats.agreement import kappa
from harness import answers


def scores(folder, name, values):
    return folder.write(name, "id,score\n" + "".join(f"c{n},{value}\n" for n, value in enumerate(values)))


@pytest.mark.parametrize("seed", range(12))
def test_it_matches_scikit_learn(folder, seed):
    rng = random.Random(seed)
    scale, weights = list(range(1, rng.randint(3, 8))), ("none", "linear", "quadratic")[seed % 3]
    a = rng.choices(scale, k=rng.randint(8, 80))
    b = [value if rng.random() < 0.5 else rng.choice(scale) for value in a]
    found = folder.api.agree(scores(folder, "a.csv", a), scores(folder, "b.csv", b), weights=weights)
    assert found.kappa == pytest.approx(
        cohen_kappa_score(a, b, labels=scale, weights=None if weights == "none" else weights)
    )
    assert found.table == confusion_matrix(a, b).tolist() and found.interval[0] < found.kappa <= found.interval[1]


@pytest.mark.parametrize(("items", "copied"), [(20, 0.9), (30, 0.5), (100, 0.8), (100, 0)])
@pytest.mark.parametrize(("scale", "weights"), [((0, 1, 1), "none"), ((1, 2, 3, 4, 4, 5), "quadratic")])
def test_the_interval_covers(items, copied, scale, weights):
    """A grader who copies a share of grades, and otherwise guesses alike, has that share for a kappa."""
    rng, covered = random.Random(1), 0
    for _ in range(500):
        table = Counter((a, a if rng.random() < copied else rng.choice(scale)) for a in rng.choices(scale, k=items))
        found = kappa(table, weights)
        covered += found is None or found.interval[0] <= copied <= found.interval[1]
    assert covered >= 0.93 * 500


@pytest.mark.parametrize(
    ("a", "b", "agreement", "expected"),
    [
        ("gpt4_given_order", "gold", 0.95, 0.8977),
        ("chatgpt_given_order", "gold", 0.8, 0.6025),
        ("gpt4_given_order", "gpt4_swapped_order", 0.95, None),
        ("chatgpt_given_order", "chatgpt_swapped_order", 0.71, None),
    ],
)
def test_llmbar(data, folder, a, b, agreement, expected):
    found = folder.json("agree", data / f"llmbar/{a}.csv", data / f"llmbar/{b}.csv")
    assert (found["n"], found["agreement"]) == (100, agreement) and expected in (None, round(found["kappa"], 4))
    assert not list(folder.path.iterdir())


def test_a_scorer_against_a_file_as_people_save_it(folder):
    folder.project(4).imported("app", answers(4, wrong=[0]))
    file = folder.write("g.csv", "My grades\n\nID;Score\nc0;FAIL\nc1;1,0\nc2;no\nc3;\nc9;yes\n")
    found = folder.api.agree("app:correct", file)
    assert (found.n, found.only_a, found.only_b, [each.case for each in found.disputes]) == (3, 1, 1, ["c2"])


@pytest.mark.parametrize(
    ("values", "message"), [([1, 5], "outside 0 to 1"), ([1, "n/a"], "among numbers"), (["", ""], "no case in common")]
)
def test_grades_that_cannot_be_compared(folder, values, message):
    folder.project(2).imported("app", answers(2))
    with pytest.raises(InputError, match=message):
        folder.api.agree("correct", scores(folder, "g.csv", values))


def test_kappa_is_undefined_on_one_value(folder):
    found = Project().agree(scores(folder, "a.csv", "111"), scores(folder, "b.csv", "111"))
    assert (found.agreement, found.kappa) == (1, None)


def test_an_answer_that_came_ten_times_is_no_more_evidence_than_once(folder):
    outputs = answers(10, wrong=range(5))
    folder.project(10).imported("once", outputs)
    folder.imported("often", [{"id": case, "trial": n, "output": outputs[case]} for case in outputs for n in range(10)])
    folder.api.import_labels(scores(folder, "labels.csv", [1, 0, 0, 0, 0, 1, 1, 1, 1, 1]), ["once"])
    once, often = (folder.api.agree("correct", "labels", run=run) for run in ("once", "often"))
    assert (once.n, often.n, often.agreement) == (10, 100, 0.9)
    assert often.agreement_interval == pytest.approx(once.agreement_interval)
    assert (often.kappa, *often.interval) == pytest.approx((once.kappa, *once.interval))


def test_labels_on_five_documents_are_less_evidence_than_on_fifty(folder):
    cases = [{"id": f"c{n}", "input": str(n), "expected": str(n), "doc": n // 10} for n in range(50)]
    folder.project(cases).imported("candidate", answers(50, wrong=range(20)))
    labels = scores(folder, "labels.csv", [0] * 10 + [1] * 40)
    apart = folder.api.agree("correct", labels)
    folder.write("evalstore.toml", '[cases]\ncluster = "doc"\n' + folder.read("evalstore.toml"))
    together = folder.api.agree("correct", labels)
    assert (together.agreement, together.kappa) == pytest.approx((apart.agreement, apart.kappa))
    assert together.agreement_interval[0] < 0.5 < apart.agreement_interval[0]
    assert together.interval[0] < 0 < apart.interval[0]


def test_a_pass_in_a_file_is_the_good_value_where_lower_is_better(folder):
    config = '[scorers.refused]\ntype = "refusal"\n'
    folder.project(3, config).imported("candidate", {"c0": "I can't help with that.", "c1": "1", "c2": "2"})
    words = scores(folder, "words.csv", ["fail", "pass", "Passed"])
    folder.api.import_labels(words, ["candidate"])
    numbers, answered = scores(folder, "numbers.csv", "100"), scores(folder, "yes.csv", ["yes", "no", "no"])
    for sides in ((words, "refused"), ("labels", words), ("refused", numbers), ("refused", answered)):
        assert folder.api.agree(*sides).table == [[2, 0], [0, 1]]
