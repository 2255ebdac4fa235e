import json

import pytest

from evalstore import InputError
from harness import EXACT

pytestmark = pytest.mark.slow

ROWS = [
    {"id": "a", "input": "Où?", "expected": "x", "split": "dev"},
    {"id": "b", "input": "Held", "expected": "y", "split": "holdout"},
]
TABLE = 'Cases\r\n\r\nID;Input;Expected;Split\r\na;Où?;"x";dev\r\n\r\nb;Held;y;holdout'
FILES = {
    "c.jsonl": "\n".join(map(json.dumps, ROWS)).encode(),
    "c.json": json.dumps({"cases": ROWS}, indent=2).encode(),
    "c.yaml": "# Mine\ncases:\n  - {id: a, input: 'Où?', expected: x, split: dev}\n"
    "  - {id: b, input: Held, expected: y, split: holdout}\n".encode(),
    "c.csv": TABLE.encode("cp1252"),
    "c.tsv": TABLE.replace(";", "\t").encode("utf-16"),
}
FEEDBACK = [
    {"input": 'Two\nlines; "é"', "expected": "007", "user_email": "someone@example.invalid"},
    {"input": " OÙ? ", "expected": "z"},
    {"input": "held", "expected": "y"},
    {"input": 'two lines; "é"', "expected": "007"},
    {"input": "no label"},
    {"id": "a", "input": "other", "expected": "no", "source": "ticket 7"},
]


@pytest.mark.parametrize("name", FILES)
def test_it_adds_dev_cases_and_keeps_the_rest(folder, name):
    folder.write("evalstore.toml", f'[cases]\npath = "{name}"\n{EXACT}')
    file = folder.write(name, FILES[name])
    folder.write("seen.jsonl", FEEDBACK)
    assert len(folder.json("feedback", "seen.jsonl", "--dry-run")["added"]) == 2 and file.read_bytes() == FILES[name]
    found = folder.json("feedback", "seen.jsonl")
    assert [each["reason"].replace(found["added"][0], "new") for each in found["skipped"]] == [
        "the case a has this input, with another expected",
        "the holdout has this input",
        "the case new has this input",
        "it has no expected, which the scorer correct needs",
    ]
    cases = {case["id"]: case for case in folder.api.read_cases()}
    assert [cases["a"], cases["b"]] == ROWS
    first, second = map(cases.get, found["added"])
    assert first == {
        "id": first["id"],
        "input": FEEDBACK[0]["input"],
        "expected": "007",
        "split": "dev",
        "source": "seen.jsonl, line 1",
    }
    assert (second["expected"], second["source"]) == ("no", "ticket 7")
    after = file.read_bytes()
    if name == "c.csv":
        assert after.startswith('Cases\r\n\r\nID;Input;Expected;Split;source\r\na;Où?;"x";dev;\r\n'.encode("cp1252"))
    else:
        assert after.startswith(FILES[name][: 30 if name == "c.tsv" else -8])
    assert folder.json("feedback", "seen.jsonl")["added"] == [] and file.read_bytes() == after


def test_one_bug_under_the_files_own_names(folder):
    folder.write("evalstore.toml", '[cases]\npath = "c.csv"\nfields = { input = "Question", expected = "Answer" }')
    folder.write("c.csv", "Question,Answer\nq,a\n")
    folder.cli("feedback", "--input", "why", "--expected", "so", "--source", "bug 12", "--critical")
    assert folder.read("c.csv") == "Question,Answer,critical,source\nq,a,,\nwhy,so,true,bug 12\n"
    assert "formula" in folder.api.feedback([{"input": "=1+1"}]).skipped[0].reason


def test_a_file_that_cannot_hold_a_case_is_left_alone(folder):
    folder.write("evalstore.toml", '[cases]\npath = "c.csv"')
    file = folder.write("c.csv", content := "input\nOù?\n".encode("cp1252"))
    with pytest.raises(InputError, match="unchanged"):
        folder.api.feedback([{"input": "東京"}])
    assert file.read_bytes() == content
    folder.write("feedback.jsonl", "")
    folder.edit("evalstore.toml", '"c.csv"', '["c.csv", "feedback.jsonl"]')
    assert folder.api.feedback([{"input": "東京"}]).file == "feedback.jsonl"
