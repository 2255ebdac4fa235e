"""Reports whether Python tests ran to their end. An exit status can't tell: the code under test can exit with 0.

In the sandbox this file is `sitecustomize`, so each Python process loads it first, or it is the program that runs a
test script. It imports nothing of evalstore's, and suits Python 3.8.

It adds lines to the file `report` beside it: `began`, `ended`, `ran COUNT` and `cut REASON`. `job.json` lists the test
`scripts`, the `workspace`, and in `answer` the first and last line that the model wrote of each file.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
from functools import partial

# Importing typing would slow the start of each process.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType, TracebackType
    from typing import Any

    Place = tuple[str, int]

_HERE = os.path.dirname(os.path.abspath(__file__))
# What tests start for themselves may be ended in any way. These variables tell such a process from the tests' own.
_IN_PYTHON, _IN_RUNNER = "EVALSTORE_IN_PYTHON", "EVALSTORE_IN_RUNNER"
_RUNNERS = ("pytest", "py.test", "unittest")
_RUNS_NO_TESTS = {"-h", "--help", "-V", "--version"}


class Witness:
    def __init__(self) -> None:
        with open(os.path.join(_HERE, "job.json"), encoding="utf-8") as file:
            job = json.load(file)
        self.scripts, self._answer = job["scripts"], job["answer"]
        self._workspace = os.path.realpath(job["workspace"])
        self._process = os.getpid()
        self._has_begun = self._has_ended = self._must_fail = False
        self._awaits_runner = self._is_runner = self.is_in_script = False
        self._depth = 0
        # First, so that it is called last.
        atexit.register(self.end)

    def _report(self, line: str) -> None:
        if os.getpid() == self._process:
            with open(os.path.join(_HERE, "report"), "a", encoding="utf-8") as file:
                file.write(f"{line}\n")

    def begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._report("began")

    def await_runner(self, is_program: bool = False) -> None:
        """From here on, the process has reached its end only once a test runner has."""
        if not self._depth and _RUNS_NO_TESTS.isdisjoint(sys.argv):
            self._awaits_runner = True
            self._is_runner |= is_program
            self.begin()

    def enter_runner(self) -> None:
        self.await_runner()
        self._depth += 1
        os.environ[_IN_RUNNER] = "1"

    def leave_runner(self, ran: int | None, failed: bool, exits: bool = False) -> None:
        """`ran` leaves out skipped tests, and is None where the runner was stopped. Only the outermost one counts."""
        self._depth -= 1
        if self._depth:
            return
        os.environ.pop(_IN_RUNNER, None)
        if ran is not None:
            self._awaits_runner = False
            self._report(f"ran {ran}")
        elif self._awaits_runner:
            self._report("cut its tests were stopped before their end")
        self._must_fail |= failed and (exits or self._is_runner)

    def end(self) -> None:
        if self._has_begun and not (self._has_ended or self._awaits_runner or self.is_in_script):
            self._has_ended = True
            self._report("ended")
        if self._must_fail and os.getpid() == self._process:
            # The code under test may have replaced sys.exit.
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                _exit_now(1)

    def path_of(self, file: str) -> str | None:
        """Its path in the workspace, if it is there."""
        path = os.path.relpath(os.path.realpath(file), self._workspace)
        return None if path.startswith("../") else path

    def is_test_module(self, name: str) -> bool:
        path = name.replace(".", "/")
        return f"{path}.py" in self.scripts or f"{path}/__main__.py" in self.scripts

    def _is_answer(self, place: Place) -> bool:
        lines = self._answer.get(self.path_of(place[0]))
        return bool(lines) and lines[0] <= place[1] <= lines[1]

    def is_own_exit(self, places: list[Place]) -> bool:
        """Whether the tests themselves chose to exit through these calls, the innermost first."""
        import linecache

        places = [place for place in places if place[0] != __file__ and "_sitebuiltins" not in place[0]]
        if not places or any(map(self._is_answer, places)):
            return False
        if places[0][0].startswith("<frozen") or not self.path_of(places[0][0]):
            return True
        # The answer could have given `sys.exit` the name of a function that they call.
        return any(word in linecache.getline(*places[0]).lower() for word in ("exit", "quit", "exec"))

    def note_skip(self, places: list[Place]) -> None:
        """An answer may skip tests of its own, but not those that call it."""
        callers = [place for place in places if not place[0].startswith("<") and self.path_of(place[0])]
        callers = [place for place in callers if self._is_answer(place) or self.path_of(place[0]) in self.scripts]
        if self._has_begun and callers and self._is_answer(callers[0]) and not all(map(self._is_answer, callers)):
            self._report(f"cut {self.path_of(callers[0][0])} made a test skip")


_exit_now = os._exit


def _callers(frame: FrameType | None) -> Iterator[Place]:
    while frame:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def _raised_through(trace: TracebackType | None) -> list[Place]:
    places = []
    while trace:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    return places[::-1]


def _before(owner: Any, name: str, first: Callable[[list[Place]], None]) -> None:
    """Has `first` told of each call of a function, with its callers."""
    original = getattr(owner, name)

    def call(*arguments: Any, **named: Any) -> Any:
        first(list(_callers(sys._getframe(1))))
        return original(*arguments, **named)

    setattr(owner, name, call)


def _watch_unittest(witness: Witness, unittest: Any) -> None:
    start, run = unittest.TestProgram.__init__, unittest.TextTestRunner.run

    def leave(result: Any, exits: bool) -> None:
        if result is None:
            return witness.leave_runner(None, False)
        failed = not result.wasSuccessful()
        # A skipped class or subtest is among `skipped` too, but is no test that was started.
        skipped = [test for test, _ in result.skipped if isinstance(test, unittest.TestCase)]
        ran = result.testsRun - sum(not hasattr(test, "test_case") for test in skipped)
        if sys.version_info[:3] == (3, 12, 1):
            ran = result.testsRun  # That release alone does not count skipped tests.
        return witness.leave_runner(None if result.shouldStop and not failed else ran, failed, exits)

    def watched_start(program: Any, *arguments: Any, **named: Any) -> None:
        witness.enter_runner()
        try:
            start(program, *arguments, **named)
        finally:
            leave(getattr(program, "result", None), bool(getattr(program, "exit", False)))

    def watched_run(runner: Any, test: Any) -> Any:
        result = None
        witness.enter_runner()
        try:
            result = run(runner, test)
            return result
        finally:
            leave(result, False)

    unittest.TestProgram.__init__, unittest.TextTestRunner.run = watched_start, watched_run
    _before(unittest.SkipTest, "__init__", witness.note_skip)


class _PytestPlugin:
    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._has_looped, self._finished, self._ran = False, 0, 0

    def pytest_sessionstart(self) -> None:
        self._witness.enter_runner()

    def pytest_runtestloop(self) -> None:
        self._has_looped = True

    # As `pytest.hookimpl` would mark it: the first that has a result keeps the others from being called.
    vars(pytest_runtestloop).update(pytest_impl={"tryfirst": True})

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or (report.when == "call" and (report.passed or hasattr(report, "wasxfail"))):
            self._ran += 1

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1

    def pytest_sessionfinish(self, session: Any) -> None:
        failed = session.testsfailed > 0
        is_whole = failed or self._finished >= session.testscollected or session.config.option.collectonly
        self._witness.leave_runner(self._ran if self._has_looped and is_whole else None, failed)


def _watch_pytest(witness: Witness, config: Any) -> None:
    start = config.PytestPluginManager.__init__

    def watched_start(manager: Any) -> None:
        start(manager)
        witness.await_runner()
        manager.register(_PytestPlugin(witness))

    config.PytestPluginManager.__init__ = watched_start
    outcomes = sys.modules["_pytest.outcomes"]
    for outcome in (outcomes.Skipped, outcomes.XFailed):
        _before(outcome, "__init__", witness.note_skip)


class _AfterImport:
    """An import finder that puts the witness into each test runner as that is imported."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._watchers = {"unittest": _watch_unittest, "_pytest.config": _watch_pytest}

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in self._watchers:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                self._watchers[name](self._witness, module)

            spec.loader.exec_module = load_and_watch
        return spec


