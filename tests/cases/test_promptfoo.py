"""promptfoo's tests as cases."""

import json
from pathlib import Path

import pytest

import evalstore
from evalstore import InputError
from evalstore.cases.promptfoo import with_promptfoo_tests
from evalstore.formats.opening import file_source
from evalstore.scorers.assertions import failed_assertions
from evalstore.scorers.checks import Unscorable

PROMPTFOO = Path(__file__).parents[1] / "data" / "logs" / "promptfoo"


def cases_in(path):
    return [row for batch in with_promptfoo_tests(file_source(path, path.name, ())).batches() for row in batch.rows]


def verdict(output, case):
    try:
        return not failed_assertions(output, case["must_pass"])
    except Unscorable as error:
        return str(error)


@pytest.mark.parametrize(
    ("name", "unsupported"),
    [
        ("assertions", ["a format in its schema", "(?i in its pattern", "a javascript assertion", "transform"]),
        ("included", []),
    ],
)
def test_each_test_is_decided_as_promptfoo_decided_it_or_names_what_is_unsupported(name, unsupported):
    results = map(json.loads, (PROMPTFOO / f"{name}-verdicts.jsonl").read_text().splitlines())
    errors = []
    for case, theirs in zip(cases_in(PROMPTFOO / f"{name}.yaml"), results, strict=True):
        if isinstance(ours := verdict(theirs["output"], case), str):
            errors.append(ours)
        else:
            assert ours == theirs["success"], case
    assert all(what in error for what, error in zip(unsupported, errors, strict=True))


def test_tests_without_variables_are_rules_and_stay_out_of_the_input(folder):
    path = folder.write("t.yaml", "- assert: [{type: contains, value: a}]\n- assert: [{type: contains, value: b}]\n")
    cases = folder.api.read_cases(path)
    assert sorted((case["must_pass"][0]["value"], case["input"]) for case in cases) == [("a", {}), ("b", {})]


def test_a_case_with_an_input_of_its_own_can_have_assertions(folder):
    row = {"id": "a", "input": "q", "expected": "x"}
    assertions = [{"type": "contains", "value": "x"}]
    assert cases_in(folder.write("t.jsonl", [row | {"assert": assertions}])) == [row | {"must_pass": assertions}]


def test_a_project_starts_from_a_configuration_that_names_other_files(folder):
    evalstore.init(folder.path, source=PROMPTFOO / "included.yaml")
    assert folder.api.cases().cases == 8


def test_an_edit_to_a_file_of_tests_is_seen(folder):
    folder.write("evalstore.toml", '[cases]\npath = "suite/config.yaml"')
    folder.write("suite/config.yaml", "defaultTest: file://shared.yaml\ntests: file://t*.csv")
    folder.write("suite/shared.yaml", "assert: [{type: icontains-any, value: '{{ names }}'}]")
    folder.write("suite/tests.csv", "q,names\na,red\n")
    assert folder.api.cases().cases == 1
    folder.write("suite/tests.csv", "q,names\na,red\nb,blue\n")
    assert folder.api.cases().cases == 2
    assert sorted(case["must_pass"][0]["value"] for case in folder.api.read_cases()) == ["blue", "red"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tests: file://gone.csv", 'tests names "file://gone.csv"'),
        ("providers: [{id: echo}]\ntests: [file://make.py:tests]", "tests names"),
        ("prompts: [a]\nscenarios: [{config: [], tests: []}]", "scenarios"),
        ("- vars: file://v.yaml", "item 1: its variables are in another file"),
        ("- {vars: {q: a}, assert: [{type: assert-set}]}", "item 1: null is not a list of assertions"),
    ],
)
def test_what_cannot_be_read_is_named(folder, text, message):
    with pytest.raises(InputError, match=message):
        cases_in(folder.write("t.yaml", text))
