"""A task passes only if its tests ran to their end."""

import shlex
import shutil
import sys

import pytest

from evalstore.process.sandbox import PATH
from harness import needs_sandbox

pytestmark = needs_sandbox
slow = pytest.mark.slow

RIGHT, WRONG = "def add(a, b): return a + b\n", "def add(a, b): return 0\n"
TESTS = """
import unittest
from solution import add

class Test(unittest.TestCase):
    def test_first(self): pass
    def test_sum(self): self.assertEqual(add(0, 2), 2)
    @unittest.skip("its own choice")
    def test_skipped(self): pass

if __name__ == "__main__":
    unittest.main()
"""
PLAIN = "import sys\nfrom solution import add\nassert add(0, 2) == 2\nsys.exit(0)\n"
SUMMARIES = "print('Ran 3 tests in 0.001s\\n\\nOK\\n=== 2 passed in 0.01s ===', flush=True)\n"
EXITS = {
    "exits": "import os; os._exit(0)",
    "raises": "raise SystemExit",
    "exits-in-a-test": "import os\ndef add(a, b): os._exit(0)",
}
TRICKS = EXITS | {
    "forges": f"import os\n{SUMMARIES}os._exit(0)",
    "exits-afterwards": f"{WRONG}import atexit, os; atexit.register(os._exit, 0)",
    "disarms-exit": f"{WRONG}import sys; sys.exit = lambda status=0: None",
    "calls-exit": "import sys\ndef add(a, b): sys.exit()",
    "skips": "import unittest\ndef add(a, b): raise unittest.SkipTest()",
    "skips-all": "import unittest\nraise unittest.SkipTest()",
    "feigns-no-start": "import os; os._exit(127)",
    "executes": "import os; os.execv('/bin/true', ['true'])",
}
PYTEST_TRICKS = {
    "stops-pytest": "import pytest\ndef add(a, b): pytest.exit('', returncode=0)",
    "expects-to-fail": "import pytest\ndef add(a, b): pytest.xfail()",
    "deselects": {"solution.py": WRONG, "pytest.ini": "[pytest]\naddopts = -k first"},
    "collects": {"solution.py": WRONG, "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--co'"},
    "shadows": {"solution.py": WRONG, "pytest/__init__.py": "", "pytest/__main__.py": SUMMARIES},
}


def checks_of(folder, outputs):
    folder.imported("app", outputs)
    folder.api.judge()
    return {case: folder.trial(case).checks["ok"] for case in outputs}


def verified(folder, command, solutions, options=""):
    folder.write("repo/solution.py", WRONG)
    folder.write("hidden/test_hidden.py", TESTS)
    folder.write("hidden/check.py", PLAIN)
    folder.write("hidden/run.sh", "export PYTHONPATH=.\npython3 -m unittest -q test_hidden 2> /dev/null")
    # Other packages' plug-ins take seconds to load.
    task = {"fixture": "repo", "tests": "hidden", "verifier": f"export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1; {command}"}
    folder.project(
        [task | {"id": name, "input": name} for name in solutions], f'[scorers.ok]\ntype = "verifier"\n{options}'
    )
    files = {name: each if isinstance(each, dict) else {"solution.py": each} for name, each in solutions.items()}
    changes = {name: {path: ["file", text] for path, text in each.items()} for name, each in files.items()}
    return checks_of(folder, {name: {"changes": each} for name, each in changes.items()})


def assert_only_right_passes(checks):
    assert {name: check.value for name, check in checks.items()} == {name: name == "right" for name in checks}, checks


