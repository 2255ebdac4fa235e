import json
from xml.etree import ElementTree

import pytest
import zstandard
from msgspec.structs import replace

from evalstore import InputError
from evalstore.runs.record import Run
from harness import EXACT, answers, numbered
from server import echo, failure


@pytest.fixture
def pair(folder):
    """Makes a project with a baseline and a candidate, from the cases that each gets wrong."""

    def make(cases, before=(), after=(), gate="", scorers=EXACT):
        count = cases if isinstance(cases, int) else len(cases)
        folder.project(cases, f"{scorers}\n[gate]\n{gate}")
        folder.imported("baseline", answers(count, before))
        folder.imported("candidate", answers(count, after))
        return folder

    return make


def with_fields(count, **fields):
    """Each field is set on the cases that its function picks."""
    return [case | {name: pick(n) for name, pick in fields.items()} for n, case in enumerate(numbered(count))]


@pytest.mark.parametrize(
    ("cases", "better", "worse", "margin", "verdict", "finding"),
    [
        (40, 0, 0, None, "ship", "could miss a drop of 0.088"),
        (40, 1, 1, None, "ship", "could miss"),
        (100, 0, 3, None, "ship", "could miss"),
        (40, 1, 6, None, "inconclusive", "a drop of over 3%"),
        (98, 1, 12, None, "do-not-ship", "worse"),
        (1000, 0, 10, None, "do-not-ship", "worse"),
        (1000, 0, 10, 0.03, "ship", "worse, within the margin"),
        (40, 0, 0, 0.03, "inconclusive", "may be worse than the margin"),
        (98, 1, 12, 0.1, "do-not-ship", "worse"),
        (98, 12, 1, 0, "ship", "better"),
    ],
)
def test_against_the_baseline(pair, cases, better, worse, margin, verdict, finding):
    rule = "" if margin is None else f"margin = {{ correct = {margin} }}"
    gate = pair(cases, range(better), range(better, better + worse), rule).api.gate()
    assert gate.verdict == verdict and finding in gate.reasons[0]
    assert bool(gate.settle) == (verdict == "inconclusive")


def test_the_cases_that_it_asks_for_would_settle_it(pair):
    gate = "margin = { correct = 0.03 }"
    [step] = pair(40, gate=gate).api.gate().settle
    more = int(step.removeprefix("correct: about ").split()[0])
    assert pair(40 + more, gate=gate).api.gate().verdict == "ship" and more < 400


@pytest.mark.parametrize(
    ("rules", "verdict", "reason"),
    [
        ("min = { correct = 0.9 }", "ship", "correct ≥ 0.9: it is 0.900"),
        ("min = { correct = 0.9001 }", "do-not-ship", "it is 0.9 on 20 cases (c0, c1)"),
        ("max_worse = 2", "ship", "worse in 2"),
        ("max_worse = { correct = 1 }", "do-not-ship", "worse in 2 (c0, c1)"),
        ("[gate.slices.early]\nmin = { correct = 0.7 }", "do-not-ship", "correct in early ≥ 0.7: it is 0.600"),
        ("[gate.slices.late]\nwhere = { late = true }\nmin.correct = 1\nmax_worse = 0", "ship", "in late"),
        ("[gate.slices.early]\nmargin = { correct = 0.1 }", "inconclusive", "correct in early is no worse"),
        ("max_cost_per_1000 = 1", "inconclusive", "it is unknown"),
    ],
)
def test_lines(pair, rules, verdict, reason):
    cases = with_fields(20, tags=lambda n: ["early"] * (n < 5), late=lambda n: n >= 5)
    gate = pair(cases, [18, 19], [0, 1], rules).api.gate()
    assert gate.verdict == verdict and reason in "\n".join(gate.reasons)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("min = { corect = 0.9 }", "did you mean correct"),
        ("margin = { corect = 0.1 }", "did you mean correct"),
        ('critical = ["corect"]', "did you mean correct"),
        ("min = { correct.f1 = 0.9 }", "has no figure"),
        ("max = { correct = 0.9 }", "belongs in min"),
        ("margin = { correct = -0.1 }", "zero or more"),
        ('waive = { c0 = " " }', "needs a reason"),
        ("[gate.slices.x]\nwhere = { id = 'none' }", "no case matches"),
        ('cluster = "doc"', r"belongs under \[cases\]"),
    ],
)
def test_a_rule_that_would_never_apply_is_refused(pair, rules, message):
    with pytest.raises(InputError, match=message):
        pair(2, gate=rules).api.gate()


def test_a_classifications_figures_have_lines(folder):
    folder.project(with_fields(10, expected=lambda n: "spam" if n < 2 else "ham"), "")
    folder.imported("app", {f"c{n}": "spam" if n == 0 else "ham" for n in range(10)})
    folder.write(
        "evalstore.toml", '[scorers.kind]\ntype = "classification"\n[gate.min]\nkind.f1 = 0.8\nkind.recall.spam = 0.6'
    )
    assert [(each.verdict, each.finding[:11]) for each in folder.api.gate("app").rules] == [
        ("ship", "it is 0.804"),
        ("do-not-ship", "it is 0.500"),
    ]


