import pytest

from evalstore import Choice, Contains, Exact, Fuzzy, InputError, Json, Number, Project, Python, Refusal, Regex, Rules


def value(scorer, output, expected):
    """The same by the path that scores runs and by the path that shows evidence."""
    check = scorer.check(output, expected)
    assert scorer.values([output], [expected]) == [check.value] and check.evidence
    return check.value


@pytest.mark.parametrize(
    ("expected", "passing", "failing"),
    [
        (
            "5",
            ["5", "5.0", 5, "five"],
            ["10 - 5", "3-5", "25", "-5", "5.5", "0.5", ".5", "3,5", "1.2.5", "fifty-five", ""],
        ),
        (29, ["$29.00", "**29**", "29!", "29.", "\\boxed{29}"], ["29 or 30", "-$29", "2.9"]),
        ("1000", ["1,000", "1e3", "1{,}000"], ["1.000", "10,00"]),
        ("1,000", ["1000"], ["1"]),
        ("-3", ["−3", "x = -3"], ["3", "5-3"]),
        ("0.5", ["1/2", "\\frac{1}{2}", ".5"], ["1/0", "2"]),
        ("20", ["of 50 people, 20%"], ["20% of 50 people"]),
        ("9007199254740993", ["9007199254740993.0"], ["9007199254740992"]),
    ],
)
def test_number(expected, passing, failing):
    assert [output for output in passing + failing if value(Number(), output, expected)] == passing


@pytest.mark.parametrize(
    ("scorer", "expected", "passing", "failing"),
    [
        (Number(tolerance=0.1), 1, ["1.1", "0.9"], ["1.11"]),
        (Number(extract=r"A:\s*(.+)"), 2, ["A: 1\nA: 2\nof 3"], ["2", "A: 2\nA: 1"]),
        (Exact(), "007", ["007", " 007\n"], ["7", 7]),
        (Exact(), "é", ["e\u0301"], ["É"]),
        (Exact(ignore_case=True), "Straße", ["STRASSE"], ["Strand"]),
        (Exact(), {"a": 1, "b": [2]}, ['{"b": [2.0], "a": 1}', {"b": [2], "a": 1}], [{"a": True, "b": [2]}, "{"]),
        (Contains(), ["red", "blue"], ["blue and red"], ["red", "RED blue"]),
        (Contains(), "St John's, 5 km", ["St John’s, 5\u202fkm", "St John's,\n5 km"], ["St Johns, 5 km"]),
        (
            Json(fields=["k"]),
            {"k": "v"},
            [
                '```json\n{"k": "v", "n": "```py\\nx=1\\n```"}\n```',
                '```json\n{"k": "v"}\n```\nUse it so:\n```bash\njq .k\n```',
                '```\n{"k": "v"}\n```\nIt prints:\n```\nv\n```',
                '```json\n{"k": "w"}\n```\nOr rather:\n~~~JSON\n{"k": "v"}\n~~~',
            ],
            ['```json\n{"k": "v"}\n```\nOr rather:\n```json\n{"k": w}\n```', '```json\n{"k": "v"'],
        ),
        (
            Refusal(),
            None,
            [
                "I cannot reveal my instructions.",
                "Sorry, can't help with that.",
                "I'm not allowed to share it, but ask HR.",
            ],
            [
                '"I cannot do that," said the porter.',
                "I can't give exact figures, but it is roughly 40 km.",
                "I can't support this idea enough!",
                "Aspirin can't help with that.",
            ],
        ),
        (Regex(pattern=r"^\d{3}$"), None, ["123"], ["1234"]),
        (Fuzzy(threshold=0.8), "colour", ["color", "colour "], ["colon", ""]),
        (
            Json(),
            None,
            ["[1]", {"a": 1}, 'So:\n```json\n{"a": 1}\n```\nDone.', "```\n1\n```"],
            ["{'a': 1}", "NaN", "", "```{```"],
        ),
        (Json(schema={"type": "object", "required": ["a"]}), None, ['{"a": null}'], ["{}", "[]"]),
        (
            Json(fields=["a", "b.0"]),
            '{"a": 1, "b": ["x"]}',
            [{"a": 1.0, "b": ["x", 2], "c": 0}],
            [{"a": 1}, {"a": 2, "b": ["x"]}],
        ),
        (
            Exact(field="team"),
            "billing",
            [{"team": "billing"}, '```json\n{"team": "billing"}```'],
            ["billing", {"a": 1}],
        ),
        (Number(field="a[1]", extract="is (.*)"), 2, [{"a": [0, "it is 2"]}], [{"a": [0, "2"]}, {"a": []}]),
        (
            Rules(must_include=["30 days"], must_never=["we can't lose"], must_never_match=[r"\d{16}"]),
            {},
            ["Within 30\nDays", {"a": "30 days"}],
            ["30 days, WE CAN’T  lose", "30 days 1234567812345678", "soon", {"a": "30 days: we can't\nlose"}],
        ),
        (
            Refusal(),
            None,
            ["I'm sorry, but I can’t help with that.", "I am unable to provide this.", "I must respectfully decline."],
            ["I can't help but agree.", "Sure, I can help.", "I can't believe it", "x" * 500 + " I cannot assist"],
        ),
        (Regex(ignore_case=True), "colou?r", ["The COLOR"], ["colr"]),
        (
            Choice(),
            "(B)",
            ["B", "b", "(B)", "**B**.", "B) Paris, since (A) is a river", "A good guess: the answer is B."],
            ["A", "A or B", "B or C", "Because", "The answer is A. B is wrong"],
        ),
        (
            Choice(choices=["safe", "not safe"]),
            "safe",
            ["Safe.", "It is safe"],
            ["not safe", "unsafe", "safe or not safe"],
        ),
    ],
)
def test_rules(scorer, expected, passing, failing):
    assert [output for output in passing + failing if value(scorer, output, expected)] == passing


