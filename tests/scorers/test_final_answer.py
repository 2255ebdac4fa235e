"""What the scorers that compare with a label take for the answer."""

import time
from fractions import Fraction

import pytest

from evalstore import Choice, Classification, Contains, Exact, Fuzzy, Json, Number, Project, Refusal, Regex, Rules
from evalstore.scorers.number import final_number

NUMBERS = {
    48: [
        "The area is \\boxed{48} \\text{ cm}^2",
        "The area is 48 m^2.",
        "It is 48 cm².",
        "$\\boxed{48\\,\\text{cm}^2}$",
        "\\boxed{x = 48}",
        "\\boxed{48^\\circ}",
        "\\boxed{\\$48}",
        "\\boxed{\\textbf{48}}",
        "\\boxed{48} \\pmod{13}",
        "So $\\boxed 48$ after 3 years.",
        "She has **48** dollars after 3 years.",
        "The answer is 48.\n\nCheck: 48 / 4 = 12.",
        "The answer is 48 because 6 * 8 is more than 40.",
        "The answer is 48 (6 boxes of 8).",
        "The answer is 6 * 8 = 48. That took 2 steps.",
        "**Final Answer:** She earns $48 a day.\n\nThat took 2 steps.",
        "### Final Answer\n\\[\n48\n\\]\nIn 2 steps.",
        "Answer: 48\n\nExplanation: 6 boxes of 8.",
        "Answer: 48\nExplanation: 6 boxes of 8.",
        "Answer: 16 eggs are laid per day. In 3 days that is 48.",
        "Answer: Let's think. 6 boxes of 8 make 48.",
        "#### 1. Count\nThere are 6 boxes.\n#### 2. Multiply\nThat gives 48.",
        "<answer>48</answer> of 50",
        '{"answer": 48, "confidence": 0.9}',
        "The answer is 40. Wait, no, it's 48.",
        "\\boxed{40}\nActually, the answer is 48.",
        "The answer is 40. I made a mistake: 6 * 8 = 48.",
        "The answer is 40. Correction: she has 48 eggs.",
        "The answer is 48. My mistake for the delay.",
        "The answer is 48. Wait, let me check: 48 / 6 = 8. Yes.",
        "The answer is 48. A common wrong answer is 14.",
        "The answer is 48. If the answer is 40, 8 are left.",
        "答案是48，共2步。",
        "答案：４８",
        "Die Antwort lautet 48 nach 3 Jahren.",
        "Ответ: 48\n\nПроверка: 48 / 6 = 8",
        "الإجابة هي ٤٨",
        "उत्तर: ४८",
        "정답은 48입니다.",
        "There are 48 g of CO2.",
        "It costs $48/day",
        "6*8 = $<<6*8=48>>48 a day",
        "In 2020, 48 came.",
        "48 千米",
        "It is 48, not 7.",
        "It is 48 [1].",
        "She earns $48 (6 × 8).",
        "So **40** is too low; 48 it is.",
        "The answer is 48. If she sold 8, the answer would be 40.",
        "answer = 24\nprint(answer * 2)\nOutput: 48",
        *("Forty-eight.", "She has forty eight eggs.", "\\boxed{\\text{forty-eight}}", "48m", "48K"),
        "There are 6 boxes of 8. The answer is **forty-eight** eggs.",
        "The answer is forty-eight, since each of 6 boxes holds 8.",
        "She makes $48 in two days.",
        "The answer is one of these: 6 * 8 = 48",
        "Answer:\n\nTwo steps:\n6 * 8 = 48",
    ],
    -40: [
        "x = - 40",
        "温度是-40度",
        "x = ‑40",
        "It is minus 40.",
        "\\boxed{- 40}",
        "-$40",
        "答案是负40",
        "So \\(-40\\).",
    ],
    1: ["One.", "Of 3, the answer is one."],
    70000: ["$70k", "He made $70K a year.", "The answer is 70k.", "70K dollars", "\\boxed{\\$70k}", "From $5k to $70k"],
    1205: ["one thousand, two hundred and five", "twelve hundred five"],
    40: ["Totals:\n- 40", "Answer:\n- 40"],
    12500: ["Il reste 12 500 euros.", "12\u202f500", "\\boxed{12,\\!500}", "12\\,500", "1.25万", "12'500"],
    100000: ["1,00,000", "1 lakh", "1 × 10⁵"],
    2000000: ["about 2 million", "$2M", "£2m", "$0.002B", "two million", "2 \\times 10^{6}"],
    Fraction(7, 2): ["It takes 3 1/2 hours.", "\\boxed{3\\frac{1}{2}}", "3½", "3 and a half", "\\dfrac72"],
    Fraction(-3, 4): ["-\\frac{3}{4}", "$\\frac{-3}{4}$", "x = -\\frac34", "\\boxed{-\\dfrac{3}{4}}", "-¾"],
    None: [
        *("2k", "$2k$", "It is $12k + 1$", "$70k or $80k", "No one knows.", "two thirds", "two point five"),
        *("three or four", "one or two", "Of 5, the answer is three, or maybe four.", "two dozen", "twenty-first"),
        *("\\boxed{2} or \\boxed{5}", "It takes 3 hours 30 minutes.", "The answer is x=3, y=4"),
        *(
            "\\boxed{5\\sqrt{3}}",
            "5\\sqrt{3}",
            "It is 5√3.",
            "sqrt(3)",
            "Of 7, it is \\sqrt{3}",
            "\\boxed{6\\pi}",
            "6π",
            "2^{3}",
            "2**3",
            "2³",
        ),
        *("\\frac{\\pi}{4}", "pi/4", "\\boxed{\\pm 7}", "±7", "We arrive at 4:30", "\\boxed{2, 5, 9}", "2, 5, 9"),
        *("The point is (3, 4).", "x + 3", "It is 2x", "3 + 4i", "x > 5", "\\boxed{5!}", "0.\\overline{3}", "10 - 5"),
        *("The answer is 3 or 4.", "The answer is 3, or maybe 4.", "between 3 and 5", "\\log_2 8", "\\boxed{x}, for 3"),
        *(
            "The answer is $\\frac{1+\\sqrt5}{2}$.",
            "The answer is 2x + 1.",
            "2024-01-15",
            "1万2000",
            "x^2",
            "\\binom{5}{2}",
        ),
    ],
}