def _started() -> Witness:
    witness = Witness()
    if _IN_RUNNER not in os.environ:
        sys.meta_path.insert(0, _AfterImport(witness))
    os.environ[_IN_PYTHON] = "1"
    return witness


def _note_program(witness: Witness, name: str) -> None:
    # Before the runner is imported, as a file in the workspace could take its place.
    if name in _RUNNERS and _IN_RUNNER not in os.environ:
        witness.await_runner(is_program=True)


def _on_start() -> None:
    """As `sitecustomize`. A test script is started again under `main`, which sees how it ends."""
    sys.path[:] = [path for path in sys.path if path != _HERE]
    program, is_outermost = sys.argv[0], _IN_PYTHON not in os.environ
    if os.path.abspath(program) != os.path.abspath(__file__):
        whole = getattr(sys, "orig_argv", [sys.executable, *sys.argv])
        # Where the script, the module's name or the code stands.
        at = len(whole) - len(sys.argv)
        witness = _started()
        if program == "-c" and whole[at - 1] == "-c" and is_outermost:
            _start_again(whole[1 : at - 1], whole[at - 1 :])
        elif is_outermost and (program == "-" or witness.path_of(program) in witness.scripts):
            _start_again(whole[1:at], sys.argv)
        elif is_outermost and program == "":
            _start_again(whole[1:], ["-"])
        elif is_outermost and program == "-m" and whole[at - 1] == "-m" and witness.is_test_module(whole[at]):
            _start_again(whole[1 : at - 1], whole[at - 1 :])
        name = whole[at] if program == "-m" else os.path.basename(program)
        _note_program(witness, name[2:] if name.startswith("-m") else name)
    # The one that this stands in front of. The import system expects to find one of the two afterwards.
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = own


