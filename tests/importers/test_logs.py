"""Small logs in each tool's form. Real ones are read in test_reference_data.py."""

import csv
import gzip
import io
import json
import zipfile

import pandas
import pytest

import evalstore
from evalstore import InputError
from harness import EXACT, Folder, answers, numbered

pytestmark = pytest.mark.slow

KEY = "sk-4f9a1c77e2b84d0f"


def inspect_log(samples, status="success", ids=None, **task):
    """Each sample is an id, an input and a grade."""
    rows = [
        {
            "id": case,
            "input": text,
            "target": "yes",
            "output": {"completion": "yes" if grade == "C" else "no"},
            "scores": {"match": {"value": grade}},
        }
        for case, text, grade in samples
    ]
    dataset = {"samples": 9, "sample_ids": ids or [row["id"] for row in rows]}
    return json.dumps(
        {"status": status, "eval": {"task": "t", "model": "m", "dataset": dataset, **task}, "plan": {}, "samples": rows}
    )


def promptfoo_log(rows, **config):
    return json.dumps({"results": {"version": 3, "results": rows, "stats": {}}, "config": config})


def promptfoo_row(question, passed=True, provider="p", **fields):
    return {
        "provider": {"id": provider},
        "vars": {"q": question},
        "response": {"output": "x"},
        "success": passed,
        **fields,
    }


def moved(folder, before, after):
    diff = folder.api.diff(str(folder.write("a.json", before)), str(folder.write("b.json", after)))
    return diff, next(iter(diff.measures.values()))


def test_numbered_samples_pair_by_content(folder):
    diff, measure = moved(
        folder,
        inspect_log([(1, "a", "C"), (2, "b", "I"), (3, "gone", "C")]),
        inspect_log([(1, "b", "I"), (2, "a", "C")]),
    )
    assert (diff.cases, measure.better, measure.worse, diff.candidate_left_out.not_asked) == (2, [], [], 1)


def test_ids_pair_through_a_changed_prompt_but_not_through_a_changed_case(folder):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Think. What is 2 + 2?"}]
    before, after = [("x", "What is 2 + 2?", "I"), ("y", "Double 2", "C")], [("x", chat, "C"), ("y", "Double 21", "I")]
    diff, measure = moved(folder, inspect_log(before), inspect_log(after))
    assert (diff.cases, measure.better, diff.baseline_left_out.changed) == (1, ["x"], 1)


def test_a_cut_short_log_is_called_that_and_cannot_ship(folder):
    folder.write("a.json", inspect_log([("x", "a", "C")], "cancelled", ids=["x", "y"]))
    assert "incomplete: it was cancelled and it has 1 of its 2 samples" in folder.cli("score", "a.json").stdout
    folder.cli("gate", "a.json", "a.json", status=3)


def test_a_log_with_several_runs_shows_them_all_and_lets_one_be_picked(folder):
    rows = [promptfoo_row(q, provider != "old" or q == "a", provider) for provider in ("old", "new") for q in "ab"]
    folder.write("r.json.gz", gzip.compress(promptfoo_log(rows).encode()))
    assert [run["measures"]["pass"]["mean"] for run in folder.json("score", "r.json.gz")["runs"]] == [0.5, 1]
    assert (
        folder.json("diff", "r.json.gz")["measures"] == folder.json("diff", "r.json.gz#1", "r.json.gz#new")["measures"]
    )
    assert "r.json.gz#2  new" in folder.cli("import", "r.json.gz", "--as", "a", status=2).stderr


def test_promptfoos_failures_errors_repeats_and_named_scores(folder):
    rows = [
        promptfoo_row("a", False, error="Expected y", failureReason=1, namedScores={"tone": 1}),
        promptfoo_row("b", False, error="API error", failureReason=2, response=None),
        promptfoo_row("c"),
    ]
    score = folder.api.score(str(folder.write("r.json", promptfoo_log(rows * 2))))
    assert (score.cases, score.info.repeats, score.measures["pass"].system_errors) == (3, 2, 2)
    assert (score.measures["tone"].cases, score.measures["tone"].scorer_errors) == (2, 0)


def unknown_and_own(folder, log, measure):
    figures = folder.api.score(str(folder.write("log.json", log))).measures[measure]
    return figures.unknown, figures.system_errors


def test_an_assertion_that_raised_in_promptfoo_is_unknown(folder):
    rows = [
        promptfoo_row("a", False, error="Error: no such grader", failureReason=2),
        promptfoo_row("b", False, error="Error: no such model", failureReason=2, response=None),
        promptfoo_row("c", False, error="Expected y", failureReason=1),
    ]
    assert unknown_and_own(folder, promptfoo_log(rows), "pass") == (1, 1)


def test_a_scorer_that_raised_in_inspect_is_unknown(folder):
    log = json.loads(inspect_log([(name, name, "C") for name in "abc"]))
    lines = ["score_result = await scorer(", "state = await solver(state, generate)"]
    for sample, line in zip(log["samples"], lines, strict=False):
        sample |= {"scores": {}, "error": {"message": "KeyError('grade')", "traceback": f"Traceback\n    {line}\n"}}
    assert unknown_and_own(folder, json.dumps(log), "match") == (1, 1)


