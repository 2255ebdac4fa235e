"""Which row of a table is its header."""

import pytest

from evalstore import Project
from evalstore.formats.grids import find_header


@pytest.mark.parametrize(
    "table, above",
    [
        ("ticket,kind,body|1,question,Where is it|2,complaint,Late", 0),
        ("kind,body|question,Where is my order?|complaint,Late", 0),
        ("kind,body|question,Where|answer,Here|question,When|answer,Now", 0),
        ("Exported by,Ann|Question,Answer|Where?,Here|When?,Now", 1),
        ("Our tests,,|Question,Answer,2024|Where?,Here,1|When?,Now,2", 1),
        ("Question,Answer|What is asked?,Answer|When?,Now", 0),
    ],
)
def test_a_value_that_reads_as_a_columns_name_is_no_header(table, above):
    assert find_header([line.split(",") for line in table.split("|")], ()).rows_above == above


@pytest.mark.parametrize(
    "table, above",
    [
        ("ticket,severity|Printer is slow,low|Server is down,critical", 0),
        ("lang,text|en,Where|id,Di mana", 0),
        ("Our tests,|id,text|1,Where|2,When", 1),
        ("Exported by,Ann|id,input|1,Where|2,When", 1),
    ],
)
def test_a_value_that_is_the_name_of_a_cases_part_is_no_header(table, above):
    rows = [line.split(",") for line in table.split("|")]
    assert find_header(rows, ("id", "input", "critical")).rows_above == above


@pytest.mark.parametrize("labels", [("low", "critical", "low"), ("id", "en", "id")])
def test_a_file_with_no_header_may_hold_such_a_value(folder, labels):
    folder.write("c.csv", "".join(f"Text {number},{label}\n" for number, label in enumerate(labels)))
    folder.write("evalstore.toml", '[cases]\npath = "c.csv"\nfields = { input = "column 1", expected = "column 2" }')
    cases = sorted(Project(folder.path).read_cases(), key=lambda case: case["input"])
    assert tuple(case["expected"] for case in cases) == labels
