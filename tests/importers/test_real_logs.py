"""Logs that each tool wrote, against that tool's own figures. tests/data/logs says how they were made."""

import ast
import json
import math
import re
from pathlib import Path

import pytest

from evalstore import InputError
from evalstore.importers.archives import open_archive

LOGS = Path(__file__).parents[1] / "data" / "logs"


def means(score):
    return {name: measure.mean for name, measure in score.measures.items()}


def checks(folder, log, text):
    """The findings on the case whose input has the text."""
    run = folder.api.opened().runs.resolve(str(log))
    [case] = (case for case in run.dataset.cases() if text in str(case["input"]))
    return folder.api.show(case["id"], [str(log)]).runs[0].trials[0].checks


@pytest.mark.parametrize("name", ["once", "twice", "best"])
def test_inspects_figures_with_skipped_samples_and_reducers(folder, name):
    path = LOGS / "inspect" / f"{name}.eval"
    with open_archive(path, name) as archive:
        scores = json.loads(archive.read("header.json"))["results"]["scores"]
    suffix = " (max)" if name == "best" else ""
    theirs = {each["name"] + suffix: each["metrics"]["accuracy"]["value"] for each in scores}
    score = folder.api.score(str(path))
    assert {key: means(score)[key] for key in theirs} == theirs
    assert score.error_cases == [] and score.info.warnings[0].startswith("partly scored: skipping skips")
    assert checks(folder, path, "Is c")["skipping"].evidence == "It was compared with yes."


def test_every_figure_of_lm_evals_is_a_measure_or_a_total(folder):
    [results] = (LOGS / "lm-eval").glob("results_*")
    theirs, compared = json.loads(results.read_text()), 0
    for score in folder.api.standings([str(results)]).runs:
        log, ours = score.info.log, means(score)
        task = log.part.split()[0]
        for metric, is_higher_better in theirs["higher_is_better"][task].items():
            figure = theirs["results"][task][f"{metric},{log.params['filter']}"]
            assert (ours | log.totals)[metric] == pytest.approx(figure)
            if metric.endswith("perplexity"):
                metric, figure = f"log_{metric}", math.log(figure)
            if metric != "chrf":
                assert ours[metric] == pytest.approx(figure)
                assert score.measures[metric].lower_is_better != is_higher_better
                compared += 1
    assert compared == 13


@pytest.mark.parametrize("task", ["pick", "letter", "cloze", "next_word"])
def test_lm_evals_label_and_answer_are_equal_just_where_it_passes(folder, task):
    rows = folder.api.results(f"{LOGS / 'lm-eval'}#{task}").to_pandas()
    assert list(rows["expected"] == rows["output"]) == list(rows["scores.acc"] == 1)
    assert set(rows["scores.acc"]) == {0, 1}


@pytest.mark.parametrize("name", ["prompts", "one"])
def test_promptfoos_counts(folder, name):
    path = LOGS / "promptfoo" / f"{name}.json"
    prompts = json.loads(path.read_text())["results"]["prompts"]
    for prompt, score in zip(prompts, folder.api.standings([str(path)]).runs, strict=True):
        passed, failed, errors = (prompt["metrics"][f"test{kind}Count"] for kind in ("Pass", "Fail", "Error"))
        measure = score.measures["pass"]
        assert (measure.passed, measure.cases, measure.network_errors) == (passed, passed + failed + errors, errors)
        assert score.info.warnings == []


def test_one_assertion_is_one_measure_and_failures_have_their_reasons(folder):
    assert means(folder.api.score(str(LOGS / "promptfoo/one.json"))) == {"pass": 0.5}
    assert checks(folder, LOGS / "promptfoo/one.json", "Rome")["pass"].evidence == 'Expected output to contain "a"'
    exact = checks(folder, LOGS / "promptfoo/prompts.json#loud", "Paris")["exact"]
    assert exact.evidence == 'Expected output "Paris!" to equal "Paris"'


def test_a_log_in_which_every_call_failed_shows_its_errors(folder):
    for score in folder.api.standings([str(LOGS / "promptfoo/outage.json")]).runs:
        assert score.measures["pass"].network_errors == 2 and "API error: 500" in score.info.warnings[0]


def test_promptfoos_table_is_named_with_the_way_to_a_log(folder):
    with pytest.raises(InputError, match="promptfoo's table") as raised:
        folder.api.score(str(LOGS / "promptfoo/prompts.csv"))
    assert "-o results.json" in raised.value.hint


