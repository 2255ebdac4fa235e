"""Three models within a budget, from the estimate to the report that someone else checks."""

import pytest

from evalstore import InputError, Project, RunStopped
from evalstore.render.document import Extent
from evalstore.render.estimates import budget_notices
from evalstore.render.frontier import frontier_markdown, frontier_tables
from evalstore.render.gate import describe_gate
from evalstore.render.outcome import describe_import, step_after_runs
from evalstore.render.standings import standings_markdown
from evalstore.render.status import describe_status
from evalstore.render.values.words import preview
from harness import EXACT, Folder, answers
from server import completion

NAMES = ("good", "fair", "poor")


@pytest.fixture
def three(folder):
    folder.project(40)
    for name, wrong in zip(NAMES, (0, 12, 13), strict=True):
        folder.imported(
            name, [{"id": f"c{n}", "output": "?" if n < wrong else str(n), "cost": 0.01} for n in range(40)]
        )
    return folder


@pytest.fixture
def models(folder, server):
    """Each call takes 100 tokens in and 10 out, and so costs $0.11, $0.22 or $0.33."""
    server.script = lambda request: completion("x", usage={"prompt_tokens": 100, "completion_tokens": 10})
    tables = (
        f'[systems.{name}]\nmodel = "vllm/{name}"\nbase_url = "{server.url}/v1"\n'
        f"prices = {{ input = {1000 * times}, output = {1000 * times} }}\n"
        for times, name in enumerate(NAMES, 1)
    )
    return folder.project(4, EXACT + "".join(tables))


def test_a_report_on_three_runs_compares_each_two_and_gives_no_verdict(three):
    report = three.api.report("poor", "good", "fair")
    poor, good, fair = report.standings.names
    found = [
        (run, other, each.difference)
        for run, own in report.differences["correct"].items()
        for other, each in own.items()
    ]
    assert found == [(fair, good, -0.3), (poor, good, -0.325), (poor, fair, -0.025)]
    assert (report.verdict, report.diff) == (None, None) and "ship" not in report.markdown
    assert f"| {good} | 40 | 1.000 [0.912, 1.000] | best | \\$0.400 |" in report.markdown
    assert "| 0 | 12 | worse | Tango |" in report.markdown and "| 0 | 1 | unclear | Tango |" in report.markdown


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_its_bundle_checks_it_in_an_empty_folder(three, tmp_path, name):
    other = Folder(tmp_path / "other")
    file, bundle = other.path / name, other.path / "v1.bundle"
    three.api.report(*NAMES, pin="v1")
    three.api.report("v1", out=file)
    assert "ask its sender for its bundle" in Project(other.path).verify(file).faults[0].remedy
    three.api.bundle("v1", out=bundle)
    found = Project(other.path).verify(bundle, file)
    assert found.ok and (found.checked["runs"], found.checked["scores"]) == (3, 3)
    copy = other.write("copy", file.read_bytes())
    assert len(Project(other.path).verify(bundle, file, copy).reports) == 3
    file.write_bytes(file.read_bytes().replace(b"0.700", b"0.900"))
    assert "the file was edited" in Project(other.path).verify(bundle, file).faults[0].problem


def test_it_says_what_a_run_lacks_and_is_then_not_pinned(three):
    with pytest.raises(InputError, match="not all different"):
        three.api.report("good", "fair", "good")
    three.write("cases.jsonl", three.read("cases.jsonl") + '{"id": "new", "input": "new", "expected": "new"}\n')
    assert three.api.report(*NAMES).markdown.count("- left out for") == 3
    with pytest.raises(InputError, match="must cover every current case"):
        three.api.report(*NAMES, pin="v1")


def test_each_model_of_a_sweep_has_its_own_prices(models):
    factors = {"model": ["vllm/good", "vllm/poor", "vllm/unlisted"]}
    with pytest.raises(InputError, match=r"unlisted.* is unknown"):
        models.api.sweep("good", factors, max_cost=100)
    with pytest.raises(RunStopped):
        models.api.sweep("good", {"model": factors["model"][:2]}, max_cost=0.5, concurrency=1)
    assert {run.command for run in models.api.status().unfinished} == {None}
    costs = [point.cost for point in models.api.sweep("good", factors, resume=True).frontier.runs]
    assert costs == [pytest.approx(0.11), pytest.approx(0.33), None]


def test_a_stopped_run_is_estimated_by_its_answers_and_never_proposed_anew(models):
    with pytest.raises(RunStopped):
        models.api.run("fair", max_cost=0.5, concurrency=1)
    steps = list(describe_status(models.api.status()))[-2:]
    assert steps == ["next:   evalstore run fair --resume", "        evalstore run good poor"]
    with pytest.raises(InputError, match="hint: evalstore run fair --resume"):
        models.api.score("fair")
    [estimate] = models.api.dry_run("fair", resume=True).estimates
    assert estimate.calls == 2 and "10 out for each, based on earlier answers" in estimate.basis
    assert list(budget_notices([estimate], 0.01)) and not list(budget_notices([estimate], 1))


def test_several_runs_lead_to_one_table_with_models_and_costs(models):
    outcomes = [models.api.run(name) for name in NAMES]
    assert step_after_runs(outcomes, None) == "next:   evalstore score good fair poor"
    rows = [line for line in standings_markdown(models.api.standings(NAMES)).splitlines() if "vllm/" in line]
    assert [row.split(" | ")[-1] for row in rows] == ["\\$0.440 |", "\\$0.880 |", "\\$1.32 |"]
    frontier = models.api.frontier(NAMES)
    assert "between fair and good is within noise" in frontier_markdown(frontier)
    assert "+$0.220" in str(list(frontier_tables(frontier)))


def test_an_import_is_compared_with_the_baseline(three):
    three.api.ref("baseline", "fair")
    outcome = three.imported("candidate", answers(40, wrong={0}))
    assert outcome.diff.measures["correct"].difference == 0.275
    assert list(describe_import(outcome))[-1] == "next:   evalstore diff baseline candidate"


def test_a_long_question_is_shown_before_its_options():
    assert preview({"options": ["an option"] * 30, "question": "Why?"}).startswith("question: Why?")


def test_a_measure_named_pass_is_not_taken_for_a_rules_result(three):
    three.edit("evalstore.toml", "scorers.correct", "scorers.pass")
    assert "the measure pass shows no drop" in str(list(describe_gate(three.api.gate("fair", "good"), Extent.FEW)))