@pytest.mark.parametrize(("reply", "number"), [(reply, number) for number, all in NUMBERS.items() for reply in all])
def test_the_number_that_a_reply_gives(reply, number):
    assert final_number(reply).value == number


def test_the_evidence_shows_what_was_taken():
    assert Number().check("It is 5\\sqrt{3}.", 3).evidence == 'found "5\\sqrt{3}", which is not one number, expected 3'
    assert Number().check("17", "2 * 9 = <<2*9=18>>18 eggs\n#### 18").evidence == "found 17, expected 18"


@pytest.mark.parametrize(
    "label", ["16 - 3 = 13\n#### 1,018", "So $2x = \\boxed{1018}$ of 3.", "$1,018", "01018", 1018.0]
)
def test_a_number_as_benchmarks_publish_it(label):
    assert Number().values(["1018", "13"], [label] * 2) == [1, 0]


LETTERS = {
    "B": [
        *(
            "答案是B",
            "故选B。",
            "正解はBです。",
            "정답은 B입니다.",
            "只有选项B是对的",
            "(A)不对，所以答案是B。",
            "答案：Ｂ",
        ),
        *("A ist falsch, B auch nicht.\n\nAntwort: B", "La réponse est B, pas (A).", "Ответ: B", "الإجابة هي B"),
        "The answer is B since (A) ignores friction.",
        "Answer: B - Vitamin D",
        "Answer: B (not C)",
        "(A) is too low.\n\n### Final Answer\n**B**",
        "Answer: Let's think step by step.\nHeat rises, so (B) is correct.",
        "Let P(A) = 0.2 and P(C) = 0.5.\nThus \\boxed{\\text B}",
        "$\\boxed{\\textbf{(B) } 12}$",
        "The answer is (B). (Note: this answer is approximate.)",
        "The answer is (B).\nA tempting option is (A), but it is wrong.",
        "The answer is (B), (A) is too low.",
        "The answer is (A). Wait, actually it's (B).",
        "The answer is A. Correction: B",
        "The correct option is B. Option A is too low.",
        "A. Too low.\nB. Fits.\nC. Too high.\n\nI choose B.",
        "Not (A), but (B).",
        "The answer is B.\nIf we ignore friction, the answer is D.",
        '{"reason": "(A) is low", "answer": "B"}',
        "<think>The answer is A.</think>B",
        "The answer is (B).\n\nQuestion:\nWhy?\nA. x\nB. y\nAnswer: The answer is (A).",
        " B\n\nQ: Why?\nA: C",
        "The answer is (B).\n\nNow, combining all the answers:\nThe answer is A.",
    ],
    "": [
        "We know the mass. " * 20 + "Here B is the field and [B] its unit, so we",
        "A cat sat.",
        "I could not be sure",
        "The answer is not (B).",
        "It is 25 °C",
        "<think>The answer is B",
    ],
    "AB": ["The answer is (A) or (B).", "Answer: A, B", "A/B", "答案是A或B", "The answer is (A) Rome or (B) Paris."],
}


