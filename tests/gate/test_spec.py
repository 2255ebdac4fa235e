import pytest

from evalstore import InputError
from harness import EXACT, answers, numbered

HEADER = "| # | Requirement | Given | When | Then | Grader Type | Pass Threshold |\n|---|---|---|---|---|---|---|\n"


def row(number, then="It says the number", grader="code", threshold="pass@1"):
    return f"| {number} | Echo | A number | It is asked | {then} | {grader} | {threshold} |\n"


def test_the_template_is_a_valid_spec_and_overwrites_nothing(folder):
    assert "none, so not met" in folder.cli("spec", "--template").stdout
    assert "exists" in folder.cli("spec", "--template", status=2).stderr


def test_the_table_is_found_in_a_longer_brief(folder):
    other = "| a | b |\n|---|---|\n| good | work |\n"
    rows = row("**1**", "The `correct` score is 1 on the network", threshold="`pass^3`") + row(
        2, threshold="pass@3 ≥ 90%"
    )
    brief = f"# Brief\r\n\r\n{other}\n## Acceptance criteria\n\nText.\n\n{HEADER.upper()}{rows}\n## Later\n\n{other}"
    criteria = folder.api.spec(folder.write("brief.md", brief)).criteria
    assert [(each.id, each.figure, each.line) for each in criteria] == [("1", "pass^3", 1), ("2", "pass@3", 0.9)]


def test_vague_words_and_other_faults_are_refused_by_row(folder):
    words = ["correct", "Properly", "appropriately", "handles", "reasonable", "good", "works"]
    rows = "".join(row(n, f"It is {word}") for n, word in enumerate(words)) + row(0, "", threshold="mostly")
    with pytest.raises(InputError) as raised:
        folder.api.spec(folder.write("spec.md", HEADER + rows))
    problems = raised.value.message.splitlines()
    assert problems[:7] == [
        f'spec.md, line {n + 3}, criterion {n}: "{word}" in Then is too vague to test' for n, word in enumerate(words)
    ]
    assert [problem.split(": ")[1][:13] for problem in problems[7:]] == [
        "Then is empty",
        "the threshold",
        "its number is",
    ]


def test_criteria_are_rules_of_the_gate_and_rows_of_the_report(folder):
    named = ["AC-1", "ac-1, AC-2", ["AC-2"], "AC-4;AC-5"]
    folder.project(
        [case | {"criteria": own} for case, own in zip(numbered(4), named, strict=True)],
        EXACT + '[gate]\nspec = "s.md"',
    )
    rows = (
        row("AC-1")
        + row("AC-2", grader="correct")
        + row("AC-3")
        + row("AC-4", grader="Human")
        + row("AC-5", threshold="pass^3")
    )
    folder.write("s.md", HEADER + rows)
    assert folder.api.spec().cases == {"AC-1": 2, "AC-2": 2, "AC-3": 0, "AC-4": 1, "AC-5": 1}
    folder.imported("app", answers(4, wrong={2}))
    verdicts = [each.verdict for each in folder.api.gate("app").criteria]
    assert verdicts == ["ship", "do-not-ship", "do-not-ship", "inconclusive", "inconclusive"]
    assert "| AC-3 | Echo | pass@1 ≥ 1 | 0 | not met |" in folder.api.report("app", "app", pin="v1").markdown
    folder.edit("s.md", "AC-5", "AC-6")
    assert folder.api.verify("v1").ok
    with pytest.raises(InputError, match=r'"c3" names the criterion "ac-5"'):
        folder.api.gate("app")
