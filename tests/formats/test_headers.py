"""Which row of a table is its header."""

import pytest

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
