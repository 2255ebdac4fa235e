import re
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, ClassVar

import msgspec

from evalstore.cases.fields import split_cell
from evalstore.formats.source import fold
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.completion import SandboxTest
from evalstore.scorers.sandboxed import Sandboxed
from evalstore.store.trees import TREE, Changes, changed, fixture_of, overlaid, parents_of, read_tree
from evalstore.text import some
from evalstore.values import Row
from evalstore_objects import ObjectStore

_NAMED_AS_TESTS = re.compile(r"(?:test|check|verif|valid|grad|eval|spec|hidden)[^/]*$|(?:^|/)tests?/", re.IGNORECASE)
_OTHER_FORM = re.compile(r"(?P<module>.+?)(?:/__init__\.pyc?|(?:/__init__)?(?:\.[\w-]+)?\.(?:so|pyd))")
_IN_BACKGROUND = re.compile(r"(?<![&>])&(?![&>])")


class Verifier(Sandboxed, frozen=True, kw_only=True):
    """Runs the case's `verifier`, or else `command`, on the fixture with the agent's changes and the hidden tests.

    The usual `protected` files are those by which a change could take over Python's test runners.
    """

    protected: tuple[str, ...] = ("conftest.py", "sitecustomize.py", "usercustomize.py", "unittest.py", "pytest.py")

    needs_tasks: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract:
            raise ValueError("it reads an agent's changes, so it takes no field or extract")

    def seen_of(self, case: Row) -> Any:
        return case.get("task_hash")

    def test_maker(self, name: str, objects: ObjectStore) -> Callable[[Answer], SandboxTest | Check]:
        return partial(self._test, objects)

    def _test(self, objects: ObjectStore, answer: Answer) -> SandboxTest | Check:
        case = {fold(name): value for name, value in answer.case.items()}
        command, fixture = case.get("verifier") or self.command, fixture_of(case["input"])
        if not command:
            return Check(None, "the case has no verifier, and the scorer has no command")
        if not fixture:
            return Check(None, "the case has no fixture")
        try:
            changes = msgspec.convert(answer.output["changes"], Changes)
        except (TypeError, KeyError, msgspec.ValidationError):
            return Check(0, "the output is not an agent's, so it changed nothing")
        patterns = [*self.protected, *_protected(case)]
        if touched := [path for path in changes if any(_covers(pattern, path) for pattern in patterns)]:
            return Check(0, f"it changed protected paths: {some(touched)}")
        tests = case.get("tests") if isinstance(case.get("tests"), dict) and TREE in case["tests"] else None
        from evalstore.scorers.pytest_settings import without_test_selection  # Brings configparser.

        base, hidden = read_tree(objects, fixture), read_tree(objects, tests)
        guarded = [
            *hidden,
            *(path for path in base if _NAMED_AS_TESTS.search(path) or any(_covers(each, path) for each in patterns)),
        ]
        if hiding := _hiding_modules(
            [path for path in changes if path not in base and path not in hidden], [*guarded, *patterns]
        ):
            return Check(0, f"it added files that Python would import in place of the tests: {some(hiding)}")
        changes = without_test_selection(base, changes)
        files, command = overlaid(changed(base, changes), hidden), msgspec.convert(command, list[str] | str)
        written = {path: (0, sys.maxsize) for path in changes if path not in hidden}
        scripts = {path for path in files if path not in written and _NAMED_AS_TESTS.search(path)}
        line = command if isinstance(command, str) else " ".join(command)
        # What is started in the background, such as a server, is not meant to reach its end.
        if not _IN_BACKGROUND.search(line):
            scripts.update(path for path in hidden if path in line)
            # Such as `manage.py test`.
            scripts.update(path for path in base if f"{path} test" in line and path not in written)
        return SandboxTest(files, command, scripts, written)


def _hiding_modules(added: list[str], guarded: list[str]) -> list[str]:
    """A package or a compiled module is found before the `.py` file of its name."""
    modules = {path.removesuffix(".py") for path in guarded if path.endswith(".py")}
    return [path for path in added if (found := _OTHER_FORM.fullmatch(path)) and found["module"] in modules]


def _protected(case: Row) -> list[str]:
    given = case.get("protected") or []
    return list(map(str, given if isinstance(given, list) else split_cell(str(given), ["\n", ";", ",", "|"])))


def _covers(pattern: str, path: str) -> bool:
    """As in .gitignore: a folder covers all in it, and a pattern with no slash inside it applies at any depth."""
    names = [path, *parents_of(path)] if "/" in pattern.rstrip("/") else path.split("/")
    pattern = pattern.replace("\\", "/").removeprefix("./").strip("/")
    return any(fnmatchcase(name, each) for name in names for each in (pattern, pattern.replace("**/", "")))
