import pytest

from evalstore import RunStopped
from evalstore.render.frontier import frontier_markdown
from evalstore.render.sweep import sweep_markdown
from harness import EXACT

pytestmark = pytest.mark.slow

PRICES = "prices = { input = 1000, output = 2000 }"
PAID = """
from evalstore import Response

def answer(x, params):
    return Response(x if params.get("size") != "small" else "no", cost=1)
"""
JUDGE = f"""
[systems.app]
model = "vllm/a"
params.max_tokens = 100
{PRICES}
[scorers.kind]
type = "judge"
rubric = "rubric.md"
repeats = 2
when = {{ hard = true }}
judge = {{ model = "vllm/judge", {PRICES} }}
"""


def test_a_model_and_its_judge_are_estimated_without_a_call(folder):
    folder.write("rubric.md", "Is this kind? {{ output }}")
    cases = [{"id": f"c{n}", "input": f"{n:4000}", "hard": n < 3} for n in range(10)]
    project = folder.project(cases, JUDGE).api
    plan = project.dry_run()
    system, judge = plan.estimates
    assert (system.calls, system.cost) == (10, pytest.approx(10 * (1007 * 0.001 + 100 * 0.002)))
    # Its prompt holds an answer of 100 tokens, and the closing instruction.
    assert judge.calls == 6 and 6 * (0.1 + 0.6) < judge.cost < 6 * (0.25 + 0.6)
    assert plan.estimated_cost == pytest.approx(system.cost + judge.cost)
    assert project.dry_run(judge=False, repeats=3).estimated_cost == pytest.approx(3 * system.cost)
    sweep = project.sweep("app", {"params.temperature": [0, 1]}, dry_run=True)
    assert sweep.estimated_cost == pytest.approx(2 * plan.estimated_cost)


def test_a_few_answers_correct_the_estimate(model, server):
    project = model(8, PRICES).api
    project.run(limit=2)
    estimate = project.dry_run().estimated_cost
    project.run()
    assert estimate == pytest.approx(sum(project.opened().runs.resolve("app").outputs.column("cost")), rel=0.01)


def test_an_unknown_cost_is_not_called_free(folder):
    project = folder.project(6, app=PAID).api
    assert project.dry_run().estimated_cost is None
    project.run(limit=2)
    assert (project.dry_run().estimated_cost, project.dry_run(repeats=2).estimated_cost) == (6, 12)


def test_decide_begins_with_an_estimate(model, server):
    project = model(4, PRICES).api
    project.run(ref="baseline")
    project = model(4, f"{PRICES}\nparams.max_tokens = 5").api
    assert "going by the estimate" in project.decide(max_repeats=1).notes[0]


def test_a_sweep_pays_only_for_what_the_store_lacks(folder):
    project = folder.project(6, app=PAID).api

    def calls(*sizes, **options):
        return [each.calls for each in project.sweep(None, {"params.size": sizes}, **options).variants]

    assert calls("small", "big", limit=2) == [2, 2] and not project.refs()
    assert calls("small", "big") == [4, 4]
    assert calls("small", "big", "huge") == [0, 0, 6]
    assert calls("small", "big", fresh=True, dry_run=True) == [6, 6]
    folder.write("app.py", PAID + "# edited\n")
    assert calls("small", "big", dry_run=True) == [6, 6]


def test_a_stopped_sweep_shows_the_cases_so_far_and_resumes(folder):
    config = f'{EXACT}[systems.app]\npython = "app:answer"\nconcurrency = 1'
    project, shown = folder.project(6, config, PAID).api, []
    project.sweep(None, {"params.size": ["tiny", "small"]})
    factors = {"params.size": ["small", "big", "a|b"]}
    with pytest.raises(RunStopped):
        project.sweep(None, factors, max_cost=5, on_stop=shown.append)
    [so_far] = shown
    assert so_far.is_stopped and so_far.frontier.cases == 2
    assert [each.success for each in so_far.frontier.runs] == [0, 1, 1]
    sweep = project.sweep(None, factors, resume=True)
    assert sum(each.calls for each in sweep.variants) == 7 and sweep.frontier.cases == 6 and project.verify().ok
    recommendation, _, *table = sweep_markdown(sweep).splitlines()[:7]
    assert recommendation.startswith("recommended: app-big-") and "it ties with app-ab-" in recommendation
    assert table[0].startswith("| run | params.size | correct | 95% interval | errors | cost | latency |")
    assert r"| a\|b | 1.000 |" in table[4]
    assert frontier_markdown(project.frontier([each.name for each in sweep.variants])).splitlines()[2:7] == table


def test_reused_answers_are_estimated_for_a_new_judge(folder):
    project = folder.project(4, app=PAID).api
    project.run()
    folder.write("rubric.md", "Is this kind? {{ output }}")
    judge = f'type = "judge"\nrubric = "rubric.md"\njudge = {{ model = "vllm/judge", {PRICES} }}'
    project = folder.project(4, f'[systems.app]\npython = "app:answer"\n[scorers.kind]\n{judge}', PAID).api
    system, judge = project.dry_run(reuse="app").estimates
    assert (system.cost, judge.calls) == (0, 4) and judge.cost == project.dry_judge("app")["kind"].estimate.cost > 0