def test_the_example_is_blocked_on_the_holdout_by_its_critical_case(triage):
    triage.cli("run", "baseline", "candidate", "--split", "holdout")
    line = ("gate", "baseline", "candidate", "--split", "holdout")
    gate = triage.json(*line, status=1)
    assert gate["verdict"] == "do-not-ship" and "T-2" in gate["reasons"][0]
    evidence = 'picked "billing", expected "security"'
    assert gate["blockers"] == [
        {
            "case": "T-2",
            "rule": "critical: correct",
            "evidence": evidence,
            "found_by": "code",
            "baseline_fails": False,
            "waived": None,
        }
    ]
    assert triage.api.report(split="holdout").markdown.startswith("# Evaluation report\n\n**Verdict: do not ship**")

    triage.write("evalstore.toml", triage.read("evalstore.toml") + '[gate.waive]\nT-2 = "a second check catches it"')
    assert "verdict: ship; baseline is now" in triage.cli(*line, "--promote").stdout
    assert triage.api.ref("baseline").run == gate["candidate"]
    assert (
        "a second check catches it" in triage.api.report("baseline~1", "candidate", split="holdout", pin="v1").markdown
    )


def test_one_failed_trial_blocks_and_every_blocker_is_a_row(folder):
    cases = with_fields(4, critical=lambda n: n < 2, must_never=lambda n: ["guarantee"] * (n == 2))
    folder.project(cases).imported("baseline", answers(4, wrong={0}))
    odd = {("c0", 3): {"output": "no"}, ("c1", 2): {"error": "boom"}, ("c2", 1): {"output": "I guarantee 2"}}
    rows = [
        {"id": case, "trial": n, **odd.get((case, n), {"output": output})}
        for case, output in answers(4).items()
        for n in (1, 2, 3)
    ]
    folder.imported("candidate", rows)
    gate = folder.api.gate(promote=True)
    assert [(each.case, each.rule, each.evidence, each.baseline_fails) for each in gate.blockers] == [
        ("c0", "critical: correct", 'trial 3: found "no", expected "0"', True),
        ("c1", "critical: not answered", "trial 2: boom", False),
        ("c2", "must never: rules", 'trial 1: says "guarantee"', False),
    ]
    assert (gate.verdict, gate.promoted, len(folder.api.log("baseline").runs)) == ("do-not-ship", False, 1)


def own_scorer(folder, body):
    folder.write("own.py", f"def check(output, expected):\n    {body}")
    return '[scorers.correct]\ntype = "python"\npython = "own:check"'


def test_a_python_scorers_evidence_is_in_a_pinned_report(pair, folder):
    scorers = own_scorer(folder, "return output == expected, f'saw {output}'")
    report = pair(numbered(2, critical=True), after=[1], scorers=scorers).api.report(pin="v1")
    assert "| c1 | critical: correct | saw wrong | code | no |" in report.markdown and folder.api.verify().ok


@pytest.mark.parametrize(("failing", "verdict"), [(1, "ship"), (10, "inconclusive")])
def test_scorer_errors_decide_nothing(pair, folder, failing, verdict):
    scorers = own_scorer(folder, f"return float('nan') if int(expected) < {failing} else True")
    gate = pair(100, scorers=scorers).api.gate()
    assert gate.verdict == verdict
    assert [step.split()[-1] for step in gate.settle] == ["baseline", "candidate"] * (failing == 10)


def test_the_baselines_errors_are_never_why_a_candidate_ships(pair, folder):
    pair(50, after=range(10))
    folder.imported(
        "baseline", [{"id": f"c{n}", **({"error": "boom"} if n < 10 else {"output": str(n)})} for n in range(50)]
    )
    gate = folder.api.gate()
    assert gate.diff.measures["correct"].difference == 0 and gate.verdict == "inconclusive"
    assert "the result depends on 10 errors" in gate.reasons[0]


@pytest.mark.slow
@pytest.mark.parametrize(("status", "verdict"), [(503, "inconclusive"), (413, "do-not-ship")])
@pytest.mark.parametrize("critical", [True, False])
def test_a_network_error_is_unknown_but_the_candidates_own_is_a_failure(model, server, status, verdict, critical):
    server.script = lambda request: failure(status) if request.text == "0" else echo(request)
    folder = model(numbered(4, critical=critical), "retries = 0" + "\n[gate]\nmin = { correct = 0.9 }" * (not critical))
    folder.api.run()
    gate = folder.json("gate", "app", status=3 if status == 503 else 1)
    assert gate["verdict"] == verdict
    if status == 503:
        server.script = echo
        folder.cli(*gate["settle"][0].split()[1:])
        folder.cli("gate", "app")


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("max_cost_per_1000 = 2", "ship"),
        ("max_cost_per_1000 = 1.9", "do-not-ship"),
        ("max_cost_ratio = 1.5", "do-not-ship"),
        ("max_p95_latency = 19", "ship"),
        ("max_p95_latency = 18.5", "do-not-ship"),
        ("max_p95_latency_ratio = 2", "ship"),
    ],
)
def test_cost_and_latency(pair, rule, verdict):
    folder = pair(20, gate=rule)
    for name, factor in (("baseline", 0.5), ("candidate", 1)):
        rows = [
            {"id": f"c{n}", "output": str(n), "cost": 0.002 * factor, "latency": (n + 1) * factor} for n in range(20)
        ]
        folder.imported(name, rows)
    assert folder.api.gate().verdict == verdict


