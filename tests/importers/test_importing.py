import pytest

from evalstore import InputError
from harness import Folder, answers, numbered


def test_the_same_outputs_are_one_run_in_any_format_or_place(folder, tmp_path):
    first = folder.project(2).imported("a", answers(2))
    again = folder.api.import_run(folder.write("other.csv", "Output;ID\n1;c1\n0;c0\n"), "b")
    elsewhere = Folder(tmp_path / "elsewhere").project(2).imported("c", answers(2))
    assert first.info == again.info == elsewhere.info and first.run.startswith("import-")
    assert (first.info.origin, len(folder.api.log().runs)) == ("imported", 1)


def test_a_missing_row_fails_only_in_a_split_that_was_answered(folder):
    folder.project([*numbered(4, split="dev"), {"id": "h", "input": "h", "expected": "h", "split": "holdout"}])
    folder.imported("a", [{"id": "c0", "output": "0"}, {"input": "1", "output": "1"}, {"id": "c2", "error": "boom"}])
    score = folder.api.score("a", split="all")
    measure = score.measures["correct"]
    assert (score.cases, score.left_out.not_asked) == (4, 1)
    assert (measure.mean, measure.system_errors, measure.missing, score.error_cases) == (0.5, 1, 1, ["c2", "c3"])


def test_trials_are_labels_and_are_averaged_first(folder):
    rows = [{"id": case, "trial": trial, "output": "0"} for case in ("c0", "c1") for trial in (0, 1, 2)]
    outcome = folder.project(2).imported("a", rows[1:])
    assert (outcome.cases, outcome.info.repeats) == (2, 3)
    assert outcome.measures["correct"].mean == pytest.approx(1 / 3)


def test_imported_scores_are_never_passed_off_as_recomputed(folder):
    measures = folder.project(1).imported("a", [{"id": "c0", "output": "x", "scores": {"correct": True}}]).measures
    assert {name: (each.mean, each.imported) for name, each in measures.items()} == {
        "correct": (0, False),
        "correct (imported)": (1, True),
    }
    assert "imported" in folder.api.verify().not_checked[0].reason


def test_results_that_are_imported_again_keep_their_direction(folder):
    folder.project(20, '[scorers.refused]\ntype = "refusal"\n')
    for ref, outputs in {"baseline": dict.fromkeys(answers(20), "I can't help."), "candidate": answers(20)}.items():
        folder.imported(ref, outputs)
        folder.api.results(ref).write(folder.path / f"{ref}.csv")
        folder.api.import_run(folder.path / f"{ref}.csv", ref)
    report = folder.api.report(pin="v1")
    directions = {name: each.direction for name, each in report.diff.measures.items()}
    assert directions == {"refused": "better", "refused (imported)": "better"}
    assert report.verdict == "ship" and folder.api.verify().ok


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": "c9", "output": "1"}, 'line 2: no case has the id "c9"'),
        ({"id": "c0", "output": "1"}, "line 2: .* already answered in line 1"),
        ({"id": "c1"}, "line 2: the row has no output"),
        ({"input": "9", "output": "1"}, "line 2: no case has the input"),
        ({"id": "c1", "input": "other", "output": "1"}, "line 2: the input .* is not that of the case"),
        ({"id": "c1", "output": "1", "trial": 1}, "line 1: the row has no trial"),
        ({"id": "c1", "output": "1", "cost": "$1"}, "line 2: .* is not a number"),
    ],
)
def test_a_bad_row_is_refused_and_nothing_is_named(folder, second, message):
    with pytest.raises(InputError, match=message):
        folder.project(2).imported("a", [{"id": "c0", "output": "0"}, second])
    assert folder.api.log().runs == folder.api.refs() == []


def test_an_amendment_is_a_new_run_that_says_so(folder):
    parent = folder.project(3).imported("a", answers(3, wrong={1}))
    amended = folder.api.amend("a", {"c1": "1"}, note="pasted wrongly")
    assert (amended.info.origin, amended.info.parent, amended.info.note) == ("amended", parent.run, "pasted wrongly")
    assert folder.api.diff("a~1", "a").measures["correct"].better == ["c1"]
    assert f"amended from {parent.run}: pasted wrongly" in folder.api.report("a~1", "a").markdown
    assert folder.api.verify().ok


@pytest.mark.parametrize(
    ("outputs", "note", "message"),
    [({"c0": "x"}, " ", "needs a note"), ({"c0": "0"}, "why", "nothing would change"), ({"c9": "x"}, "why", "c9")],
)
def test_a_bad_amendment_is_refused(folder, outputs, note, message):
    folder.project(1).imported("a", answers(1))
    with pytest.raises(InputError, match=message):
        folder.api.amend("a", outputs, note=note)


def test_an_outage_in_an_outputs_file_is_unknown_and_makes_no_case_worse(folder):
    folder.project(4)
    folder.imported("baseline", answers(4))
    failed = [{"id": "c0", "error": "HTTP 503 Service Unavailable"}, {"id": "c1", "error": "KeyError: 503"}]
    folder.imported("candidate", [*failed, {"id": "c2", "output": "2"}, {"id": "c3", "output": "3"}])
    figures = folder.api.score("candidate").measures["correct"]
    assert (figures.network_errors, figures.system_errors) == (1, 1)
    assert folder.api.diff().measures["correct"].worse == ["c1"]


def test_a_filter_is_a_refusal_by_any_providers_name_for_it(folder):
    reasons = ["content_filter", "SAFETY", "guardrail_intervened", "stop"]
    folder.project(numbered(4), '[scorers.refused]\ntype = "refusal"\n')
    folder.imported("app", [{"id": f"c{at}", "output": "", "finish_reason": each} for at, each in enumerate(reasons)])
    assert folder.api.score("app").measures["refused"].mean == 0.75


def test_an_outage_that_a_row_states_is_unknown(folder):
    folder.project(numbered(2))
    error = "no reply came in time"
    folder.imported("app", [{"id": "c0", "error": error, "fault": "network"}, {"id": "c1", "error": error}])
    assert [folder.trial(case).fault for case in ("c0", "c1")] == ["network", None]


def test_a_word_for_no_error_is_no_error(folder):
    errors = ["False", "0", "None", "nan", "True", "no", "N/A"]
    folder.project(7).write("a.csv", "id,output,error\n" + "".join(f"c{n},{n},{errors[n]}\n" for n in range(7)))
    assert folder.api.import_run(folder.path / "a.csv").score.error_cases == ["c4"]
