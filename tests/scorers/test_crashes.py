"""A grader that crashed has not failed the answer."""

import sys

import pytest

from evalstore.runs.record import Run
from evalstore.scorers.checks import Check
from evalstore.scorers.crashes import broken_tests, has_crashed, missing_library
from evalstore.scorers.verdicts import CommandTopic, find_verdicts
from harness import answers

TRACEBACK = 'Traceback (most recent call last):\n  File "check.py", line 1, in <module>\n    check()\n'


@pytest.mark.parametrize(
    ("status", "stderr", "crashed"),
    [
        (1, "", False),
        (3, "expected 4, got 5", False),
        (1, TRACEBACK + "AssertionError: 5 != 4", False),
        (1, TRACEBACK + "KeyError: 'total'\n\nRan 1 test in 0.001s\n\nFAILED (errors=1)", False),
        (1, TRACEBACK.replace("check.py", "<stdin>") + "NameError: name 'x' is not defined", False),
        (1, "AssertionError [ERR_ASSERTION]: false == true\n\nNode.js v22.1.0", False),
        (1, TRACEBACK + "ConnectionRefusedError: [Errno 111]", True),
        (1, TRACEBACK + "AssertionError\n\nDuring handling…\n\n" + TRACEBACK + "OSError: disk full", True),
        (1, '  File "check.py", line 1\n    if\n      ^\nSyntaxError: invalid syntax', True),
        (1, "/usr/bin/python3: No module named pytest", True),
        (2, "python3: can't open file '/p/check.py': [Errno 2] No such file or directory", True),
        (1, "TypeError: x is not a function\n    at main (check.js:1:1)\n\nNode.js v22.1.0", True),
        (1, "check.sh: line 2: jq: command not found", True),
        (139, "Segmentation fault", True),
    ],
)
def test_a_crash_is_told_from_a_failure(status, stderr, crashed):
    assert has_crashed(status, "", stderr, "5") is crashed


def test_an_answer_that_is_quoted_is_no_crash():
    for answer in (TRACEBACK + "ValueError: no", "ModuleNotFoundError: No module named 'yaml'", "Node.js v22.1.0"):
        assert not has_crashed(1, "", f"wrong:\n{answer}", answer)


def test_a_library_that_the_answer_names_is_the_answers_to_have():
    printed = "ModuleNotFoundError: No module named 'checklib.core'"
    assert missing_library(printed, "def mean(): pass") == "checklib.core"
    assert missing_library(printed, "from checklib import core") is None


@pytest.fixture
def checked(folder, tmp_path, monkeypatch):
    """A project whose command scorer needs a library that is not there yet, and a way to install it."""
    library = tmp_path / "library"
    library.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(library))
    folder.write("check.py", "import os, sys, checklib\nsys.exit(sys.stdin.read() != os.environ['EVALSTORE_EXPECTED'])")
    folder.project(2, f"[scorers.ok]\ntype = 'command'\ncommand = ['{sys.executable}', '-S', 'check.py']")
    return folder, (library / "checklib.py").touch


def test_a_command_that_crashed_is_asked_again(checked):
    folder, install = checked
    score = folder.imported("app", answers(2, wrong=[1])).measures["ok"]
    assert (score.mean, score.scorer_errors) == (None, 2)
    install()
    score = folder.api.score("app").measures["ok"]
    assert (score.passed, score.errors) == (1, 0)


def test_a_crash_that_was_noted_as_a_failure_is_no_verdict(folder):
    folder.project(1).imported("app", answers(1))
    store, topic = folder.store, CommandTopic("0" * 64)
    run = Run(store.objects, store.refs.get("app"))
    topic.add(store, run, {"a": Check(0, f"exit status 1: {TRACEBACK} OSError"), "b": Check(0, "exit status 1")})
    topic.add(store, run, {"a": Check(1, "exit status 0"), "b": Check(1, "exit status 0")})
    assert {key: each.verdict[0] for key, each in find_verdicts(store, run, topic, None).items()} == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("printed", "is_broken"),
    [
        ("/usr/bin/python3: No module named pytest", True),
        ("E   ModuleNotFoundError: No module named 'hypothesis'", True),
        ("python3: can't open file '/work/check.py': [Errno 2] No such file or directory", True),
        ("ERROR: file or directory not found: hidden/test_all.py", True),
        ('E     File "/work/test_hidden.py", line 1\nE       if\nE         ^\nE   SyntaxError: invalid syntax', True),
        ('  File "/work/solution.py", line 1\n    if\n      ^\nSyntaxError: invalid syntax', False),
        ("ModuleNotFoundError: No module named 'solution'", False),
        ("ModuleNotFoundError: No module named 'parser2'", False),
        ("ModuleNotFoundError: No module named 'invented'", False),
        ("AssertionError: 1 != 2", False),
    ],
)
def test_broken_tests_are_told_from_a_broken_answer(printed, is_broken):
    graded = 'Write parser2.py, and run pytest.\nsolution.py\n{"diff": "+import os\\ninvented"}'
    assert bool(broken_tests(printed, graded)) is is_broken


def test_a_verifier_that_lacks_a_library_is_asked_again(folder, tmp_path):
    library = tmp_path / "library"
    library.mkdir()
    folder.write("repo/solution.py", "VALUE = 1")
    folder.write("hidden/check.py", f"import sys\nsys.path.append({str(library)!r})\nimport checklib, solution")
    case = {"id": "c0", "input": "Do it.", "fixture": "repo", "tests": "hidden"}
    scorer = f"[scorers.ok]\ntype = 'verifier'\nsandbox = false\ncommand = ['{sys.executable}', 'check.py']"
    folder.project([case], scorer).imported("app", {"c0": {"changes": {}}})
    assert folder.api.judge("app").measures["ok"].scorer_errors == 1
    (library / "checklib.py").touch()
    assert folder.api.judge("app").measures["ok"].passed == 1