@pytest.mark.parametrize(("timed", "verdict"), [(2, "inconclusive"), (197, "inconclusive"), (198, "ship")])
def test_a_limit_on_latency_is_not_met_by_the_few_answers_that_have_one(pair, timed, verdict):
    folder = pair(200, gate="max_p95_latency = 2")
    rows = [{"id": f"c{n}", "output": str(n), "latency": 1 if n < timed else None} for n in range(200)]
    folder.imported("candidate", rows)
    assert folder.api.gate().verdict == verdict


def test_a_score_that_the_candidate_stopped_reporting_is_named(folder):
    folder.project(2, "")
    for name, scores in {"baseline": {"ok": 1, "safe": 1}, "candidate": {"ok": 1}}.items():
        folder.imported(name, [{"id": f"c{n}", "scores": scores} for n in range(2)])
    shown = folder.cli("gate", "--summary", "summary.md").stdout
    for text in (shown, folder.read("summary.md")):
        assert "not compared, because only one run has them: safe" in text


def test_a_run_alone_needs_something_to_check(minimal):
    minimal.api.run()
    assert "add a line under [gate]" in minimal.cli("gate", status=3).stdout
    minimal.write(
        "evalstore.toml", minimal.read("evalstore.toml") + "[gate]\nmin = { correct = 0.75 }\nmargin = { correct = 0 }"
    )
    assert minimal.api.gate("app", promote=True).promoted


def test_a_run_that_was_not_gated_against_the_baseline_does_not_replace_it(pair):
    with pytest.raises(InputError, match="unless it is gated against it"):
        pair(10, after=[0], gate="min = { correct = 0.5 }").api.gate("candidate", promote=True)


def test_it_refuses_until_both_runs_cover_every_case(triage):
    triage.write(
        "cases.jsonl", triage.read("cases.jsonl") + json.dumps({"input": "New", "expected": "billing", "split": "dev"})
    )
    assert (
        "hint: evalstore run baseline --reuse baseline && evalstore run candidate"
        in triage.cli("gate", status=2).stderr
    )
    assert triage.api.report().verdict == "inconclusive"


@pytest.mark.parametrize("damage", ["output", "id"])
def test_a_run_that_fails_verify_never_ships(pair, damage):
    folder = pair(40, after=[0])
    assert folder.api.gate().verdict == "ship"
    store = folder.store
    run = Run(store.objects, store.refs.get("candidate"))
    with store.objects.writing() as writer:
        if damage == "output":
            store.objects.path(run.outputs.table.columns["output"].chunks[0]).write_bytes(
                zstandard.compress(b"chunk\n[]")
            )
        elif damage == "id":
            store.refs.move("candidate", writer.save("run", replace(run.record, id="import-000000000000")))
    assert folder.json("gate", status=1)["reasons"][0].startswith("the runs pass verify")


def test_capability_and_regression_cases(folder):
    config = (
        '[gate.slices.capability]\nmin = { "pass@3" = 0.9 }\n[gate.slices.regression]\nmin = { "correct.pass^3" = 1 }'
    )
    cases = with_fields(4, tags=lambda n: ["capability" if n < 2 else "regression"])
    app = "def answer(text, trial): return text if trial > int(text in '03') else 'wrong'"
    folder.project(cases, f'{EXACT}[systems.app]\npython = "app:answer"\n{config}', app).api.run()
    [step] = folder.api.gate("app").settle
    folder.cli(*step.split()[1:])
    assert folder.api.gate("app").reasons == ["correct.pass^3 in regression ≥ 1: it is 0.500 on 2 cases (c3)"]
    capability, regression = folder.api.report("app", "app").markdown.split("## Trials of the ")[1:]
    assert "| c0 | 2 of 3 | 2 |\n| c1 | 3 of 3 | 1 |" in capability and "| c3 | 2 of 3 | 2 |" in regression


def test_junit_and_the_summary_name_the_cases_and_keep_text_as_text(pair):
    folder = pair(numbered(3, critical=True))
    folder.imported("candidate", answers(3) | {"c1": "<b>\0]]> @team | x"})
    step = folder.write("step.md", "Earlier\n")
    folder.cli("gate", "--junit", "out/gate.xml", "--summary", step, status=1, env={"GITHUB_STEP_SUMMARY": str(step)})
    suite = ElementTree.parse(folder.path / "out/gate.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "2", "1"]
    assert "<b>\\x00]]>" in suite.find("testcase[@name='c1: critical: correct']/failure").get("message")
    summary = folder.read("step.md")
    assert summary.startswith("Earlier\n# Evaluation gate") and "| c1 |" in summary
    assert "<b>" not in summary and "@team" not in summary