def test_an_outage_in_tau_bench_is_unknown(folder):
    errors = ["litellm.RateLimitError: RateLimitError: OpenAIException - Rate limit reached", "Expecting value: line 1"]
    rows = [{"task_id": n, "reward": 0.0, "info": {"error": error}, "traj": []} for n, error in enumerate(errors)]
    rows.append({"task_id": 2, "reward": 0.0, "info": {}, "traj": [{"role": "assistant", "content": "No."}]})
    assert unknown_and_own(folder, json.dumps(rows), "reward") == (1, 1)


def test_scores_that_run_opposite_ways_are_not_ranked(folder):
    def log(name, score):
        metric = {"name": "Toxicity", "score": score, "threshold": 0.5, "success": True}
        cases = [{"input": "q", "actualOutput": "a", "success": True, "metricsData": [metric]}]
        return str(folder.write(name, json.dumps({"testPassed": 1, "testCases": cases})))

    assert folder.api.standings([log("old.json", 0.1), log("new.json", 0.9)]).measures["Toxicity"].gaps == [None, None]


def test_each_of_lm_evals_filters_is_a_run(folder):
    rows = [
        {
            "doc_id": 0,
            "doc": {"q": "a"},
            "target": "1",
            "resps": [["one"]],
            "filter": name,
            "metrics": ["em"],
            "em": value,
        }
        for name, value in (("strict", 0), ("flexible", 1))
    ]
    folder.write("out/model/samples_t_2027-01-01T10-00-00.1.jsonl", rows)
    assert folder.json("score", "out#flexible")["measures"]["em"]["mean"] == 1


def test_pydantic_evals_failures_stay_in_the_mean(folder):
    case = {"name": "Case 1", "inputs": "a", "output": "x", "task_duration": 1, "assertions": {"ok": {"value": True}}}
    broken = case | {"name": "Case 2", "inputs": "b", "assertions": {}, "evaluator_failures": [{"name": "ok"}]}
    report = {
        "name": "r",
        "cases": [case, broken],
        "failures": [{"name": "Case 3", "inputs": "c", "error_message": "boom"}],
    }
    measure = folder.api.score(str(folder.write("r.json", json.dumps(report)))).measures["ok"]
    assert (measure.passed, measure.cases, measure.scorer_errors, measure.system_errors) == (1, 3, 1, 1)


def test_plain_tables_need_no_project(folder):
    folder.write("a.csv", 'id,output,scores.ok,cost\nx,1,1,"0,5"\ny,2,0,1\n')
    folder.write("b.jsonl", [{"id": case, "output": "", "scores": {"ok": 1}} for case in "xy"])
    diff = folder.json("diff", "a.csv", "b.jsonl")
    assert (diff["measures"]["ok"]["better"], diff["baseline_usage"]["cost"]) == (["y"], 1.5)


def test_reading_a_path_beside_a_ref_writes_nothing(folder):
    folder.project(3).imported("baseline", answers(3))
    folder.write("new.jsonl", [{"id": "c0", "output": "0"}])
    before = sorted(folder.path.rglob("*"))
    for command in (
        "diff baseline new.jsonl",
        "report baseline new.jsonl",
        "show c0 --run new.jsonl",
        "results new.jsonl",
    ):
        folder.cli(*command.split())
    assert sorted(folder.path.rglob("*")) == before
    folder.cli("report", "baseline", "new.jsonl", "--pin", "v1")
    folder.cli("verify", "v1")


def test_an_import_keeps_the_log_and_a_projects_scorers_score_it_again(folder, tmp_path):
    log = inspect_log([("x", "a", "C"), ("y", "b", "P")])
    path = folder.project(1).write("log.json", log)
    first, again = (folder.api.import_run(path, ref) for ref in "ab")
    assert first.run == again.run and folder.api.cat("a:log.json").decode() == log
    assert {name: (each.mean, each.imported) for name, each in first.measures.items()} == {
        "correct": (0.5, False),
        "match": (0.75, True),
    }
    folder.api.report("a", "b", pin="v1")
    folder.api.export("a", tmp_path / "out")
    assert Folder(tmp_path / "other").api.import_run(tmp_path / "out").info == first.info
    assert folder.api.verify().ok and not folder.api.status().refs[0].needs_run


def test_init_starts_from_a_log(folder):
    evalstore.init(folder.path, source=folder.write("../log.json", inspect_log([(1, "a", "C"), (2, "b", "I")])))
    score = folder.api.score("baseline")
    assert (score.measures["correct"].mean, score.info.log.has_own_cases, folder.api.dry_run().calls) == (0.5, False, 2)