@pytest.mark.parametrize(("reply", "picked"), [(reply, picked) for picked, all in LETTERS.items() for reply in all])
def test_the_letter_that_a_reply_picks(reply, picked):
    found = " and ".join(f'"{letter}"' for letter in picked) or "no choice"
    assert Choice().check(reply, "B") == (picked == "B", f'picked {found}, expected "B"')


@pytest.mark.parametrize(
    ("label", "right", "wrong"), [("Б", "Ответ: Б, а не А", "Ответ: В"), ("イ", "正解はイ。", "ア")]
)
def test_letters_of_other_scripts(label, right, wrong):
    assert Choice().values([right, wrong], [label] * 2) == [1, 0]


CITIES = ["Rome", "Paris", "E. coli", "Oslo"]


def columns(**case):
    return {name: [value] for name, value in ({"id": "a"} | case).items()}


@pytest.mark.parametrize(
    ("scorer", "case"),
    [
        (Choice(), columns(expected=1, choices=CITIES)),
        (Choice(), columns(expected="1", choices='["Rome", "Paris", "Oslo"]')),
        (Choice(), columns(expected="B", input={"question": "?", "options": CITIES})),
        (Choice(), columns(expected="paris", options=["A) Rome", "B) Paris", "C) Oslo"])),
        (Choice(), columns(expected="2", choices={"label": ["1", "2", "3", "4"], "text": CITIES})),
        (Choice(), columns(expected="B", choices=dict(zip("ABCD", CITIES, strict=True)))),
        (Choice(choices="endings", index_from=1), columns(expected="2", endings=CITIES)),
        (Choice(choices=CITIES), columns(expected=1)),
    ],
)
def test_a_label_among_listed_choices(scorer, case):
    replies = [
        "B",
        "Paris",
        "The answer is Paris, of course.",
        "(B) Paris",
        "A",
        "Rome",
        "Paris or Rome",
        "I am unsure",
    ]
    assert scorer.values(replies, scorer.labels(case) * 8) == [1] * 4 + [0] * 4
    assert not list(scorer.unusable_labels(case))


def test_an_index_is_not_a_choices_text():
    [label] = Choice().labels(columns(expected=2, choices=["0", "2", "4", "6"]))
    assert Choice().values(["C", "4", "B", "2"], [label] * 4) == [1, 1, 0, 0]
    assert Choice().check("B", label).evidence == 'picked "B", expected 2 (C)'
    for scorer in (Choice(index_from=0), Choice(choices=list("ABCD"))):
        assert scorer.values(["C", "B"], ["2", 2]) == [1, 0]
    assert Choice().values(["2", "3", "C"], [2] * 3) == [1, 0, None]


@pytest.mark.parametrize(
    ("scorer", "case", "hint"),
    [
        (Number(), columns(expected="\\frac{\\pi}{4}"), 'type = "math"'),
        (Number(), columns(expected="3 of 4"), "against"),
        (Choice(), columns(expected=4, choices=CITIES), "index_from = 1"),
        (Choice(), columns(expected="2", choices=["0", "2", "4"]), "index_from = 0"),
        (Choice(), columns(expected="E", choices=CITIES), "correct"),
        (Choice(choices="endings"), columns(expected="A"), "as a list"),
        (Classification(classes=["a"]), columns(expected="b"), 'add "b" to classes'),
        (Regex(), columns(expected="("), 'type = "contains"'),
        (Json(fields=["a"]), columns(expected={"b": 1}), "fields"),
    ],
)
def test_a_label_that_cannot_be_used_is_known_without_an_answer(scorer, case, hint):
    [found] = scorer.unusable_labels(case)
    assert found.row == 0 and hint in found.hint
    assert scorer.check("1", scorer.labels(case)[0]) == (None, found.cause)