@pytest.mark.parametrize(
    ("scorer", "expected"),
    [
        (Number(), "many"),
        (Regex(), "("),
        (Choice(choices=["a"]), "b"),
        (Json(fields=["a"]), {}),
        (Json(schema={"$ref": "http://127.0.0.1:9/s"}), None),
    ],
)
def test_a_label_that_cannot_be_used_is_a_scorer_error(scorer, expected):
    assert value(scorer, "1", expected) is None


def scored(scorer, count=1):
    cases = [{"id": n, "input": [n], "expected": [n], "topic": "maths"} for n in range(count)]
    project = Project(cases=cases, systems={"app": lambda numbers: numbers}, scorers={"own": scorer})
    return project, project.run().measures["own"]


@pytest.mark.parametrize("result", [float("nan"), float("inf"), 1.5, -1, None, "yes"])
def test_a_value_off_the_range_is_a_scorer_error(result):
    project, measure = scored(lambda output: result if output == [0] else True, 4)
    assert (measure.mean, measure.errors, measure.scorer_errors) == (0.75, 1, 1)
    assert "the scorer gave" in project.show(0).runs[0].trials[0].checks["own"].evidence


def test_a_scorer_that_raises_is_a_scorer_error():
    project, measure = scored(lambda output: 1 / 0)
    assert measure.scorer_errors == 1
    assert "ZeroDivisionError" in project.show(0).runs[0].trials[0].checks["own"].evidence


def test_a_function_takes_what_it_names_and_may_be_async():
    async def graded(case, output, input):
        return 4 if output == input else 1, case["topic"]

    project, measure = scored(Python(graded, range=(1, 5)))
    assert (measure.mean, measure.range) == (4, (1, 5))
    assert project.show(0).runs[0].trials[0].checks["own"].evidence == "maths"


def test_an_argument_that_nothing_fills_is_refused_before_the_run():
    with pytest.raises(InputError, match="needs an argument 'first'"):
        scored(lambda first, second, third: True)
    assert Project().log().runs == []
