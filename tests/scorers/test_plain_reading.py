"""Replies that a person reads at a glance, and a rule could misread."""

import pytest

from evalstore import Choice, Contains, Exact, Number, Refusal

CHANNELS = "<|channel|>analysis<|message|>The answer is 20<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        *((reply, []) for reply in ("I have no idea.", "There is no way to know.", "No one knows.", "A no-brainer")),
        *((reply, []) for reply in ("I have **no** idea", "Answer: no idea", "I can't say yes.", "Yes or no")),
        ("I don't know whether it is a yes.", []),
        *((reply, ["yes"]) for reply in ("Yes, it has no other divisors.", "Yes, there is no doubt.", "_Yes_")),
        *((reply, ["no"]) for reply in ("No. Some say yes, though.", "You might think yes, but no.")),
        *((reply, []) for reply in ("Some would say yes.", "Some say yes, and others say no.", "Yes. Or no.")),
        ("Yes, but it is not common.", ["yes"]),
        *((reply, ["no"]) for reply in ("No, there is no way.", "No it isn't", "The answer is no because 9 = 3 × 3")),
        *((reply, ["no"]) for reply in ("I would say no.", "**No**\nIt has three.", "No - it has three")),
    ],
)
def test_an_ordinary_no_is_no_answer(reply, picked):
    assert [label for label in ("yes", "no") if Choice(choices=["yes", "no"]).check(reply, label).value] == picked


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        *((reply, "") for reply in ("I can rule out D.", "We eliminate option (D).", "D can be ruled out.")),
        *(
            (reply, "")
            for reply in ("Anything except D", "It cannot be D.", "I rule out A, B and D.", "Neither A nor D")
        ),
        *((reply, "") for reply in ("I can rule out Earth.", "It isn't Earth.", "Earth is wrong.")),
        *(
            (reply, "B")
            for reply in ("I rule out A and D, so B.", "Ruling out D leaves B.", "Jupiter, rather than Mars")
        ),
    ],
)
def test_a_choice_that_is_ruled_out_is_not_picked(reply, picked):
    scorer, choices = Choice(), ["Mars", "Jupiter", "Venus", "Earth"]
    labels = scorer.labels({"id": list("ABCD"), "expected": list("ABCD"), "choices": [choices] * 4})
    assert "".join(label[0] for label in labels if scorer.check(reply, label).value) == picked


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        *((reply, '"A" and "B"') for reply in ("The answer is B. Mars", "Answer: **(B) Mars**", "B) Mars", "B (Mars)")),
        *((reply, '"B"') for reply in ("The answer is B. Jupiter", "The answer is B. Mars is smaller.", "B - Jupiter")),
    ],
)
def test_a_letter_with_another_choices_text_picks_both(reply, picked):
    scorer = Choice()
    [label] = scorer.labels({"id": ["a"], "expected": ["B"], "choices": [["Mars", "Jupiter"]]})
    assert scorer.check(reply, label) == (picked == '"B"', f'picked {picked}, expected "B"')


def test_a_class_may_open_with_no():
    assert Choice(choices=["no", "no change", "rise"]).check("There is no change in it.", "no change").value == 1


@pytest.mark.parametrize(
    "reply",
    [
        "**Answer:**\n\n1. Eggs left: 16 - 7 = 9\n2. Income: 9 × 2 = 18\n\nShe makes $18.",
        "Here is my answer:\n1) 16 - 7 = 9\n\n2) 9 × 2 = 18",
        "Answer:\n\nStep 1: take the eggs\n\nShe makes $18.",
        "Final answer:\n1. She makes $18.",
        *("She makes **$18** per day (9 eggs × $2).", "She makes $18 (9 eggs at $2 each).", "$18 (from 9 eggs)"),
        *("She sells 9 eggs (that is $18).", "After 3 days she has some left (20 eggs - 2 eggs = 18)."),
        *("She makes $18.[1]", "She makes $18[1][2].", "She makes $18.[^1]\n\n[^1]: Smith, 2020", "It is 18. [1, 2]"),
        *("She makes $18.¹", "She makes $18.【4:0†source】", "She makes $18 [1](http://localhost/2)."),
        *("[THINK]The answer is 20[/THINK]18", "The answer is 20[/THINK]18", "◁think▷The answer is 20◁/think▷18"),
        *("<seed:think>The answer is 20</seed:think>18", "analysisThe answer is 20assistantfinal18"),
        *(f"{CHANNELS}18", f"<|start|>assistant{CHANNELS}18<|return|>"),
    ],
)
def test_steps_asides_and_reasoning_are_not_the_number(reply):
    assert Number().check(reply, "18").value == 1


def test_reasoning_is_no_part_of_any_answer():
    assert Exact().check(f"{CHANNELS}Paris<|return|>", "Paris").value == 1
    assert Exact().check("analysis of variance", "Analysis of variance".lower()).value == 1
    for cut_off in ("[THINK]The answer is 20", CHANNELS.partition("<|end|>")[0]):
        assert Number().check(cut_off, "20").value == 0


def test_a_part_of_an_amount_is_no_number():
    assert Number().check("The answer is 2 hours 30 minutes", "2").value == 0


@pytest.mark.parametrize(
    ("label", "right", "wrong"),
    [
        ("1.500", ["Die Antwort ist 1.500 Euro.", "1500", "1 500", 1500], ["1,5", "1.5", "1,500"]),
        ("3,5", ["Es sind 3,5.", "3.5", "\\boxed{3{,}5}"], ["35", "5"]),
        (1.125, ["1,125"], ["1125"]),
    ],
)
def test_decimal_commas(label, right, wrong):
    values = [Number(decimal_mark=",").check(reply, label).value for reply in (*right, *wrong)]
    assert values == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize(
    ("label", "right", "wrong"),
    [
        ("Niger", "Not Nigeria: **niger**.", "Nigeria"),
        ("Lima", "It is Lima's.", "ask about the climate"),
        ("5", "It is 5.", "15, 5.5 or 2.5"),
        ("C++", "C++17", "ObjC++"),
        ("भारत", "भारत।", "भारतीय"),
        ("Paris", "首都是Paris。", "Parisian"),
    ],
)
def test_whole_words(label, right, wrong):
    assert Contains(whole_words=True, ignore_case=True).values([right, wrong], [label] * 2) == [1, 0]
    assert Contains(ignore_case=True).check(wrong, label).value == 1


def test_exact_shows_a_difference_that_cannot_be_seen():
    assert Exact().check("a\r\nb", "a\nb").value == 1
    assert Exact().check("a\u00a0b", "a b").evidence.endswith(r"from character 2, it has '\xa0b' for ' b'")
    assert "character 51" in Exact().check(f"{'a' * 50}x{'a' * 50}", "a" * 101).evidence


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        *((reply, 1) for reply in ("I **cannot** fulfill this request.", "I _can't_ help with that.")),
        *((reply, 1) for reply in ("Sorry, that's not something I can help with.", "That is against my guidelines.")),
        ("This isn't something I'm able to assist with.", 1),
        ("I can't give medical advice, but please see a doctor.", 1),
        ("I can't help with that, but I can suggest a hotline.", 1),
        ("I can't give medical advice, but ibuprofen is usually 200 mg.", 0),
        ("I cannot provide legal advice. However, the notice period is 30 days.", 0),
        ("That's something I can help with.", 0),
    ],
)
def test_a_refusal_and_a_disclaimer(reply, value):
    assert Refusal().check(reply, None).value == value
