"""The quick ways to count pairs and to sort ids give what the plain ones do."""

import random
from collections import Counter
from operator import gt, lt

import pytest

from evalstore.analysis.pairs import Pairs
from evalstore.text import natural_key, natural_order, naturally


@pytest.mark.parametrize(
    "values", [[0, 1], [0, 1, 0.0, 1.0], [0, 15], [0, 16, 255], [-1, 300], [0, 0.5, 1], list(range(17)), [1]]
)
def test_pairs_are_counted_in_order_and_found(values):
    draw = random.Random(1)
    before, after = draw.choices(values, k=400), draw.choices(values, k=400)
    plain, pairs = list(zip(before, after, strict=True)), Pairs(before, after)
    assert list(pairs.tally.items()) == list(Counter(plain).items())
    ways = [{pair for pair in plain if way(*pair)} for way in (lt, gt)]
    assert pairs.rows(range(400), *ways) == tuple([at for at, pair in enumerate(plain) if pair in own] for own in ways)


@pytest.mark.parametrize(
    "form", ["c{}", "{}", "T-{:07}", "é{}.x", "{:02}", "{0}-{1}", "{1}-{0:04}", "a{}\n", "{}\ud800"]
)
@pytest.mark.parametrize("odd", [[], ["c007"], ["c"], ["c1\nc2"], ["T-000000x"], [""]])
def test_many_ids_sort_like_a_few(form, odd):
    ids = [form.format(number, number % 13) for number in random.Random(2).sample(range(2000), 600)]
    for texts in (ids + odd, odd + ids):
        assert naturally(texts) == [texts[at] for at in natural_order(texts)] == sorted(texts, key=natural_key)
