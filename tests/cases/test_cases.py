import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore import InputError, Project
from harness import numbered
from strategies import ids, json_values

CASES = [
    {"id": "1", "input": "a, b", "expected": "007", "split": "dev", "tags": ["x", "y"], "critical": True},
    {"id": "2", "input": "é\nf", "expected": "NA", "split": "holdout", "topic": "1e5"},
]
CSV = 'id,input,expected,split,tags,critical,topic\n1,"a, b",007,dev,x|y,true,\n2,"é\nf",NA,holdout,,false,1e5\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", CASES[::-1]),
        ("c.jsonl", "\ufeff" + "\r\n\r\n".join(json.dumps(case | {"id": int(case["id"])}) for case in CASES)),
        ("c.json", json.dumps(CASES, indent=2)),
        ("c.json", json.dumps({"version": 1, "cases": CASES})),
        ("c.csv", CSV),
        ("c.CSV", "\ufeffOur cases\n\n" + CSV.replace("id,input", "ID, Input ").replace("true", "TRUE") + ",,,,,,\n"),
        ("c.csv", CSV.replace(",", ";").replace("a; b", "a, b").replace("holdout", "Hold-out")),
        ("c.tsv", CSV.replace(",", "\t").replace("a\t b", "a, b")),
    ],
)
def test_the_version_depends_on_no_format_or_order(folder, name, content):
    path = folder.write(name, content)
    assert folder.api.read_cases(path) == CASES
    assert folder.api.cases(path).dataset_version == Project(cases=CASES).cases().dataset_version


@given(st.dictionaries(ids, json_values, min_size=1, max_size=4))
def test_any_input_survives(inputs):
    cases = Project(cases=[{"id": case, "input": value} for case, value in inputs.items()]).read_cases()
    assert json.dumps({case["id"]: case["input"] for case in cases}, sort_keys=True) == json.dumps(
        inputs, sort_keys=True
    )


def test_a_label_changes_only_the_dataset_version():
    first, relabelled, reworded = (
        Project(cases=[CASES[0] | change, CASES[1]]).cases() for change in ({}, {"expected": "8"}, {"input": "c"})
    )
    assert first.dataset_version != relabelled.dataset_version
    assert first.inputs_version == relabelled.inputs_version != reworded.inputs_version


def test_without_ids_they_come_from_the_inputs():
    [alone] = Project(cases=[{"input": "b"}]).read_cases()
    assert alone in Project(cases=[{"input": "a"}, {"input": "b"}]).read_cases()


def test_fields_name_other_columns(folder):
    folder.write("c.csv", "Ticket,Subject,Body,Answer\n7,Hello,Help,true\n")
    fields = '{ id = "ticket", input = ["subject", "body"], expected = "answer" }'
    folder.write("evalstore.toml", f'[cases]\npath = "c.csv"\nfields = {fields}')
    assert folder.api.read_cases() == [{"id": "7", "input": {"subject": "Hello", "body": "Help"}, "expected": "true"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "id,input,expected\n7,a,1\n\n7,b,2\n", 'c.csv, row 4: the id "7" is already used in row 2'),
        ("c.jsonl", [{"id": 1, "input": 1, "expected": 1}, {"id": "1", "input": 2, "expected": 1}], "already used"),
        ("c.jsonl", [*numbered(1), {"id": "x", "expected": "1"}], "c.jsonl, line 2: the case has no input"),
        ("c.csv", "input,expected\n ,1\n", "row 2: the case has no input"),
        ("c.csv", "id,input,expected,split\n1,a,1,dev\n2,a ,1,holdout\n", "row 3: .* in holdout has the same input"),
        ("c.csv", "input,expected\na,1\nb, \n", "row 3: .* empty expected, which the scorer has needs"),
        ("c.jsonl", [{"input": "a", "expected": []}], "empty expected"),
        ("c.csv", "question,answer\na,b\n", 'no column "input".*"question", "answer"'),
        ("c.csv", "input,expected\na,1,000\n", "row 2: it has 3 cells"),
        ("c.csv", 'input,expected\n"a,1\nb,2\n', "row 2: not valid CSV"),
        ("c.csv", "input,expected,critical\na,1,maybe\n", "row 2: critical must be true or false"),
        ("c.csv", "input,Input\na,b\n", "two columns are named"),
        ("c.jsonl", '{"input": "a", "expected": "b"}\n{"input": \n', "line 2: not valid JSON"),
        ("c.jsonl", '{"input": ' + "[" * 200 + "]" * 200 + "}", "line 1: .*nested more than 100"),
        ("c.jsonl", '{"input": ' + "[" * 100_000, "nested more than 100"),
        ("c.jsonl", "", "has no cases"),
        ("c.docx", "a", "not one that evalstore reads"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_their_place(folder, name, content, message):
    folder.write(name, content)
    folder.write("evalstore.toml", f'[cases]\npath = "{name}"\n[scorers.has]\ntype = "contains"')
    with pytest.raises(InputError, match=message):
        folder.api.cases()


def test_slices_are_counted_and_thin_ones_pointed_out(folder):
    cases = [case | {"topic": "rare" if number < 5 else "usual"} for number, case in enumerate(numbered(40))]
    slices = folder.project(cases).api.cases().slices["topic"]
    assert {name: (part.cases, bool(part.thin)) for name, part in slices.items()} == {
        "rare": (5, True),
        "usual": (35, False),
    }
    assert not folder.store.root.exists()


def test_the_nan_of_an_empty_cell_is_no_value():
    empty = dict.fromkeys(("expected", "split", "tags", "critical", "must_include", "team"), float("nan"))
    assert Project(cases=[{"id": "1", "input": "a", **empty}]).read_cases() == [{"id": "1", "input": "a"}]


@pytest.mark.slow
def test_the_records_of_a_frame_may_hold_times():
    import pandas

    frame = pandas.DataFrame({"id": ["1", "2"], "input": ["a", "b"], "day": pandas.to_datetime(["2027-01-02", None])})
    cases = Project(cases=frame.to_dict("records")).read_cases()
    assert [case.get("day") for case in cases] == ["2027-01-02T00:00:00", None]
