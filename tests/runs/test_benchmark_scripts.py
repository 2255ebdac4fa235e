import json

import pytest

from harness import APP, EXACT

pytestmark = pytest.mark.slow

SYSTEM = '[systems.bench]\nbenchmark = ["sh", "bench.sh"]\n'


def script(folder, *lines):
    """Prints one of the lines on each trial."""
    folder.write("lines", "".join(f"{line}\n" for line in lines))
    folder.write("bench.sh", 'echo working\nsed -n "${EVALSTORE_TRIAL}p" lines\n')


def test_three_steady_runs_make_a_baseline(folder):
    folder.write("evalstore.toml", SYSTEM + "[gate]\nmin = { dim_a = 0.9 }")
    script(folder, *(json.dumps({"primary": value, "sub_scores": {"dim_a": 0.92}}) for value in (85.2, 85.0, 85.4)))
    measures = folder.json("run", "--as", "baseline")["measures"]
    assert list(measures) == ["primary", "dim_a"] and measures["primary"]["interval"] == pytest.approx(
        [84.703, 85.697], abs=1e-3
    )
    for values, status in (((85.1, 85.3, 85.0), 0), ((80.1, 80.3, 80.0), 1)):
        script(folder, *(json.dumps({"primary": value, "sub_scores": {"dim_a": 0.92}}) for value in values))
        folder.cli("run")
        folder.cli("gate", status=status)
    assert "Welch" in folder.api.report(pin="v1").markdown and folder.api.verify().ok
    assert "primary" in folder.cli("log").stdout and "may have changed" in folder.cli("status").stdout
    assert "80.3" in folder.cli("show", "benchmark").stdout


@pytest.mark.parametrize(
    ("lines", "cause"),
    [((100, 97.5, 102.5), "97.5 to 102.5"), ((1, 1, "done"), "only 2 of its 3"), ((1, 1, "nan"), "only 2")],
)
def test_an_unsteady_or_unfinished_benchmark_moves_no_ref_and_does_not_ship(folder, lines, cause):
    folder.write("evalstore.toml", SYSTEM + "[gate]\nmin = { primary = 0 }")
    script(folder, *lines)
    assert cause in folder.cli("run", status=1).stderr and folder.api.refs() == []
    assert folder.api.gate(folder.api.log().runs[0].run).verdict == "inconclusive"


def test_a_time_is_better_when_lower_beside_a_project_of_cases(folder):
    reported = '[scorers.primary]\ntype = "reported"\nlower_is_better = true\n'
    gate = "[gate]\nmin = { correct = 1 }\nmax = { primary = 11 }"
    folder.project(2, EXACT + reported + APP + SYSTEM + gate, "def answer(text): return text")
    for ref, times in (("before", (12, 12.1, 12)), ("bench", (10, 10.1, 10))):
        script(folder, *times)
        folder.api.run("bench", ref=ref)
    folder.api.run("app")
    verdicts = [folder.api.gate(*runs).verdict for runs in (("before", "bench"), ("bench", "before"), ("app",))]
    assert verdicts == ["ship", "do-not-ship", "ship"]
