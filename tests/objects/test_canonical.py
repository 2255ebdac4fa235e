import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore_objects import canonical
from strategies import json_values


@pytest.mark.parametrize(
    ("value", "encoded"),
    [
        ({"b": 1, "a": [True, None]}, b'{"a":[true,null],"b":1}'),
        ([1, 1.0, -0.0, 0.1, 1e16, 1e-7, 5e-324, 10**30], b"[1,1.0,-0.0,0.1,1e16,1e-7,5e-324,1" + b"0" * 30 + b"]"),
        ([math.nan, -math.inf, None, 1e16], b"[NaN,-Infinity,null,1e16]"),
        ("é\u2028\0\n\x7f/", '"é\u2028\\u0000\\n\x7f/"'.encode()),
        (["\ud835", "é\x1f"], '["\\ud835","é\\u001f"]'.encode()),
        ("\ud83d\ude00", '"😀"'.encode()),
        ({"😀": 1, "\uffff": 2}, '{"\uffff":2,"😀":1}'.encode()),
    ],
)
def test_the_format_fixes_these_bytes(value, encoded):
    assert canonical.encode(value) == encoded


@given(json_values)
def test_values_come_back_as_they_were(value):
    again = canonical.decode(canonical.encode(value))
    assert json.dumps(again, sort_keys=True) == json.dumps(value, sort_keys=True)


@given(st.lists(json_values, max_size=4))
def test_a_value_has_the_same_bytes_whatever_is_beside_it(values):
    lines = [canonical.encode(value) + b"\n" for value in values]
    assert canonical.encode(values) == canonical.join_lines(lines)
    assert canonical.encode_lines(values) == b"".join(lines)
