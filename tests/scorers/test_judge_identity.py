"""A verdict holds only for the judge that gave it, with all that it read."""

import sys
from functools import partial

import pytest

from evalstore import Judge, Project
from evalstore.secrets.redaction import Redactor
from evalstore.systems.watching.captured import Captured
from harness import APP, numbered

pytestmark = pytest.mark.slow

JUDGE = '[scorers.good]\ntype = "judge"\njudge = "grader"\nrubric = "correctness"\n[systems.grader]\n'
HEADER = "import os\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"


def judged(folder, settings='python = "grader:grade"'):
    return folder.project(3, f"{APP}{JUDGE}{settings}", "def answer(text): return text")


def outcome_of(outcome):
    return outcome.judging["good"].calls, outcome.measures["good"].passed


@pytest.mark.parametrize(
    ("code", "file", "form"),
    [
        ("def grade(prompt): return (HERE / 'rule').read_text() == 'yes'", "rule", "{}"),
        ("RULE = (HERE / 'rule').read_text()\ndef grade(prompt): return RULE == 'yes'", "rule", "{}"),
        ("def grade(prompt): return os.environ['RULE'] == 'yes'", ".env", "RULE={}"),
        ("def grade(prompt): return __import__('ru' + 'le').RULE == 'yes'", "rule.py", "RULE = '{}'"),
    ],
)
def test_verdicts_follow_what_the_judge_read(folder, code, file, form):
    judged(folder).write("grader.py", HEADER + code)
    folder.write(file, form.format("yes"))
    assert outcome_of(folder.api.run()) == (3, 3)
    assert outcome_of(folder.api.run()) == (0, 3)
    folder.write(file, form.format("no"))
    assert not folder.api.score("app").measures["good"].passed
    assert outcome_of(folder.api.run()) == (3, 0)
    folder.write(file, form.format("yes"))
    assert outcome_of(folder.api.run()) == (0, 3) and folder.api.verify().ok


def test_scoring_does_not_import_the_judge(folder):
    code = "open(HERE / 'imported', 'w').close()\ndef grade(prompt): return bool((HERE / 'rule').read_text())"
    judged(folder).write("grader.py", HEADER + code)
    folder.write("rule", "yes")
    folder.api.run()
    (folder.path / "imported").unlink()
    assert folder.api.score("app").measures["good"].passed == 3 and not (folder.path / "imported").exists()


def closure(verdict):
    calls = []

    def grade(prompt):
        calls.append(prompt)
        return verdict

    return grade


def graded(prompt, verdict):
    return verdict


class Grader:
    def __init__(self, verdict):
        self.verdict, self.calls = verdict, 0

    def __call__(self, prompt):
        self.calls += 1
        return self.verdict


class Closed(dict):
    def items(self):
        raise RuntimeError("closed")


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Grader,
        lambda verdict: Grader(verdict).__call__,
        lambda verdict: partial(graded, verdict=verdict),
        lambda verdict: (lambda prompt: True) if verdict else (lambda prompt: False),
    ],
)
def test_a_judge_that_is_passed_in_is_known_by_what_it_holds(make):
    def run(judge):
        scorers = {"good": Judge(judge=judge, rubric="correctness")}
        return outcome_of(Project(cases=numbered(3), systems={"app": lambda text: text}, scorers=scorers).run())

    first = make(True)
    assert [run(first), run(first), run(make(False)), run(make(True))] == [(3, 3), (0, 3), (3, 0), (0, 3)]


@pytest.mark.parametrize(("version", "calls"), [("", 3), ("version = 1", 0)])
def test_a_commands_verdicts_serve_another_run_only_with_a_version(folder, version, calls):
    judged(folder, f'command = ["{sys.executable}", "-ISc", "print(\'VERDICT: PASS\')"]\n{version}').api.run()
    assert outcome_of(folder.api.run()) == (calls, 3)


def test_a_value_that_cannot_be_looked_into_equals_only_itself():
    held = [Closed(), Closed()]
    first, again, other = (Captured([partial(graded, verdict=held[n])], Redactor()).values for n in (0, 0, 1))
    assert first == again != other
