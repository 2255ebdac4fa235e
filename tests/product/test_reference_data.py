"""Public data, against the answers that its authors published."""

import csv
import gzip
import json
import re
import tomllib

import pytest

from evalstore import Choice, Exact, InputError, Number, Project


@pytest.fixture
def gsm8k(data):
    project = Project(cases=data / "gsm8k/cases.jsonl", scorers={"correct": Number(extract=r"A:\s*(.+)")})
    for name in ("finetuning", "verification"):
        project.import_run(data / f"gsm8k/175b_{name}.jsonl", name)
    return project


def test_gsm8k_matches_on_every_row(gsm8k, data, folder):
    with open(data / "gsm8k/is_correct.csv") as file:
        rows = list(csv.DictReader(file))
    gsm8k.import_run(folder.write("blank.jsonl", [{"id": row["id"], "output": ""} for row in rows]), "blank")
    for name in ("finetuning", "verification"):
        passing = gsm8k.diff("blank", name, split="all").measures["correct"].better
        assert passing == [row["id"] for row in rows if row[f"175b_{name}"] == "1"]


@pytest.mark.parametrize(
    ("split", "counts", "interval"),
    [
        ("all", (458, 742, 1319, 360, 76), (0.1866, 0.2442)),
        ("dev", (211, 373, 660, 194, 32), (0.2051, 0.2863)),
        ("holdout", (247, 369, 659, 166, 44), (0.1445, 0.2262)),
    ],
)
def test_gsm8k_counts_and_intervals(gsm8k, split, counts, interval):
    diff = gsm8k.diff("finetuning", "verification", split=split)
    measure = diff.measures["correct"]
    passed = measure.baseline_score.passed, measure.candidate_score.passed
    assert (*passed, diff.cases, len(measure.better), len(measure.worse)) == counts
    assert measure.interval == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(("task", "direct", "cot"), [("navigate", 0.504, 0.964), ("date_understanding", 0.636, 0.872)])
def test_big_bench_hard(data, task, direct, cot):
    for name, extract, published in (("direct", None, direct), ("cot", r"the answer is (.*?)\.?$", cot)):
        project = Project(cases=data / f"bbh/{task}/cases.jsonl", scorers={"correct": Exact(extract=extract)})
        assert project.import_run(data / f"bbh/{task}/{name}.jsonl").measures["correct"].mean == published


@pytest.mark.parametrize("name", ["finetuning", "verification"])
def test_gsm8k_needs_no_option(data, name):
    outputs, cases = ((data / f"gsm8k/{file}.jsonl").read_text().splitlines() for file in (f"175b_{name}", "cases"))
    replies = [json.loads(line)["output"] for line in outputs]
    labels = [f"2 * 3 = <<2*3=6>>6\n#### {json.loads(line)['expected']}" for line in cases]
    with open(data / "gsm8k/is_correct.csv") as file:
        rows = zip(replies, Number().values(replies, labels), csv.DictReader(file), strict=True)
        assert [reply for reply, value, row in rows if value != int(row[f"175b_{name}"]) and "\nA:" in reply] == []


@pytest.mark.parametrize(
    "model", ["Meta-Llama-3-70B", "Mistral-7B-Instruct-v0.2", "Qwen1.5-72B-Chat", "gemini-1.5-pro-002"]
)
def test_mmlu_pro_where_an_output_states_one_answer(data, model):
    """Other outputs may differ: `choice` takes the last of several answers, fails a hedge, and reads more wordings."""
    folder = data / "mmlu-pro"
    labels = {
        case["id"]: case["answer"] for case in map(json.loads, (folder / "cases.jsonl").read_bytes().splitlines())
    }
    with open(folder / "correct.csv") as file:
        published = {int(row["id"]): int(row[model]) for row in csv.DictReader(file)}
    agreeing = []
    for row in map(json.loads, gzip.decompress((folder / f"{model}.jsonl.gz").read_bytes()).splitlines()):
        stated = re.findall(
            r"answer is \(?([A-J])\b(\)?(?:,| or| and) \(?[A-J]\b)?", row["output"].split("\nQuestion:")[0]
        )
        if len({letter for letter, _ in stated}) == 1 and not any(hedge for _, hedge in stated):
            agreeing.append(Choice().check(row["output"], labels[row["id"]]).value == published[row["id"]])
    print(sum(agreeing), len(agreeing))
    assert len(agreeing) > 600 and sum(agreeing) / len(agreeing) >= 0.995


def test_each_csv_equals_its_json(data):
    files = sorted((data / "conformance/csv-spectrum/csvs").iterdir())
    assert files
    for file in files:
        rows = json.loads((file.parent.parent / "json" / f"{file.stem}.json").read_text("utf-8"))
        inputs = [case["input"] for case in Project(cases=file, fields={"input": list(rows[0])}).read_cases()]
        assert len(inputs) == len(rows) and all(row in inputs for row in rows), file.name


def test_each_json_value_survives_as_an_input(data, folder):
    files = sorted((data / "conformance/jsontestsuite").glob("y_*"))
    assert files
    for file in files:
        [case] = folder.api.read_cases(folder.write("c.json", b'[{"input": %b}]' % file.read_bytes()))
        assert case["input"] == json.loads(file.read_bytes()), file.name


def repeats_of(folder, rows):
    cases = [{"id": case, "input": case} for case in {row["id"] for row in rows}]
    folder.project(cases, "").imported("a", rows)
    return folder.json("repeats", "a")["measures"]["correct"]


