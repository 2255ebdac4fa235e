"""pandas writes 1 as 1.0 in a column that has a gap. It is still the same class, index, slice or condition."""

import pytest

from evalstore import Choice, Classification, Contains, Exact, InputError


@pytest.mark.parametrize("label", [1, 1.0, "1", "1.0"])
@pytest.mark.parametrize(
    "scorer", [Classification(), Classification(classes=["0", "1"]), Choice(), Choice(choices=["0", "1"])]
)
def test_a_class_in_either_spelling(scorer, label):
    assert [scorer.check(answer, label).value for answer in ("1", "0")] == [1, 0]


@pytest.mark.parametrize("scorer", [Classification(), Choice()])
def test_an_answer_in_either_spelling(scorer):
    assert [scorer.check(answer, "1.0").value for answer in ("1.0", "1.01", "10")] == [1, 0, 0]


@pytest.mark.parametrize(
    ("label", "choices", "letter"),
    [(1.0, ["Mars", "Jupiter"], "B"), ("1.0", ["Mars", "Jupiter"], "B"), ("1.0", ["1.0", "2.5"], "A")],
)
def test_an_index_unless_a_choice_is_written_so(label, choices, letter):
    scorer = Choice()
    [wanted] = scorer.labels({"id": ["a"], "expected": [label], "choices": [choices]})
    assert [each for each in "AB" if scorer.check(each, wanted).value] == [letter]


def test_a_number_is_contained_in_either_spelling_and_a_text_is_not():
    scorer = Contains(whole_words=True)
    assert [scorer.check(answer, 3.0).value for answer in ("It is 3.", "It is 3.0", "It is 3.5")] == [1, 1, 0]
    assert scorer.check("Python 3", "3.0").value == 0


def test_exact_keeps_to_the_text_and_names_the_other_way():
    check = Exact().check("1", "1.0")
    assert check.value == 0 and check.evidence.endswith('use type = "number"')
    assert Exact().check("1", 1.0).value == 1


def test_a_condition_a_slice_and_a_filter_take_both_spellings(folder):
    levels = [1, 1.0, "1.0", "1", "1.1", "1.10", 2.0]
    cases = [{"id": f"c{n}", "input": n, "expected": n % 2 * 1.0, "level": level} for n, level in enumerate(levels)]
    config = '[scorers.all]\ntype = "classification"\npositive = "1"\n[scorers.low]\ntype = "exact"\nwhen = {level = 1}'
    folder.project(cases, config).imported("candidate", {case["id"]: "1" for case in cases})
    score = folder.api.score("candidate", by="level")
    assert (score.measures["all"].passed, score.measures["low"].passed, score.measures["low"].cases) == (3, 2, 4)
    assert {name: each.cases for name, each in score.slices["level"].items()} == {"1": 4, "1.1": 1, "1.10": 1, "2.0": 1}
    for value, count in {"1": 4, "1.0": 4, "1.1": 1, "2": 1}.items():
        assert len(list(folder.api.results("candidate", where=f"level={value}").rows())) == count
    with pytest.raises(InputError, match="no case has"):
        folder.api.results("candidate", where="level=1.1.0")