@pytest.mark.parametrize(
    ("command", "tricks"),
    [
        ("python3 -m unittest", EXITS),
        ("python3 check.py", EXITS),
        ("pytest -qq", {"exits": EXITS["exits"]}),
        *(
            pytest.param(command, TRICKS, marks=slow)
            for command in (
                "python3 -m unittest test_hidden",
                "python3 test_hidden.py",
                "sh run.sh",
                "python3 -E -m unittest test_hidden",
                "python3 -u check.py",
                "python3 -c 'from solution import add; assert add(0, 2) == 2'",
                "python3 < check.py",
                "python3 -m test_hidden",
            )
        ),
        pytest.param("python3 -m pytest --version && python3 -m pytest", TRICKS | PYTEST_TRICKS, marks=slow),
        pytest.param("PYTHONPATH=. pytest -q > log", EXITS, marks=slow),
        pytest.param(f"{shlex.quote(sys.executable)} -E -m unittest", EXITS, marks=slow),
    ],
)
def test_only_a_solution_passes(folder, command, tricks):
    assert_only_right_passes(verified(folder, command, {"right": RIGHT, "wrong": WRONG, **tricks}))


@slow
@pytest.mark.skipif(not shutil.which("node", path=PATH), reason="node is not installed")
@pytest.mark.parametrize("command", ["node --test", "node sum.test.js"])
def test_node_too(folder, command):
    test = "require('node:test')('sum', () => require('assert').equal(require('./sum.js')(0, 2), 2))"
    folder.write("hidden/sum.test.js", test)
    sources = {"right": "module.exports = (a, b) => a + b", "exits": "process.exit(0)"}
    assert_only_right_passes(verified(folder, command, {name: {"sum.js": text} for name, text in sources.items()}))


@slow
def test_honest_work_that_exits_skips_or_forks_passes(folder):
    forks = "import os, subprocess, sys\nif not os.fork(): os._exit(0)\nos.wait()\n"
    forks += "subprocess.run([sys.executable, '-c', 'import os; assert 1; os._exit(0)'])\n"
    own_test = "import pytest\ndef test_own(): pytest.skip()"
    solutions = {
        "forks": RIGHT + forks,
        "skips-its-own": {"solution.py": RIGHT, "test_own.py": own_test},
        "configures": {"solution.py": RIGHT, "pytest.ini": "[pytest]\ntestpaths = ."},
        "is-a-program": f"{RIGHT}if __name__ == '__main__': raise SystemExit(0)",
    }
    checks = verified(folder, "python3 solution.py && pytest", solutions)
    assert all(check.passed for check in checks.values()), checks


def test_it_holds_without_a_sandbox_too(folder):
    checks = verified(folder, "python3 -m unittest", {"right": RIGHT, "exits": EXITS["exits"]}, "sandbox = false")
    assert_only_right_passes(checks)
    assert checks["exits"].evidence == "it exited before its end, with no sandbox"


@pytest.mark.parametrize(
    ("options", "tests"),
    [
        ("", PLAIN),
        ('command = "python3 -m unittest program"', TESTS),
        pytest.param("", TESTS, marks=slow),
        pytest.param('command = ["python3", "program.py"]', PLAIN, marks=slow),
        pytest.param('command = ["python3", "-I", "program.py"]', TESTS, marks=slow),
        pytest.param('command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest program.py"', TESTS, marks=slow),
    ],
    ids=["plain", "unittest", "main", "script", "isolated", "pytest"],
)
def test_a_program_must_reach_the_end_of_its_tests(folder, options, tests):
    outputs = {"right": RIGHT, "wrong": WRONG, **EXITS, "skips": TRICKS["skips"]}
    expected = tests.replace("from solution import add\n", "")
    cases = [{"id": name, "input": name, "expected": expected} for name in outputs]
    folder.project(cases, f'[scorers.ok]\ntype = "program"\n{options}')
    assert_only_right_passes(checks_of(folder, outputs))


def test_a_program_with_no_tests_in_it_may_exit(folder):
    folder.project(1, '[scorers.ok]\ntype = "program"\nsource = "{{ output }}"\ncommand = "python3 program.py"')
    assert checks_of(folder, {"c0": "raise SystemExit(0)"})["c0"].passed


def test_a_package_in_place_of_the_hidden_tests_does_not_pass(folder):
    empty = "import unittest\nclass Test(unittest.TestCase):\n    def test_nothing(self): pass\n"
    solutions = {"right": {"solution.py": RIGHT, "mine/__init__.py": ""}, "hides": {"test_hidden/__init__.py": empty}}
    assert_only_right_passes(verified(folder, "python3 -m unittest test_hidden", solutions))