def test_tau_bench(data, folder):
    with open(data / "tau-bench/trials.csv") as file:
        rows = [
            {"id": row["task_id"], "trial": row["trial"], "scores": {"correct": row["reward"]}}
            for row in csv.DictReader(file)
        ]
    assert list(repeats_of(folder, rows)["pass_all"].values()) == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)


def test_cruxeval(data, folder):
    found = repeats_of(folder, list(map(json.loads, (data / "cruxeval/trials.jsonl").read_text().splitlines())))[
        "pass_at"
    ]
    assert (found["1"], found["5"]) == pytest.approx((0.3595, 0.44991), abs=5e-6)


@pytest.mark.parametrize("path", ["inspect/{}.eval", "promptfoo/{}.json", "lm-eval/{}", "pydantic-evals/{}.json"])
def test_each_tools_pair_of_logs_in_an_empty_folder(data, folder, path):
    diff = folder.json("diff", *(data / "logs/gsm8k-100" / path.format(side) for side in ("baseline", "candidate")))
    for measure in diff["measures"].values():
        assert (measure["baseline"], measure["candidate"], len(measure["better"]), len(measure["worse"])) == (
            0.34,
            0.58,
            28,
            4,
        )
    assert diff["measures"] and diff["cases"] == 100 and list(folder.path.iterdir()) == []


@pytest.mark.parametrize(
    "path", ["inspect/candidate.eval", "promptfoo/candidate.json", "lm-eval/candidate", "pydantic-evals/candidate.json"]
)
def test_a_log_is_scored_again_on_the_projects_cases(gsm8k, data, path):
    diff = gsm8k.diff("finetuning", str(data / "logs/gsm8k-100" / path), split="all")
    assert (diff.cases, diff.candidate_left_out.not_asked, diff.measures["correct"].candidate) == (100, 1219, 0.58)


@pytest.mark.parametrize(
    ("path", "means", "warning"),
    [
        ("inspect/*mj7khq*", [0.8], None),
        ("inspect/log_streaming.eval", [0.75], None),
        ("inspect/log_formats.*", [0], None),
        ("inspect/*dedup*", [0], None),
        ("inspect/mmlu*", [0], None),
        ("inspect/*dPiJ*", [], "unscored"),
        ("inspect/*popularity.json", [2 / 3], "incomplete: it was cancelled"),
        ("lm-eval/complete", [0.45, 0.6, 0.2], None),
        ("lm-eval/cut-short", [1 / 3], "incomplete: it has 3 of its 100 samples"),
        ("openai-evals/*.jsonl", [0.37], None),
    ],
)
def test_logs_give_their_own_figures(data, path, means, warning):
    files = list((data / "logs").glob(path))
    assert files
    for file in files:
        runs = Project().standings([str(file)]).runs
        assert [measure.mean for run in runs for measure in run.measures.values()] == pytest.approx(means)
        assert runs[0].info.warnings == [warning] * bool(warning)


@pytest.mark.parametrize(
    ("name", "runs", "passed", "rows"),
    [
        ("v1-simple-test", 2, 4, 4),
        ("v2-node-package", 8, 8, 16),
        ("v2-replicate-llama2", 2, 10, 10),
        ("v3-simple-cli", 2, 8, 8),
    ],
)
def test_promptfoos_formats(data, name, runs, passed, rows):
    found = [run.measures["pass"] for run in Project().standings([str(data / f"logs/promptfoo/{name}.json")]).runs]
    assert (len(found), sum(each.passed for each in found), sum(each.cases for each in found)) == (runs, passed, rows)
    assert not any(each.errors for each in found)


def test_a_batch_and_a_log_without_samples(data):
    score = Project().score(str(data / "logs/batch/batch_output.jsonl"))
    assert (score.cases, score.usage.input_tokens + score.usage.output_tokens, score.error_cases) == (3, 2269, [])
    with pytest.raises(InputError, match="has no samples; it was cancelled"):
        Project().score(str(next(data.glob("logs/inspect/*no-samples*"))))


@pytest.mark.parametrize(
    ("path", "count", "inputs"),
    [
        ("grundschutz-de/*stellen.csv", 42, "Frage"),
        ("grundschutz-de/*123*", 123, "Frage"),
        ("grundschutz-de/*40*", 40, "Frage"),
        ("koreai-xlsx/sampleInput.xlsx", 1, "Query"),
        ("koreai-xlsx/sample_input*", 5, ["contexts", "query"]),
        ("mgsm/*.tsv", 250, "column 1"),
        ("mmlu/*.csv", 100, ["question", "choice0", "choice1", "choice2", "choice3"]),
        ("mt-bench/*.jsonl", 80, "turns"),
        ("promptflow/evalset.csv", 10, "query"),
        ("promptflow/*history.csv", 3, ["chat_history", "query"]),
        ("promptfoo/simple-csv*", 4, ["language", "body"]),
        ("promptfoo/assistant*", 10, "question"),
        ("promptfoo/self-grading*", 10, None),
        ("promptfoo/simple-test*", 3, None),
        ("promptfoo/tests1.yaml", 6, None),
    ],
)
def test_case_files_as_people_saved_them(data, path, count, inputs):
    [file] = (data / "case-files").glob(path)
    fields = None
    if inputs:
        with pytest.raises(InputError) as raised:
            Project(cases=file).cases()
        fields = tomllib.loads(raised.value.hint.splitlines()[-1])["fields"]
        assert fields["input"] == inputs
    assert Project(cases=file, fields=fields).cases().cases == count
