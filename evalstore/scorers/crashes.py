"""Has a grader's program failed the answer, or crashed? Most interpreters exit with the same status for both."""

import re

# What a shell gives for a program that aborted, faulted, or was killed.
_SIGNAL_STATUSES = (132, 134, 135, 136, 137, 139, 143)
_TRACEBACK = "Traceback (most recent call last):"
# How the runtimes other than Python's report an uncaught error, and how a program fails to start.
_UNCAUGHT = re.compile(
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
_ASSERTION = re.compile(r"AssertionError|assertion.* failed")
_MISSING_LIBRARY = re.compile(
    r"""(?:ModuleNotFoundError|python[\d.]*):\ No\ module\ named\ '?([\w.]+)
      | Error(?:\ \[\w+\])?:\ Cannot\ find\ (?:module|package)\ '([^'./][^']*)'
      | cannot\ load\ such\ file\ --\ (\S+)""",
    re.VERBOSE,
)


def missing_library(printed: str, graded: str) -> str | None:
    """One that the program could not load, and that is named nowhere in what it `graded`: so the grader needs it."""
    for found in _MISSING_LIBRARY.finditer(printed):
        name = next(filter(None, found.groups()))
        if not re.search(rf"(?:\b|(?<=\\n)){re.escape(name.partition('.')[0])}\b", graded):
            return name
    return None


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