@pytest.mark.parametrize("name", ["r.json", "l.eval", "lm"])
def test_a_key_in_a_log_reaches_no_object(folder, name):
    folder.write(
        "r.json", promptfoo_log([promptfoo_row("a", response={"output": KEY})], providers=[{"config": {"apiKey": KEY}}])
    )
    log = json.loads(inspect_log([("x", "a", "C")], model_args={"api_key": KEY}))
    with zipfile.ZipFile(folder.path / "l.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("samples/x.json", json.dumps(log.pop("samples")[0]))
        archive.writestr("header.json", json.dumps(log))
    folder.write("lm/samples_t_2027-01-01T10-00.jsonl", [{"doc_id": 0, "doc": {"q": "a"}, "resps": [["x"]], "em": 1}])
    folder.write("lm/results_2027-01-01T10-00.json", json.dumps({"config": {"model_args": f"model=m,api_key={KEY}"}}))
    folder.api.import_run(folder.path / name, "a")
    kept = zipfile.ZipFile(io.BytesIO(folder.api.cat("a:l.eval"))).read("header.json") if name == "l.eval" else b""
    assert KEY.encode() not in folder.stored_bytes() + kept and b"[secret:" in folder.stored_bytes() + kept


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.eval", "PK", "cut short"),
        ("a.json", inspect_log([("x", "a", "C")])[:-20], "not valid JSON"),
        ("a.json", promptfoo_log([{"vars": {}}]), "lacks 'success'"),
        ("a.json", inspect_log([("x", "a", "C"), ("x", "a", "I")]), "twice"),
    ],
    ids=range(4),
)
def test_a_damaged_log_is_named(folder, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        folder.api.score(str(folder.write(name, content)))


def test_results_go_out_as_files_and_frames(folder):
    outputs = {"c0": "=1+1", "c1": "-1", "c2": {"a": "\ud835"}, "c10": "10"}
    folder.project(numbered(11, topic="@home"), EXACT).imported("a", outputs)
    for name in ("r.csv", "r.parquet", "results.json"):
        folder.cli("results", "--out", name)
    rows = list(csv.DictReader(io.StringIO((folder.path / "r.csv").read_text("utf-8-sig"))))
    assert [row["output"] for row in rows[:3]] == ["'=1+1", "-1", '{"a":"\\ud835"}'] and rows[0]["topic"] == "'@home"
    assert [row["output"] for row in json.loads(folder.read("results.json"))["results"][:3]] == list(outputs.values())[
        :3
    ]
    results = folder.api.results()
    frames = results.to_pandas(), results.to_polars(), pandas.read_parquet(folder.path / "r.parquet")
    for frame in frames:
        assert (
            list(frame["id"])[-1] == "c10"
            and frame["scores.correct"].mean() == results.summary.measures["correct"].mean
        )


def test_an_evals_name_is_not_taken_for_a_key(folder):
    name = "crossword_clues.dev.v0"
    spec = {"eval_name": name, "run_config": {"eval_spec": {"key": name}}}
    event = {"sample_id": "1", "type": "match", "data": {"correct": True, "sampled": "a"}}
    log = folder.write("log.jsonl", [{"spec": spec}, event | {"run_id": "r", "event_id": 0}, {"final_report": {}}])
    assert folder.api.score(str(log)).info.log.part == name


def test_a_batch_of_responses(folder):
    def row(name, status_code=200, **body):
        return {"custom_id": name, "response": {"status_code": status_code, "body": body}, "error": None}

    text = {"type": "message", "content": [{"type": "output_text", "text": "Paris"}]}
    call = {"type": "function_call", "name": "find", "arguments": '{"q": 1}'}
    aside = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Not Rome. "}]}
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    rows = [
        row("a", object="response", output=[{"type": "reasoning"}, aside, text], usage={"input_tokens": 5}, **cut),
        row("b", object="response", output=[call]),
        row("c", 500, error={"message": "Sorry."}),
        row("d", object="text_completion", choices=[{"text": "Rome", "finish_reason": "stop"}]),
    ]
    folder.write("b_input.jsonl", [{"custom_id": name, "body": {"input": f"{name}?"}} for name in "abcd"])
    folder.api.import_run(folder.write("b_output.jsonl", rows), "app")
    first, second, third, fourth = map(folder.trial, "abcd")
    assert (first.output, first.input_tokens, first.truncated, folder.api.show("a", ["app"]).input) == (
        "Paris",
        5,
        True,
        "a?",
    )
    assert (second.tool_calls, third.fault, fourth.output) == (
        [{"name": "find", "arguments": {"q": 1}}],
        "network",
        "Rome",
    )


def test_explanations_leave_a_runs_id_as_it_was(folder):
    log = json.loads(inspect_log([("x", "a", "C")]))
    plain = folder.api.import_run(folder.write("a.json", json.dumps(log)), "a")
    log["samples"][0]["scores"]["match"]["explanation"] = "It matches."
    other = Folder(folder.path / "other")
    explained = other.api.import_run(folder.write("b.json", json.dumps(log)), "app")
    assert explained.run == plain.run == folder.api.import_run(folder.path / "b.json", "b").run
    assert other.trial("x").checks["match"].evidence == "It matches." and other.api.verify().ok