def _start_again(options: list[str], arguments: list[str]) -> None:
    os.execv(sys.executable, [sys.executable, *options, __file__, *arguments])


def main() -> None:
    """Runs `SCRIPT`, `-`, `-c CODE` or `-m MODULE` as Python would."""
    witness, program = _started(), sys.argv[1]
    run: Callable[[], object]
    if sys.path[0] == _HERE:
        sys.path[0] = os.getcwd() if program.startswith("-") else os.path.dirname(os.path.realpath(program))
    if program == "-m":
        import runpy

        sys.argv[:3] = [name := sys.argv[2]]
        _note_program(witness, name)
        run = partial(runpy.run_module, name, run_name="__main__", alter_sys=True)
        _run_watched(witness, run, is_test=witness.is_test_module(name))
    elif program in ("-c", "-"):
        import linecache

        code = sys.argv.pop(2) if program == "-c" else sys.stdin.read()
        del sys.argv[0]
        linecache.cache["<string>"] = (len(code), None, code.splitlines(True), "<string>")
        _run_watched(witness, partial(_execute, code, "<string>"), is_test="assert" in code or "exit(" in code)
    else:
        del sys.argv[0]
        with open(program, "rb") as file:
            source = file.read()
        run = partial(_execute, source, os.path.abspath(program))
        _run_watched(witness, run, is_test=witness.path_of(program) in witness.scripts)


def _execute(source: str | bytes, path: str) -> None:
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)


def _run_watched(witness: Witness, run: Callable[[], object], is_test: bool) -> None:
    def leaving(places: list[Place]) -> None:
        if witness.is_own_exit(places):
            witness.is_in_script = False
            witness.end()

    if is_test:
        witness.begin()
        witness.is_in_script = True
        for name in ("_exit", "execv", "execve"):
            _before(os, name, leaving)
    try:
        run()
    except SystemExit as exit_:
        witness.is_in_script = is_test and not witness.is_own_exit(_raised_through(exit_.__traceback__))
        raise
    except Exception as error:
        witness.is_in_script = False
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename == __file__:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        raise SystemExit(1) from None
    witness.is_in_script = False


if __name__ == "__main__":
    main()
elif __name__ == "sitecustomize":
    _on_start()
