"""A grader that crashed has not failed the answer."""

import sys

import pytest

from evalstore.runs.record import Run
from evalstore.scorers.checks import Check
from evalstore.scorers.crashes import has_crashed, missing_library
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
