import datetime
import textwrap

import numpy
import pandas
import polars
import pytest

import evalstore
from evalstore import Exact, InputError, Judge, Project, System
from evalstore.project import evaluated_suite

CASES = [{"id": f"c{n}", "input": n, "expected": str(n), "topic": "odd" if n % 2 else "even"} for n in range(4)]


def right(number):
    return str(number)


def padded(number):
    return f"{number}..." if number else "0"


def short(output, topic):
    return len(output) < 3 and topic in ("odd", "even")


def in_a_new_process(monkeypatch):
    monkeypatch.setattr(evaluated_suite, "_given_here", {})


def read(frame, **options):
    return Project(cases=frame, scorers=[], **options).read_cases()


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_frames_cells_are_read_as_they_were_written(library):
    columns = {
        "id": numpy.array([7, 8]),
        "input": ["a", "b"],
        "expected": [4.0, float("nan")],
        "share": numpy.array([0.1, numpy.nan], dtype="float32"),
        "weight": [1.0, 2.0],
        "asked": [datetime.datetime(2024, 5, 1, 9, 30), None],
        "options": [[1, 2], None],
    }
    first, second = read(library.DataFrame(columns))
    given = {"expected": 4, "share": 0.1, "weight": 1.0, "asked": "2024-05-01T09:30:00", "options": [1, 2]}
    assert first == {"id": "7", "input": "a", **given} and type(first["expected"]) is int
    assert second == {"id": "8", "input": "b", "weight": 2.0}


@pytest.mark.parametrize("library", [pandas, polars])
def test_whole_labels_stay_whole_once_the_missing_one_is_dropped(library):
    frame = library.DataFrame({"input": [1.0, 2.0, 4.0], "expected": [1.0, 2.0, 5.0], "mixed": [1.0, 2.5, 1e20]})
    scorers = [evalstore.Contains(), evalstore.Classification(), evalstore.Regex(), evalstore.Fuzzy()]
    outcome = evalstore.evaluate(frame, lambda number: repr(number).removesuffix(".0"), scorers)
    assert [own.mean for own in outcome.measures.values()] == pytest.approx([2 / 3] * 4)
    assert {type(case[name]) for case in read(frame) for name in ("input", "mixed")} == {float}


def test_rows_come_back_in_the_order_of_the_callers_cases():
    frame = pandas.DataFrame({"input": [5, 3, 9, 1, 7], "expected": "5"})
    outcome = evalstore.evaluate(frame, right, Exact(), repeats=2)
    assert outcome.to_pandas()["output"].tolist() == list("5533991177")
    project = Project(cases=frame, scorers=Exact())
    assert [row["output"] for row in project.results(outcome, where="failing trial=2").rows()] == list("3917")


def test_a_frames_index():
    frame = pandas.DataFrame({"input": ["a", "b", "c"], "ticket": [5, 6, 7], "topic": ["x", "x", "y"]})

    def ids(cases):
        return {case["input"]: case["id"] for case in read(cases)}

    assert ids(frame.set_index("ticket")) == {"a": "5", "b": "6", "c": "7"}
    assert ids(frame.set_axis(["p", "q", "r"])) == {"a": "p", "b": "q", "c": "r"}
    # Row numbers change with each filter and shuffle, so the same input would not be the same case.
    assert ids(frame.iloc[::-1]) == ids(frame.iloc[::-1].reset_index(drop=True)) == ids(frame.to_dict("records"))
    assert sorted(case["topic"] for case in read(frame.set_index(["topic", "ticket"]))) == ["x", "x", "y"]
    assert ids(frame.set_index("topic")) == ids(frame)
    with pytest.raises(InputError, match="several columns named input"):
        read(pandas.concat([frame, frame["input"]], axis=1))


