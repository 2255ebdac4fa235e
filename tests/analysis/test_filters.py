"""One filter selects the same trials for `results`, `review` and the viewer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore import CaseFilter, InputError, Project, Response
from evalstore.analysis.filters import Condition
from evalstore.systems.calls import CaseError
from harness import Folder

CONFIG = """
    [scorers.answer]
    type = "exact"
    field = "text"
    [scorers.retrieval]
    type = "regex"
    field = "doc"
    pattern = "^right$"
    [scorers.rude]
    type = "regex"
    field = "text"
    pattern = "fool"
    lower_is_better = true
"""
CASES = [
    {
        "id": f"c{n}",
        "input": f"q{n}",
        "expected": "yes",
        "meta": {"plan": plan, "seats": n},
        "tags": tags,
        "split": split,
    }
    for n, (plan, tags, split) in enumerate(
        [
            ("Pro", ["refunds", "billing"], "dev"),
            ("pro", ["refunds"], "dev"),
            ("free tier", [], "dev"),
            ("free tier", ["billing"], "dev"),
            (None, [], "dev"),
            ("pro", [], "dev"),
            ("secret", ["hidden"], "holdout"),
        ]
    )
]


def row(case, text="yes", doc="right", **more):
    return {"id": case, "output": {"text": text, "doc": doc}, **more}


def record(folder, name, rows, **options):
    """Runs a system that gives these rows, in their order for each case."""

    def answer(question):
        given = next(each for each in rows if each["id"] == question.replace("q", "c"))
        if error := given.get("error"):
            raise CaseError(error, fault="network" if "503" in error else None)
        rows.remove(given)
        return Response(**{name: value for name, value in given.items() if name != "id"})

    Project(folder.path, systems={name: answer}).run(name, split="all", concurrency=1, **options)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("filters")).project(CASES, CONFIG)
    folder.imported("baseline", [row(f"c{n}", "no" if n in (2, 5) else "yes") for n in range(7)])
    candidate = [
        row("c0", finish_reason="stop", latency=1.0),
        row("c1", "no", finish_reason="length", latency=3.5),
        row("c2", "you fool", "wrong"),
        {"id": "c3", "error": "KeyError: 'plan'"},
        {"id": "c4", "error": "HTTP 503"},
        row("c5"),
        row("c6", "no"),
    ]
    record(folder, "candidate", candidate)
    return folder.api


def ids(project, where, run="candidate", **options):
    return " ".join(each["id"] for each in project.results(run, where=where, **options).rows())


@pytest.mark.parametrize(
    ("where", "selected"),
    [
        ("", "c0 c1 c2 c3 c4 c5"),
        ("failing", "c1 c2 c3"),
        ("passing", "c0 c5"),
        ("unknown", "c4"),
        ("not passing", "c1 c2 c3"),
        ("not failing", "c0 c5"),
        ("failing=rude", "c2 c3"),
        ("failing=answer and passing=retrieval", "c1"),
        (["failing=answer", "not error"], "c1 c2"),
        ("worse", "c1 c2 c3"),
        ("worse=answer", "c1 c3"),
        ("not worse", "c0 c5"),
        ("better", "c5"),
        ("failing=answer baseline.failing=answer", "c2"),
        ("answer=0", "c1 c2 c3"),
        ("answer != 1", "c1 c2 c3"),
        ("scores.answer<0.5", "c1 c2 c3"),
        ("meta.plan=PRO", "c0 c1 c5"),
        ("meta.plan='free tier',pro failing", "c1 c2 c3"),
        ("meta.plan!=pro", "c2 c3 c4"),
        ("not meta.plan", "c4"),
        ("meta.seats>=4", "c4 c5"),
        ("meta.seats=2.0", "c2"),
        ("tags=refunds tags=billing", "c0"),
        ("finish_reason=length", "c1"),
        ("latency>2", "c1"),
        ("error", "c3 c4"),
        ("error~keyerror", "c3"),
        ("output.doc=wrong", "c2"),
        ("failing passing", ""),
    ],
)
def test_a_filter_selects_these_trials(pair, where, selected):
    assert ids(pair, where) == selected


@pytest.mark.parametrize(
    ("where", "message", "hint"),
    [
        ("faling", "no field, measure or state", "did you mean failing?"),
        ("failing=anser", "no measure", "did you mean answer?"),
        ("meta.plna=pro", "no field", "did you mean meta.plan?"),
        ("output.dco=x", "no field", "did you mean output.doc?"),
        ("meta.plan=por,pro", "no case has", "did you mean pro?"),
        ("meta.plan!=pr", "no case has", "did you mean pro?"),
        ("finish_reason=lenght", "no case has", "did you mean length?"),
        ("tag=slow", "no case has", "there are no values of tag yet"),
        ("answer=2", "no case has", "the values of answer are 0, 1"),
        ("output~zebra", "no case has", "try a shorter text"),
        ("latency>slow", "needs one number", "compare texts with = or ~"),
        ("meta.plan>1", "no case has a number", "compare texts with = or ~"),
        ("unstable", "one trial of each case", "run with --repeats"),
        ("rude", "is a measure", "write failing=rude"),
        ("answer=fail", "is a measure", "write failing=answer"),
        ("meta.plan=free tier", "no case has", 'are "free tier", pro'),
        ("failing or worse", "cannot be read", "must all hold"),
        ("meta.plan=", "cannot be read", "must all hold"),
        ('meta.plan="pro', "cannot be read", "must all hold"),
    ],
)
def test_a_slip_is_an_error_and_no_empty_list(pair, where, message, hint):
    with pytest.raises(InputError, match=message) as raised:
        ids(pair, where)
    assert hint in raised.value.hint


def test_the_holdout_shows_only_when_chosen(pair):
    with pytest.raises(InputError) as raised:
        ids(pair, "meta.plan=secrets")
    assert "secret" not in raised.value.hint
    assert ids(pair, "failing", split="holdout") == "c6"


def test_a_comparison_names_its_baseline_unless_it_is_the_usual_one(pair):
    assert ids(pair, "worse", "baseline", against="candidate") == "c5"
    with pytest.raises(InputError, match="nothing to compare"):
        ids(pair, "worse", "baseline")


def test_an_empty_selection_keeps_its_columns_and_the_whole_run_s_summary(pair):
    results = pair.results("candidate", where="failing passing")
    assert b"".join(results.csv_pieces()).startswith(b"id,trial,")
    assert results.summary.cases == 6


def test_review_takes_the_same_filter(pair):
    assert sorted(item.case for item in pair.review(where="failing=answer").items) == ["c1", "c2"]
    assert pair.review(where="failing=answer").left_out == 1
    assert [item.case for item in pair.review(["baseline", "candidate"], where="worse=answer").items] == ["c1"]


def test_conditions_hold_of_one_trial_together(folder):
    folder.project(CASES[:3], CONFIG)
    trials = {"c0": [("no", "wrong"), ("yes", "right")], "c1": [("no", "right"), ("no", "right")]}
    rows = [row(case, *own) for case, each in trials.items() for own in each]
    record(folder, "a", [*rows, row("c2"), {"id": "c2", "error": "HTTP 503"}], repeats=2)
    assert ids(folder.api, "failing=answer passing=retrieval", "a") == "c1 c1"
    assert ids(folder.api, "unstable", "a") == "c0 c0"
    assert ids(folder.api, "unstable failing", "a") == "c0"


def test_a_name_with_two_meanings_is_not_guessed(folder):
    folder.project(
        [{"id": f"c{n}", "input": n, "expected": "a", "correct": n, "class": "x", "v": "1.1"} for n in (0, 1)]
    )
    folder.imported("a", {"c0": "a", "c1": "b"})
    with pytest.raises(InputError, match="more than one way"):
        ids(folder.api, "correct=1", "a")
    assert [ids(folder.api, where, "a") for where in ("case.correct=1", "scores.correct=1")] == ["c1", "c0"]
    assert ids(folder.api, "class=x", "a") == "c0 c1"
    with pytest.raises(InputError, match="no case has"):
        ids(folder.api, "v=1.10", "a")


@given(st.text(min_size=1, max_size=6), st.lists(st.text(max_size=6), min_size=1, max_size=3), st.booleans())
def test_a_filter_s_text_reads_back(name, values, is_negated):
    made = CaseFilter((Condition(name, "=", tuple(values), is_negated), Condition("or"), Condition("failing")))
    assert CaseFilter.parse(str(made)) == made