def test_openai_evals_final_report(folder):
    path = LOGS / "openai-evals/log.jsonl"
    report = json.loads(path.read_text().splitlines()[1])["final_report"]
    assert means(folder.api.score(str(path))) == pytest.approx({"accuracy": report["accuracy"]})


def test_pydantic_evals_averages(folder):
    theirs, path = json.loads((LOGS / "pydantic-evals/averages.json").read_text()), LOGS / "pydantic-evals/report.json"
    assert means(folder.api.score(str(path))) == pytest.approx(
        theirs["scores"] | {"EqualsExpected": theirs["assertions"]}
    )
    assert checks(folder, path, "cde")["Length"].evidence == "It has 3 letters."


@pytest.mark.parametrize("name", ["single", "chats"])
def test_deepevals_figures(folder, name):
    path = LOGS / "deepeval" / f"{name}.json"
    document = json.loads(path.read_text())
    run = document.get("testRunData", document)
    theirs = {each["metric"]: sum(each["scores"]) / len(each["scores"]) for each in run["metricsScores"]}
    score = folder.api.score(str(path))
    assert means(score) == pytest.approx(theirs | {"pass": run["testPassed"] / (run["testPassed"] + run["testFailed"])})
    assert not any(measure.lower_is_better for measure in score.measures.values())


def test_a_broken_grader_of_deepevals_has_not_failed_the_answer(folder):
    found = checks(folder, LOGS / "deepeval/single.json", "Peru")["pass"]
    assert (found.value, found.evidence) == (None, "Toxicity: RuntimeError: the grader is down")


def test_deepevals_older_direction_is_read_from_its_verdicts(folder):
    run = json.loads((LOGS / "deepeval/single.json").read_text())
    for metric in (case["metricsData"][1] for case in run["testCases"] if "score" in case["metricsData"][1]):
        metric["score"] = 1 - metric["score"]
    older = str(folder.write("older.json", json.dumps(run)))
    assert folder.api.score(older).measures["Toxicity"].lower_is_better
    assert folder.api.diff(older, str(LOGS / "deepeval/single.json")).unpaired_measures == ["Toxicity"]


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl", "columns.json"])
def test_ragas_figures(folder, name):
    theirs = ast.literal_eval((LOGS / "ragas/printed.txt").read_text())
    score = folder.api.score(str(LOGS / "ragas" / name))
    assert means(score) == pytest.approx(theirs, abs=5e-5)
    assert (score.info.log.tool, score.info.warnings) == ("Ragas", ["partly scored: flaky skips 1 answer"])


def test_ragas_results_after_a_spreadsheet(folder):
    text = "user_input;response;exact_match;\na;b;0,5;\nc;d;1;\ne;f;#N/A;\n"
    [(name, measure)] = folder.api.score(str(folder.write("r.csv", text))).measures.items()
    assert (name, measure.mean, measure.scorer_errors) == ("exact_match", 0.5, 1)


def test_a_candidate_does_not_ship_on_the_cases_that_its_grader_got_through(folder):
    rows = [
        {"question": f"q{n}", "answer": "a", "faithfulness": 1, "noise_sensitivity(mode=relevant)": 0}
        for n in range(40)
    ]
    old = str(folder.write("old.jsonl", rows))
    new = str(folder.write("new.jsonl", [*rows[1:], rows[0] | {"faithfulness": None}]))
    assert folder.api.score(old).measures["noise_sensitivity(mode=relevant)"].lower_is_better
    assert [folder.api.gate(*pair).verdict for pair in ((old, new), (new, old))] == ["inconclusive", "ship"]


@pytest.mark.parametrize("text", ["user_input,response,level\na,b,3\n", "question,answer,weight\na,b,1\n"])
def test_a_file_of_cases_is_not_taken_for_ragas(folder, text):
    with pytest.raises(InputError, match='no column "output"'):
        folder.api.score(str(folder.write("cases.csv", text)))


@pytest.mark.slow
def test_tau_benchs_transcripts_import_and_replay(data, folder):
    folder.write("evalstore.toml", '[scorers.looks]\ntype = "trajectory"\nmust_call = ["get_user_details"]')
    log = data / "tau-bench/transcripts.jsonl"
    rows = list(map(json.loads, log.read_text().splitlines()))
    measures = folder.api.import_run(log, "app").measures
    looks = sum(any(each.get("name") == "get_user_details" for each in row["traj"]) for row in rows)
    assert (measures["reward"].mean, measures["looks"].mean) == pytest.approx((0.1, looks / 20))
    assert re.search(r"calls get_user_details.*: user_id: mia_li_3668\n", folder.cli("show", "0").stdout)