def test_results_are_frames_and_have_short_reprs():
    calls = []
    frame = pandas.DataFrame(CASES).rename(columns={"input": "question"})
    scorers = [Exact(), short, Exact, lambda output: calls.append(output) or True]
    outcome = evalstore.evaluate(frame, padded, scorers, fields={"input": "question"})
    assert list(outcome.measures) == ["exact", "short", "exact_2", "score"]
    assert outcome.to_pandas()["scores.exact"].tolist() == [1, 0, 0, 0] and len(calls) == 4
    assert outcome.score.to_pandas().set_index("measure").loc["short", ["mean", "cases"]].tolist() == [0.25, 4]
    sliced = Project().score(outcome, by="topic").to_pandas().query("measure == 'exact'")
    assert sliced["mean"].tolist() == [0.25, 0.5, 0] and sliced["slice"].tolist()[1:] == ["even", "odd"]
    for result in (outcome, outcome.score, Project().results(outcome), Project().diff(outcome, outcome)):
        assert outcome.run in repr(result) and len(repr(result)) < 250
    assert "exact 0.250 [0.046, 0.699]" in repr(outcome)
    with pytest.raises(InputError, match="'exact' is not a scorer"):
        evalstore.evaluate(CASES, right, ["exact"])


def test_a_result_goes_wherever_a_run_does(tmp_path):
    old, new = (evalstore.evaluate(CASES, system, [Exact(), short]) for system in (right, padded))
    project = Project()
    diff = project.diff(old, new)
    assert diff.to_pandas()[["measure", "difference", "worse"]].values.tolist() == [
        ["exact", -0.75, 3],
        ["short", -0.75, 3],
    ]
    assert evalstore.diff(old.score, project.results(new)).measures == project.diff(diff).measures == diff.measures
    assert project.gate(diff) == project.gate(old.run, new.run) and len(project.standings([old, new]).runs) == 2
    assert project.show("c1", new).runs[0].trials[0].checks["short"].passed is False
    assert len(project.results(new, where="worse", against=old)) == 3
    assert project.ref("best", old).run == project.export(old, tmp_path / "out") == old.run
    project.report(old, new, pin="v1")
    assert project.verify().ok and project.verify(new, tmp_path / "out").ok
    with pytest.raises(InputError, match="type dict cannot stand for a run"):
        project.score({})


def test_runs_may_be_given_by_a_generator():
    old, new = (evalstore.evaluate(CASES, system, Exact()) for system in (right, padded))
    project, ids = Project(), [old.run, new.run]
    project.ref("candidate", new)
    assert [score.run for score in project.standings(iter(ids)).runs] == ids
    assert {point.run for point in project.frontier(iter(ids)).runs} == set(ids)
    assert [answers.run for answers in project.show("c1", iter([old])).runs] == [old.run]


def test_diff_needs_neither_the_projects_cases_nor_its_store(folder, monkeypatch):
    monkeypatch.chdir(folder.project(2).path)
    old, new = (evalstore.evaluate(CASES, system, short, store="elsewhere") for system in (right, padded))
    assert evalstore.diff(old, new).measures["short"].worse == ["c1", "c2", "c3"]


def test_a_later_command_compares_only_what_one_scorer_gave(monkeypatch):
    def within(limit):
        return {"exact": Exact(), "brief": lambda output: len(output) < limit}

    evalstore.evaluate(CASES, right, within(3))
    evalstore.evaluate(CASES, padded, within(3))
    evalstore.evaluate(CASES, padded, within(9), name="lenient")
    assert Project.open().diff("padded", "lenient").measures["brief"].difference == 0
    in_a_new_process(monkeypatch)
    project = Project.open()
    assert [own.difference for own in project.diff("right", "padded").measures.values()] == [-0.75, -0.75]
    assert project.show("c1", ["padded"]).runs[0].trials[0].checks["brief"].passed is False
    edited = project.diff("padded", "lenient")
    assert (edited.measures["exact"].difference, edited.measures["brief"].difference) == (0, None)
    assert "brief can be scored only in Python" in edited.notes[0]
    assert project.gate("padded", "lenient").verdict == "inconclusive"


