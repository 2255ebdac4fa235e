"""Public data, against the answers that its authors published."""

import csv
import json

import pytest

from evalstore import Exact, Number, Project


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
