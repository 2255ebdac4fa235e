"""Long results open with their conclusion, and claim no more than their figures show."""

import pytest

from evalstore.render.document import Extent, Grid
from evalstore.render.frontier import describe_frontier
from evalstore.render.gate import describe_gate
from harness import EXACT, answers


def priced(wrong, cost):
    return [{"id": case, "output": output, "cost": cost} for case, output in answers(30, range(wrong)).items()]


@pytest.mark.parametrize(
    ("wrong", "cost", "reason"),
    [
        (2, 1, "it ties with b for the best score in correct"),
        (2, 2, "it ties with b for the best score in correct, and wins on cost"),
        (3, 1, "it has the best score in correct, though its gap to b is within noise"),
        (3, 2, "it has the best score in correct"),
        (20, 1, "it has the best score in correct"),
    ],
)
def test_a_frontier_names_ties_and_gaps_within_noise(folder, wrong, cost, reason):
    folder.project(30).imported("a", priced(2, 1))
    folder.imported("b", priced(wrong, cost))
    assert next(describe_frontier(folder.api.frontier(["a", "b"]))) == f"recommended: a; {reason}"


def test_a_gate_with_many_rules_counts_them_first(folder):
    scorers = "".join(f'[scorers.s{n}]\ntype = "exact"\n' for n in range(5))
    folder.project(30, f"{EXACT}\n{scorers}[gate]\nmin = {{ correct = 0.99 }}\n").imported("baseline", priced(2, 1))
    folder.imported("candidate", priced(1, 1))
    assert next(describe_gate(folder.api.gate(), Extent.FEW)) == "do not ship: of 7 rules, 1 failed, 6 passed"


def test_a_frontiers_gaps_say_that_lower_is_better_and_give_latency_its_unit(folder):
    folder.project(2, '[scorers.toxic]\ntype = "reported"\nrange = [0, 1]\nlower_is_better = true\n')
    for name, toxic, latency in (("a", 0, 1), ("b", 1, 3)):
        folder.imported(
            name, [{"id": f"c{n}", "output": "x", "latency": latency, "scores": {"toxic": toxic}} for n in range(2)]
        )
    frontier = folder.api.frontier(["a", "b"], axes=["success", "latency"])
    _, gaps = (block for block in describe_frontier(frontier) if isinstance(block, Grid))
    assert [row[1:3] for row in gaps.rows] == [("toxic (lower is better)", "+1.000"), ("latency", "+2.000 s")]
