"""Has a grader's program failed the answer, or crashed? Most interpreters exit with the same status for both."""

import re
from pathlib import PurePath

from evalstore.text import lazy_pattern

# What a shell gives for a program that aborted, faulted, or was killed.
_SIGNAL_STATUSES = (132, 134, 135, 136, 137, 139, 143)
_TRACEBACK = "Traceback (most recent call last):"
# How the runtimes other than Python's report an uncaught error, and how a program fails to start.
_UNCAUGHT = lazy_pattern(
    r"""^(?:
        Node\.js\ v\d.*
      | goroutine\ \d+\ \[running\]:
      | thread\ '.*'.*\ panicked\ at\ .*
      | Exception\ in\ thread\ ".*
      | \S+:\d+:in\ .*\ \([\w:]+\)
      | (?:PHP\ )?Fatal\ error:.*
      | \S+:\ (?:line\ )?\d+:\ (?:\S+:\ (?:command\ )?not\ found|[Ss]yntax\ error.*)
      | \ \ File\ "[^<].*",\ line\ \d+\n(?:\ .*\n)*(?:Syntax|Indentation|Tab)Error:.*
      | \S*python[\d.]*:\ can't\ open\ file\ .*
    )$""",
    re.MULTILINE | re.VERBOSE,
)
_ASSERTION = lazy_pattern(r"AssertionError|assertion.* failed")
_MISSING_LIBRARY = lazy_pattern(
    r"""(?:ModuleNotFoundError|python[\d.]*):\ No\ module\ named\ '?([\w.]+)
      | Error(?:\ \[\w+\])?:\ Cannot\ find\ (?:module|package)\ '([^'./][^']*)'
      | cannot\ load\ such\ file\ --\ (\S+)""",
    re.VERBOSE,
)
# A script or a folder of tests that is not there, and a Python file that cannot be read.
_BROKEN_FILE = lazy_pattern(
    r"""python[\d.]*:\ can't\ open\ file\ '([^']+)'
      | ^ERROR:\ file\ or\ directory\ not\ found:\ ([^\s:]+)
      | File\ "([^"<]+)",\ line\ \d+\n(?:E?\ .*\n){0,3}?E?\ *(?:Syntax|Indentation|Tab)Error:""",
    re.MULTILINE | re.VERBOSE,
)
_TEST_RUNNERS = ("pytest", "nose", "nose2", "tox", "coverage")


def missing_library(printed: str, graded: str) -> str | None:
    """One that the program could not load, and that is named nowhere in what it `graded`: so the grader needs it."""
    names = (next(filter(None, found.groups())) for found in _MISSING_LIBRARY.finditer(printed))
    return next((name for name in names if not _is_named(name.partition(".")[0], graded)), None)


def broken_tests(printed: str, graded: str) -> str | None:
    """Why tests that did not pass could not have, whatever the answer. `graded` is the task, its files and the answer.

    What is named there may be the answer's to supply or to mend, so the want of it is a failure.
    """
    runner = re.search(rf"python[\d.]*: No module named ({'|'.join(_TEST_RUNNERS)})$", printed, re.MULTILINE)
    if library := runner[1] if runner else missing_library(printed, graded):
        return f"the tests need {library}, which is not installed"
    for found in _BROKEN_FILE.finditer(printed):
        name = PurePath(next(filter(None, found.groups()))).name
        if not _is_named(name, graded):
            return f"the tests' own {name} is missing or cannot be read"
    return None


def _is_named(name: str, text: str) -> bool:
    # In JSON, a name at the start of a line follows the letter n.
    return bool(re.search(rf"(?:(?<!\w)|(?<=\\n)){re.escape(name)}(?!\w)", text))


def lacks_a_library(evidence: str) -> bool:
    """Whoever needed it. Such a failure may be gone once it is installed."""
    return bool(_MISSING_LIBRARY.search(evidence))


def has_crashed(status: int, stdout: str, stderr: str, answer: str) -> bool:
    """For a scorer's own program that did not exit 0. A failed assertion is its verdict, and no crash."""
    if status in _SIGNAL_STATUSES or missing_library(f"{stdout}\n{stderr}", answer):
        return True
    if _TRACEBACK in answer:
        stderr = stderr.replace(answer.strip(), "")
    if _TRACEBACK in stderr:
        last = stderr.rpartition(_TRACEBACK)[2].strip("\n")
        error = next((line for line in last.splitlines() if not line.startswith(" ")), "")
        is_answer_run = last.startswith('  File "<stdin>"')
        is_test_report = bool(re.search(r"^FAILED \(", last, re.MULTILINE))
        return not (error.startswith("AssertionError") or is_answer_run or is_test_report)
    return not _ASSERTION.search(stderr) and any(found[0] not in answer for found in _UNCAUGHT.finditer(stderr))


def may_be_a_crash(evidence: str) -> bool:
    """For a command's failure on record, of which only the ends were kept. 0.1.0 noted crashes as failures."""
    if lacks_a_library(evidence):
        return True
    is_verdict = "AssertionError" in evidence or "FAILED (" in evidence
    return not is_verdict and (_TRACEBACK in evidence or "Node.js v" in evidence)
