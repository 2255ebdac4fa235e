"""Nested paths, and rows that repeat."""

import pytest

from evalstore import InputError, Project

ROWS = [
    {"ask": {"text": f"q{n}"}, "Meta": {"ID": n, "plan": plan, "gold": [f"a{n}"]}}
    for n, plan in enumerate(["free", "pro", "pro"])
]


def test_fields_against_when_and_slices_take_paths(folder):
    config = """
        [cases]
        fields = { id = "meta.ID", input = "ask.text" }
        [scorers.correct]
        type = "exact"
        against = "Meta.gold[0]"
        [scorers.paid]
        type = "exact"
        against = "Meta.gold.0"
        when = { "meta.plan" = "pro" }
    """
    outcome = folder.project(ROWS, config).imported("app", {"0": "a0", "1": "a1", "2": "no"})
    assert (outcome.measures["correct"].mean, outcome.measures["paid"].mean) == (pytest.approx(2 / 3), 0.5)
    assert folder.trial("1").checks["correct"].value == 1
    plans = folder.api.score("app", by=["meta.plan"]).slices["meta.plan"]
    assert {plan: part.measures["correct"].mean for plan, part in plans.items()} == {"free": 1, "pro": 0.5}
    with pytest.raises(InputError, match=r"did you mean Meta\.plan"):
        folder.api.cases(by=["meta.plans"])
    folder.edit("evalstore.toml", "gold[0]", "golden")
    with pytest.raises(InputError, match=r"(?s)empty Meta\.golden.*also in lines 2, 3.*check the key `against`"):
        folder.api.cases()


def test_a_path_reaches_into_a_cell_and_a_dotted_name_comes_first(folder):
    path = folder.write("c.csv", 'chat,a.b,a\n"[""x"", ""y"", ""z""]",own,"{""b"": 1}"\n')
    [case] = Project(cases=path, fields={"input": "chat[:-1]", "expected": "a.b"}).read_cases()
    assert (case["input"], case["expected"]) == (["x", "y"], "own")


@pytest.mark.parametrize("fields", [{"input": "ask.txt"}, {"input": "ask.text", "expected": "meta.label"}])
def test_a_path_that_no_row_has_is_refused(fields):
    with pytest.raises(InputError, match=r"ask\.txt|meta\.label"):
        Project(cases=ROWS, fields=fields).cases()


def test_every_repeat_is_named_and_all_can_be_kept(folder):
    rows = [{"input": text, "expected": str(n)} for n, text in enumerate("ababa")]
    with pytest.raises(
        InputError, match=r"(?s)line 3: .*line 1.*line 5 repeats line 1, line 4 repeats line 2.*keep_dup"
    ):
        folder.project(rows).api.cases()
    kept = folder.project(rows, "[cases]\nkeep_duplicates = true").api.read_cases()
    assert len({case["id"] for case in kept}) == 5
    folder.write("cases.jsonl", rows[::-1])
    assert folder.api.read_cases() == kept
    folder.write("cases.jsonl", [{"input": "a", "split": "dev"}, {"input": "a", "split": "holdout"}])
    with pytest.raises(InputError, match="in holdout has the same input"):
        folder.api.cases()
