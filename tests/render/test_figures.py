"""A figure is not rounded into another meaning, and is shown with what it was counted over."""

import shlex

import pytest
from msgspec.structs import replace

from evalstore.render.blame import describe_blame
from evalstore.render.diff import describe_diff
from evalstore.render.document import Extent, id_list, show_step
from evalstore.render.gate import describe_gate
from evalstore.render.markdown_gate import gate_summary
from evalstore.render.repeats import describe_repeats
from evalstore.render.score import describe_score
from evalstore.render.standings import leaders, standings_markdown
from evalstore.render.values.patches import patch_lines
from evalstore.reports.report import pinned_inputs, render, stored_pair
from evalstore.stats.figures import figure, percentage, value_texts
from evalstore_cli.terminal import text_of
from harness import EXACT, answers, numbered


def lines_of(blocks):
    return [" ".join(line.split()) for line in text_of(blocks).splitlines()]


@pytest.mark.parametrize(
    ("value", "text", "percent"),
    [
        (0, "0.000", "0.0%"),
        (1e-9, "0.000", "0.0%"),
        (1 / 3000, "0.0003", "0.03%"),
        (0.9994, "0.999", "99.9%"),
        (2999 / 3000, "0.9997", "99.97%"),
        (1 - 1e-6, "0.999999", "99.9999%"),
        (1 - 1e-15, "1.000", "100.0%"),
        (1, "1.000", "100.0%"),
    ],
)
def test_only_none_reads_as_0_and_only_all_as_1(value, text, percent):
    assert (figure(value), percentage(value)) == (text, percent)
    assert figure(-value) == (text if text == "0.000" else f"−{text}")


def test_only_a_pin_in_the_first_layout_rounds_a_failure_away(folder):
    folder.project(3000).imported("baseline", answers(3000))
    folder.imported("candidate", answers(3000, wrong={7}))
    report = folder.api.report(pin="v1")
    assert "| 0.9997 (2999/3000) [0.998, 0.9999] |" in report.markdown
    inputs = replace(pinned_inputs(folder.store, report.hash), renderer=2)
    earlier = render(stored_pair(folder.store.objects, inputs), inputs).text.decode()
    assert "| 1.000 (2999/3000) [0.998, 1.000] |" in earlier
    assert figure(2999 / 3000) == "0.9997"


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1.0, 0.0), ["1", "0"]),
        ((1 / 3, 0.1 + 0.2), ["0.333", "0.3"]),
        ((0.81234, 0.81249), ["0.8123", "0.8125"]),
        ((1234.0, 1231.0), ["1234", "1231"]),
        ((4.9971,), ["4.997"]),
    ],
)
def test_a_cases_values_keep_the_digits_that_tell_them_apart(values, texts):
    assert value_texts(*values) == texts


def test_one_trial_has_no_spread(folder):
    folder.project(4).imported("a", answers(4))
    assert "standard deviation" not in text_of(describe_repeats(folder.api.repeats("a"), Extent.FEW, None, "a"))


def test_blame_tells_a_missing_verdict_and_a_crash_from_a_scorers_error(folder):
    folder.project(1, EXACT + '[scorers.tone]\ntype = "human"\nreason = "Polite?"\nrisk = "low"\n')
    folder.imported("a", [{"id": "c0", "trial": 1, "output": "0"}, {"id": "c0", "trial": 2, "error": "crashed"}])
    assert "correct pass,error  tone missing,error" in text_of(describe_blame(folder.api.blame("c0", "a")))


def test_a_slice_counts_the_cases_that_each_measure_applies_to(folder):
    cases = [case | {"topic": "x", "kind": "ab"[n % 4 == 0]} for n, case in enumerate(numbered(8))]
    folder.project(cases, EXACT + '[scorers.some]\ntype = "exact"\nwhen = { kind = "b" }\n').imported("a", answers(8))
    for blocks in (
        describe_score(folder.api.score("a", by=["topic"]), Extent.FEW),
        describe_diff(folder.api.diff("a", "a", by=["topic"]), Extent.FEW),
    ):
        rows = [line.split()[:3] for line in lines_of(blocks) if line.startswith("x ")]
        assert rows == [["x", "8", "correct"], ["x", "2", "some"]]


def test_a_run_of_a_few_cases_does_not_pick_the_best_of_the_others(folder):
    folder.project(60, app="def answer(text): return 'wrong'").api.run("app", ids=["c0", "c1"], ref="tried")
    folder.imported("lucky", answers(60, wrong=range(20, 60)))
    folder.imported("good", answers(60, wrong={0}))
    [line] = leaders(folder.api.standings(["lucky", "good", "tried"]))
    assert line == "best in correct: good, not clearly ahead of tried; clearly ahead of lucky"


