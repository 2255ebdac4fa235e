import subprocess
import sys

TESTS = """
    def test_dev(evalstore_gate):
        assert evalstore_gate("baseline", "candidate").cases == 99

    def test_holdout(evalstore_project, evalstore_gate):
        for name in ("baseline", "candidate"):
            evalstore_project.run(name, split="holdout")
        evalstore_gate("baseline", "candidate", split="holdout")
"""


def test_a_failed_gate_is_a_failed_test_that_names_its_cases(triage):
    file = triage.write("tests/test_release.py", TESTS)
    done = subprocess.run([sys.executable, "-m", "pytest", file], capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout and 'T-2      critical: correct  picked "billing"' in done.stdout