def test_a_pin_leaves_its_baseline_its_own_scorers_and_labels(monkeypatch):
    old = evalstore.evaluate(CASES, padded, {"exact": Exact(), "brief": lambda output: len(output) < 3}, name="old")
    relabelled = [case | {"expected": padded(case["input"])} for case in CASES]
    new = evalstore.evaluate(relabelled, padded, {"exact": Exact(), "brief": lambda output: True}, name="new")
    assert f"brief has changed since {old.run} was scored" in evalstore.diff(old, new)._repr_html_()
    Project().report(old, new, pin="v1")
    assert evalstore.diff(new, old).measures["brief"].baseline == 0.25
    in_a_new_process(monkeypatch)
    assert [own.mean for own in Project().score(old).measures.values()] == [0.25, 0.25]
    assert [own.baseline for own in Project().diff(old, new).measures.values()] == [1, 1]


def test_prompts_and_rubrics_as_text(server, monkeypatch):
    def model(**prompts):
        return System(model="vllm/m", base_url=f"{server.url}/v1", **prompts)

    def judge(prompt):
        return prompt.startswith("Is it about even?")

    scorers = [Judge(judge=judge, rubric="Is it about {{ topic }}? {{ output }}")]
    old, new = (
        evalstore.evaluate(CASES, model(prompt=prompt, system_prompt="You are terse."), scorers, name=name)
        for name, prompt in (("old", "Say {{ input }}"), ("new", "Copy {{ input }} as in a.json"))
    )
    sent = [[message["content"] for message in request.body["messages"]] for request in server.requests]
    assert ["You are terse.", "Say 2"] in sent and ["You are terse.", "Copy 2 as in a.json"] in sent
    in_a_new_process(monkeypatch)
    diff = Project().diff(old, new)
    assert [(each.what, each.detail) for each in diff.changed] == [("prompt", "<prompt>, +1 −1")]
    assert diff.measures["judge"].candidate == 0.5 and Project().verify().ok
    for path in ("prompts/my prompt.md", "system.md", "terse"):
        with pytest.raises(InputError, match="was not found"):
            evalstore.evaluate(CASES, model(system_prompt=path), scorers)


@pytest.mark.slow
def test_in_a_jupyter_kernel(folder, monkeypatch):
    from jupyter_client.manager import KernelManager

    monkeypatch.setenv("IPYTHONDIR", str(folder.path.parent / "ipython"))
    folder.path.mkdir(exist_ok=True)
    manager = KernelManager(ip="127.0.0.1")
    manager.start_kernel(cwd=folder.path)
    client = manager.blocking_client()

    def cell(code):
        outputs = []
        reply = client.execute_interactive(textwrap.dedent(code), timeout=120, output_hook=outputs.append)["content"]
        assert reply["status"] == "ok", reply
        return next((each["content"]["data"] for each in outputs if each["msg_type"] == "execute_result"), None)

    try:
        client.start_channels()
        client.wait_for_ready(120)
        shown = cell("""
            import asyncio, evalstore, pandas
            asyncio.get_running_loop()
            frame = pandas.DataFrame({"input": ["1+1", "2+3", "4+4"], "expected": [2, 5, 8]})
            async def add(question): return str(sum(map(int, question.split("+"))))
            def guess(question): return "2 or so"
            async def brief(output): return len(output) < 3
            old = evalstore.evaluate(frame, guess, [evalstore.Exact(), brief])
            old
        """)
        assert shown["text/plain"].startswith("<Outcome of guess-") and "<table>" in shown["text/html"]
        cell("new = await evalstore.aevaluate(frame, add, [evalstore.Exact(), brief])")
        assert cell("evalstore.diff(old, new).to_pandas().difference.tolist()")["text/plain"] == "[1.0, 1.0]"
        assert cell("new.to_pandas().sort_values('input').output.tolist()")["text/plain"] == "['2', '5', '8']"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    measures = folder.json("diff", "guess", "add")["measures"]
    assert {name: own["difference"] for name, own in measures.items()} == {"exact": 1, "brief": 1}
