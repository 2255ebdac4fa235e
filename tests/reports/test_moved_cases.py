import base64
import html
import re
import shutil

import pytest

from browsing import PIXEL
from evalstore import Exact
from evalstore.render import html_cases, markdown_report
from evalstore.render.case_view import describe_case
from evalstore_cli.terminal import text_of
from harness import EXACT, Folder, answers, numbered

START, END = "Thank you for writing to us. " * 5, " We hope that this helps you." * 4
JUDGED = """
    [scorers.kind]
    type = "judge"
    rubric = "rubric.md"
    judge = { python = "app:judge" }
    [scorers.brief]
    type = "python"
    python = "app:brief"
"""
GRADERS = """
    def judge(prompt): return "It is curt. VERDICT: fail" if "No!" in prompt else "It is kind. VERDICT: pass"
    def brief(output, case): return "No!" in output, f"{len(output)} letters"
"""


def words(markup):
    return " ".join(html.unescape(re.sub(r"</?(ins|del)>|(<[^>]*>)", lambda tag: " " * bool(tag[2]), markup)).split())


def test_exact_says_where_structures_that_read_alike_differ():
    found, expected = ({"text": f"{START}{days} days.{END}"} for days in (14, 30))
    assert Exact().evidence(found, expected).endswith("it has '14 days. We ' for '30 days. We '")


def test_long_replies_show_what_changed_and_why(folder):
    folder.project([{"id": "c0", "input": "?", "expected": "30 days"}], '[scorers.fact]\ntype = "contains"\n')
    for ref, days in (("baseline", 30), ("candidate", 14)):
        folder.imported(ref, {"c0": f"{START}You have {days} days.{END}"})
    evidence = folder.trial(run="candidate").checks["fact"].evidence
    markdown, page = folder.api.report().markdown, folder.api.report(format="html").html
    assert "You have 30 days." in markdown and "You have 14 days." in markdown and evidence in markdown
    row, _, in_full = page.partition('<article class="moved">')[2].partition("<details")
    assert "<del>30</del>" in row and "<ins>14</ins>" in row and evidence in words(row)
    assert f"{START}You have 14 days.{END}" in words(in_full)


@pytest.mark.slow
def test_a_whole_chat_and_the_trial_that_got_worse(folder):
    def chat(greeting):
        return [{"role": "assistant", "content": greeting}, {"role": "user", "content": "Bye"}]

    folder.project([{"id": "c0", "input": "?", "expected": chat("Hello")}])
    for ref, last in (("baseline", "Hello"), ("candidate", "What")):
        folder.imported(ref, [{"id": "c0", "trial": n, "output": chat(last if n == 3 else "Hello")} for n in (1, 2, 3)])
    assert (
        "| trial 3: assistant: Hello · user: Bye | trial 3: assistant: What · user: Bye |"
        in folder.api.report().markdown
    )
    assert "Candidate assistant What user Bye" in words(folder.api.report(format="html").html)
    shown = text_of(describe_case(folder.api.show("c0")))
    assert "compared    trial 3 against trial 3\nword diff   assistant: [-Hello-]{+What+}\n" in shown


@pytest.mark.slow
def test_a_judges_and_a_functions_evidence_and_notes_are_pinned(folder, tmp_path):
    folder.project(numbered(2), JUDGED, None).write("app.py", GRADERS)
    folder.write("rubric.md", "Is it kind?\n\n{{ output }}")
    for ref, reply in (("baseline", "Gladly."), ("candidate", "No!")):
        folder.imported(ref, {"c0": "Hello.", "c1": reply})
        folder.api.judge(ref)
    folder.api.tag("candidate", "c1", ["rude"], note="Far too short.", author="expert")
    page = folder.api.report(format="html", pin="v1").html
    for text in ("It is kind.", "It is curt.", "7 letters", "3 letters", "Far too short.", "tagged rude"):
        assert text in words(page.partition("Cases that moved")[2])
    assert page.count("<summary>In full") == page.count("In full, above") == 1
    shutil.copytree(folder.path / ".evalstore", tmp_path / "audit" / ".evalstore")
    audit = Folder(tmp_path / "audit").api
    assert audit.report("v1", format="html").html == page and "It is curt." in audit.report("v1").markdown
    assert not (found := audit.verify()).faults and found.checked["reports"] == 2


@pytest.mark.slow
def test_the_cases_keep_within_their_room(folder, monkeypatch):
    for name, size in (("_ROWS", 6000), ("_IN_FULL", 4000), ("_IMAGES", 300), ("_IDS", 50)):
        monkeypatch.setattr(html_cases, name, size)
    folder.write("dot.png", base64.b64decode(PIXEL))
    folder.project([case | {"input": {"$file": "dot.png"}} for case in numbered(60)], EXACT)
    folder.imported("baseline", answers(60, wrong={0}))
    folder.imported("candidate", answers(60, wrong=range(1, 60)))
    cases = folder.api.report(format="html").html.partition("Cases that moved")[2].partition("Rules applied")[0]
    rows, in_full = cases.count("<article"), cases.count("<summary>In full")
    assert 2 < in_full < rows < 59 and cases.count("No room for it in full") == rows - in_full
    assert cases.count(f'src="data:image/png;base64,{PIXEL}"') == 2 and "Not in this report: dot.png" in cases
    assert f"And {59 - rows} more" in cases and "diff --all" in cases and len(cases) < 12_000


def test_a_long_list_in_markdown_names_every_case(folder, monkeypatch):
    monkeypatch.setattr(markdown_report, "_MOST_ROWS", 2)
    folder.project(4).imported("baseline", answers(4))
    folder.imported("candidate", answers(4, wrong=range(4)))
    text = folder.api.report().markdown
    assert "Worse in correct: 4 cases" in text and "| c1 | 1 | 0 |" in text and "\nAnd 2 more: c2, c3\n" in text