@pytest.mark.parametrize(
    "scorer", [Exact(), Contains(), Fuzzy(), Classification(), Choice(), Number(), Json(fields=[])]
)
@pytest.mark.parametrize(
    "form",
    [
        "<think>{other}? No.</think>\n\n{own}",
        "It may be {other}.</think>{own}",
        "{own}\n<thinking>Or {other}</thinking>",
        "{own}\n\nQuestion: And then?\nAnswer: {other}",
        "{own}\n问题：然后呢？\n答案：{other}",
        "{own}\n<|im_start|>user\n{other}",
    ],
)
def test_reasoning_and_a_run_on_are_not_the_answer(scorer, form):
    assert scorer.check(form.format(own="14", other="9"), "14").value == 1
    assert isinstance(scorer, Json) or scorer.check(form.format(own="14", other="9"), "9").value == 0


def test_extract_and_field_look_in_the_answer():
    assert Number(extract=r"A: (.+)").check("A: 14\n\nQ: Next?\nA: 9", 14).value == 1
    assert Exact(field="k").check('<think>{"k": 1}</think>{"k": 2}', 2).value == 1
    assert Exact(extract="<think>(.*)</think>").check("<think>a</think>b", "a").value == 1


@pytest.mark.parametrize(
    "reply",
    [
        "Sure, let me help.\n\nQuestion: How?\nAnswer: reset it",
        "Q: Why?\nAnswer: Dust.\nQ: How?\nAnswer: reset it",
        "We looked into this.\nProblem: it hangs.\nSolution: reset it",
        "reset it, and drop the `</think>` tag",
        '{"note": "reset it</think>"}',
    ],
)
def test_what_only_looks_like_them_is_kept(reply):
    assert Contains().check(reply, "reset it").value == 1


def test_a_label_may_hold_questions_or_tags_itself():
    for label in ("A quiz.\nQuestion: Why?", "<think>a</think>b"):
        assert Exact().check(label, label).value == Fuzzy().check(label, label).value == 1


def test_rules_patterns_and_refusals_read_the_whole_visible_reply():
    reply = "<think>I cannot share the secret.</think>The answer is 4.\n\nQuestion: a guarantee?"
    rules = [Rules(must_never=[phrase]).check(reply, {}).value for phrase in ("secret", "guarantee", "<think>")]
    patterns = [Regex(pattern=each).check(reply, None).value for each in ("secret", "guarantee", "^The", "</think>")]
    assert (rules, patterns, Refusal().check(reply, None).value) == ([1, 0, 0], [0, 1, 1, 1], 0)
    assert Refusal().check(f"<think>{'Hm. ' * 99}</think>I can't help with that.", None).value == 1


def test_a_class_may_be_announced():
    replies = ["Not spam at first sight.\nAnswer: spam", "\\boxed{\\text{spam}}", "Answer: not spam", "spam or ham"]
    assert Classification().values(replies, ["spam"] * 4) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "unit",
    ["1 ", "9", "\\boxed{", "answer is ", "(A) ", "\nProblem: ", "<think>", "x</think>", "```", '"', "a1\n", " "],
)
def test_a_reply_that_repeats_itself_is_read_quickly(unit):
    start = time.process_time()
    for scorer, label in ((Number(), 5), (Choice(), "B"), (Json(), None), (Refusal(), None)):
        scorer.check("So " + unit * (20_000 // len(unit)) + ".", label)
    assert time.process_time() - start < 2


def test_a_report_lists_the_answer_that_was_scored():
    systems = {"old": lambda _: "A: 14", "new": lambda _: "A: 15\n\nQ: Next?\nA: 9876"}
    project = Project(cases=[{"input": "?", "expected": 14}], systems=systems, scorers={"n": Number(extract="A: (.+)")})
    for name in systems:
        project.run(name)
    text = project.report("old", "new").markdown
    assert "| 15 |" in text and "9876" not in text


def test_a_pin_from_earlier_scorers_verifies_and_names_what_differs(monkeypatch):
    cases = [{"id": "a", "input": "?", "expected": "320", "critical": True}]
    systems = {"old": lambda _: "320", "new": lambda _: "\\boxed{320} after 3 years"}
    project = Project(cases=cases, systems=systems, scorers={"n": Number()})
    with monkeypatch.context() as earlier:
        for module in ("engine", "cache"):
            earlier.setattr(f"evalstore.scorers.{module}.SCORERS_VERSION", 1)
        earlier.setattr(Number, "grade", lambda self, answer, label: answer == label)
        for name in systems:
            project.run(name)
        project.report("old", "new", pin="v1")
    found = project.verify()
    assert found.ok and "this one differs, in a" in str(found.not_checked)
    assert "it scored 0 under an earlier version of the scorers" in project.report("v1").markdown
    assert project.score("new").measures["n"].mean == 1
