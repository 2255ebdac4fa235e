import pytest

from evalstore import InputError, Math, Project
from evalstore.scorers import math


@pytest.mark.parametrize(
    ("label", "passing", "failing"),
    [
        (
            "5\\sqrt{3}",
            [
                "\\boxed{\\sqrt{75}} in 2 steps",
                "5√3",
                "5*sqrt(3)",
                "The answer is $5\\sqrt3$, not $3$.",
                "It is 5\\sqrt{3}.",
            ],
            ["3", "5", "\\boxed{5\\sqrt{2}}", "I could not be sure", "", "<think>\\boxed{5\\sqrt{3}}</think>4"],
        ),
        (
            "We have $2x = 1$, so $x = \\boxed{\\frac{1}{2}}$ of the 3.",
            ["0.5", "1/2", "So $x = \\dfrac12$.", "The answer is 2. Wait, no, it's $\\frac{1}{2}$.", 0.5],
            ["3", "\\boxed{2}\n\nProblem:\nNext.\n\\boxed{\\frac12}", "The answer is $\\frac12$ or $2$."],
        ),
        (
            "$(x+1)^2$",
            ["x^2 + 2x + 1", "Final Answer: The final answer is $1+2x+x^2$. I hope it is correct."],
            ["x^2+1"],
        ),
        ("(1, 2]", ["\\boxed{\\left(1,2\\right]}"], ["\\boxed{(1,2)}", "2"]),
        ("1, -2", ["The roots are $-2$ and $1$.", "\\boxed{-2, 1}", "$\\boxed{1}$ and $\\boxed{-2}$"], ["1", "-2"]),
        (
            "025",
            ["25", "She has 25 eggs.", "The answer is 25 eggs, in 2 boxes.", "5 * 5 = 25", "It is 25 m/s^2"],
            ["52", "It is 3:25"],
        ),
        (1000, ["\\boxed{1,\\!000}", "10^3", "It costs $1,000, and not $5.\n#### 1,000"], ["1"]),
        ("\\text{even}", ["\\boxed{\\text{even}}", "even"], ["\\boxed{\\text{odd}}", "neve", "\\boxed{neve}"]),
        (".25", [".25", "It is .25.", "The answer is .25", "1/4"], ["25"]),
        (".35625", [".35625", "0.35625", "\\frac{57}{160}", "$.35625$", "**.35625**"], ["35625"]),
        ("\\frac{57}{160}", [".35625", "So it is\n\n.35625", "\\boxed{.35625}"], [".356"]),
        ("2", ["\\boxed{2\\text{ m}}", "\\boxed{2 cm}", "2cm"], ["\\boxed{2m}", "2s", "2xy", "\\boxed{2m^2}", "1+1h"]),
        ("2m", ["m+m", "m \\cdot 2"], ["2", "2h"]),
        ("\\sin x + e^x", ["e^{x} + \\sin(x)"], ["e^x"]),
        ("0.0000001", ["10^{-7}"], ["0.0000002"]),
        ("\\frac13", ["0.333333"], ["0.33"]),
        ("\\frac{\\pi}{4}", ["pi/4", "答案是π/4。"], ["4", "\\boxed{\\pi}"]),
    ],
)
def test_equivalent_expressions(label, passing, failing):
    values = Math().values(passing + failing, [label] * len(passing + failing))
    assert [reply for reply, value in zip(passing + failing, values, strict=True) if value != 0] == passing
    assert None not in values


def test_a_label_that_is_prose_is_refused():
    [found] = Math().unusable_labels({"id": ["a", "b"], "expected": ["x^2", "First add 2, and then halve it."]})
    assert found.row == 1 and "\\boxed{}" in found.hint


def scored():
    project = Project(cases=[{"input": "x+x", "expected": "2x"}], systems={"app": str}, scorers={"right": Math()})
    assert project.run().measures["right"].mean == 1
    return project


def test_the_librarys_version_is_part_of_its_identity(monkeypatch):
    project = scored()
    assert "math-verify 0." in Math().definition()["library"] and not project.verify().not_checked
    monkeypatch.setattr(math, "_installed_libraries", lambda: "math-verify 99")
    monkeypatch.setattr(math, "_are_equal", lambda *_: False)
    found = project.verify()
    assert found.ok and "math-verify 0." in str(found.not_checked)
    assert project.score().measures["right"].mean == 0


@pytest.mark.parametrize("label", ["6", "six", "\\text{six}"])
def test_a_number_may_be_spelt_out(label):
    assert Math().values(["six", "The answer is six.", "The answer is seven."], [label] * 3) == [1, 1, 0]


def test_without_the_library_nothing_is_run(monkeypatch):
    monkeypatch.setattr(math, "_installed_libraries", lambda: None)
    with pytest.raises(InputError) as error:
        scored()
    assert error.value.hint == "pip install 'evalstore[math]'"


@pytest.mark.slow
def test_a_comparison_without_end_is_a_scorer_error():
    check = Math(timeout=0.3).check("\\boxed{9^{9^{9^{9}}}}", "2")
    assert check.value is None and "in 0.3 seconds" in check.evidence
    assert Math().check("\\boxed{\\frac{14}{7}}", "2").value == 1