def test_ids_with_spaces_are_told_apart():
    assert id_list(["case 1", "case 2"], Extent.FEW) == "case 1, case 2"


def test_a_removed_comment_is_no_files_name():
    lines = patch_lines("--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+select 1")
    assert [kind for kind, _ in lines] == ["file", "file", "hunk", "removed", "added"]


def test_an_id_with_a_dash_is_no_option():
    assert show_step("-x7", "a") == "next:   evalstore show --run a -- -x7"


@pytest.mark.slow
@pytest.mark.parametrize(("command", "status"), [("score", 0), ("repeats", 0), ("gate", 1)])
def test_the_next_step_works_on_a_file_that_was_never_imported(folder, command, status):
    folder.project([{"id": "-x7", "input": "q", "expected": "a"}], EXACT + "[gate]\nmin = { correct = 1 }\n")
    folder.write("out.jsonl", [{"id": "-x7", "trial": 1, "output": "a"}, {"id": "-x7", "trial": 2, "error": "crashed"}])
    step = folder.cli(command, "out.jsonl", status=status).stdout.splitlines()[-1]
    assert "crashed" in folder.cli(*shlex.split(step)[2:]).stdout


def test_a_mean_of_some_cases_says_how_many(folder):
    cases = [case | {"kind": "ab"[n % 4 == 0]} for n, case in enumerate(numbered(8))]
    folder.project(cases, '[scorers.some]\ntype = "exact"\nwhen = { kind = "b" }\n').imported("a", answers(8))
    folder.imported("b", [{"id": f"c{n}", "trial": at, "output": str(n * at)} for n in range(8) for at in (1, 2)])
    texts = (
        text_of(describe_score(folder.api.score("b"), Extent.FEW)),
        text_of(describe_diff(folder.api.diff("a", "b"), Extent.FEW)),
        standings_markdown(folder.api.standings(["a", "b"])),
        gate_summary(folder.api.gate("a", "b")),
        folder.api.report("a", "b").markdown,
    )
    assert ["some applies to 2 of 8 cases" in text for text in texts] == [True] * 5


def test_more_repeats_do_not_make_a_run_look_dearer(folder):
    folder.project(2)
    for name, trials in (("once", [1]), ("thrice", [1, 2, 3])):
        folder.imported(name, [{"id": f"c{n}", "trial": at, "output": "0", "cost": 2} for n in (0, 1) for at in trials])
    lines = lines_of(describe_diff(folder.api.diff("once", "thrice"), Extent.FEW))
    assert {"trials 2 6", "cost $4.00 $12.00", "cost per trial $2.00 $2.00"} <= set(lines)
    assert "| Cost per trial | \\$2.00 | \\$2.00 |" in folder.api.report("once", "thrice").markdown
    assert "| thrice | 2 × 3 |" in standings_markdown(folder.api.standings(["once", "thrice"]))


def test_a_gate_keeps_the_systems_own_errors_in_view(folder):
    folder.project(40, EXACT + "[gate]\nmin = { correct = 0.5 }\n").imported("a", answers(40, wrong=range(20)))
    folder.imported("b", [{"id": f"c{n}", "output": str(n)} for n in range(39)] + [{"id": "c39", "error": "crashed"}])
    gate, line = folder.api.gate("a", "b"), "errors: the candidate gave no answer in 1 trial, scored as the worst value"
    assert line in lines_of(describe_gate(gate, Extent.FEW))
    assert line in gate_summary(gate)
    assert "| 1 system error |" in gate_summary(folder.api.gate("b"))


def test_a_summary_links_to_nobody_and_to_no_issue(folder):
    folder.project([{"id": case, "input": case, "expected": "a"} for case in ("#12", "@me", "pass@3")])
    folder.imported("a", dict.fromkeys(("#12", "@me", "pass@3"), "a"))
    folder.imported("b", dict.fromkeys(("#12", "@me", "pass@3"), "b"))
    assert "3 (#\u206012, @\u2060me, pass@3)" in gate_summary(folder.api.gate("a", "b"))


def test_a_report_leaves_out_no_cases_of_runs_that_it_cannot_compare(folder):
    folder.project(4, '[scorers.tone]\ntype = "human"\nreason = "Polite?"\nrisk = "low"\n').imported("a", answers(4))
    page = folder.api.report("a", "a", format="html").html
    assert "is not yet known for either run.</p>" in page and "leaving out" not in page
