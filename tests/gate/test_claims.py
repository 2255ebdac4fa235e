import json
import subprocess

import pytest

import evalstore
from harness import EXACT, answers, numbered

pytestmark = pytest.mark.slow

REFUSED = '\n[scorers.refused]\ntype = "refusal"\n'


def runs(folder, count, wrong, config=EXACT):
    folder.project(count, config)
    for name in ("baseline", "candidate"):
        folder.imported(name, answers(count, wrong))
    return folder.api


def test_no_drop_found_is_not_called_no_worse(folder):
    project = runs(folder, 40, [0])
    forms = [evalstore.gate_summary(project.gate()), project.report().markdown, project.report(format="html").html]
    for text in forms:
        assert "no worse" not in text and "shows no drop" in text and "could miss a drop of 0.088" in text


@pytest.mark.parametrize(("count", "share"), [(4, "53%"), (29, "10%"), (30, None)])
def test_few_cases_ship_with_a_caution(folder, count, share):
    project = runs(folder, count, [0], EXACT + "[gate]\nmin = { correct = 0.5 }\n")
    summaries = [evalstore.gate_summary(gate) for gate in (project.gate(), project.gate("candidate"))]
    for text in (*summaries, project.report().markdown, project.report(format="html").html):
        assert f"a fault that affects {share} of inputs" in text if share else "Caution" not in text


@pytest.mark.parametrize(
    ("wrong", "config", "verdict"),
    [(40, EXACT, "inconclusive"), (40, EXACT + REFUSED, "inconclusive"), (39, EXACT + REFUSED, "ship")],
)
def test_a_candidate_that_passes_no_case_does_not_ship(folder, wrong, config, verdict):
    project = runs(folder, 40, range(wrong), config)
    assert project.gate().verdict == project.report().verdict == verdict


@pytest.mark.slow
def test_decide_ships_no_such_candidate_early(folder):
    systems = '[systems.baseline]\npython = "app:old"\n[systems.candidate]\npython = "app:new"\n'
    app = "def old(x): return 'no'\ndef new(x): return 'never'"
    decision = folder.project(600, EXACT + systems, app).api.decide(max_repeats=1)
    assert (decision.verdict, decision.cases) == ("inconclusive", 600) and "passes no case" in decision.reasons[0]


def test_the_summary_names_edits_to_rules_and_labels(folder):
    def write_cases(cases):
        folder.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))

    folder.project(8, f"{EXACT}\n[gate]\nmin.correct = 0.9\n", "def answer(x): return x")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm start"):
        subprocess.run(["git", *command.split()], cwd=folder.path, check=True)
    write_cases(numbered(9))
    assert folder.api.decide(at="HEAD", max_repeats=1).edits == []
    folder.edit("evalstore.toml", "0.9", "0.5")
    write_cases([numbered(1)[0] | {"expected": "other"}, *numbered(7)[1:]])
    edits = [
        "this change also edits the gate's rules: min",
        "this change also edits the labels of 1 case (expected): c0",
        "this change also removes 1 case: c7",
    ]
    assert folder.api.decide(at="HEAD", max_repeats=1).edits == edits
    folder.api.run(at="HEAD", ref="baseline")
    folder.api.run(ref="candidate")
    summary = evalstore.gate_summary(folder.api.gate())
    assert all(edit in summary for edit in edits)


def test_edited_labels_are_found_without_git(folder):
    runs(folder, 4, [])
    folder.project([numbered(1)[0] | {"critical": True}, *numbered(4)[1:]])
    assert folder.api.gate().edits == ["this change also edits the labels of 1 case (critical): c0"]


def test_an_edit_to_a_scorers_code_is_named(folder):
    folder.write("checks.py", "def same(output, expected): return output == expected")
    folder.project(4, '[scorers.own]\ntype = "python"\npython = "checks:same"\n', "def answer(x): return x").commit()
    folder.write("checks.py", "def same(output, expected): return True")
    assert folder.api.decide(at="HEAD", max_repeats=1).edits == ["this change also edits the scorers: own"]
