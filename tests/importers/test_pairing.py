"""How the runs in logs and in folders of logs are named, ordered and paired."""

import json

import pytest

from evalstore import InputError
from evalstore.systems.faults.logged import fault_in
from evalstore_cli.viewer.pages.choosing import first_page
from evalstore_cli.viewer.snapshot import Snapshots


def inspect_log(folder, name, started, grade, task="t"):
    samples = [{"id": "a", "input": "q", "output": {"completion": grade}, "scores": {"match": {"value": grade}}}]
    log = {
        "status": "success",
        "eval": {"task": task},
        "plan": {},
        "stats": {"started_at": started},
        "samples": samples,
    }
    folder.write(name, json.dumps(log))


def lm_eval_log(folder, name, values):
    row = {"doc_id": 0, "doc": {"q": "a"}, "target": "1", "resps": [[name]], "metrics": ["em"]}
    rows = [row | {"filter": own, "em": value} for own, value in values.items()]
    folder.write(f"{name}/m/samples_t_2027-01-01T10-00-00.1.jsonl", rows)


def promptfoo_log(folder, name, ids, **config):
    rows = [{"provider": {"id": own}, "vars": {"q": "a"}, "response": {"output": name}, "success": True} for own in ids]
    folder.write(name, json.dumps({"results": {"results": rows, "stats": {}}, "config": config}))


@pytest.fixture(autouse=True)
def _in_the_folder(folder, monkeypatch):
    monkeypatch.chdir(folder.path)


def viewed(folder, *names):
    now = Snapshots(folder.api.opened, names).now()
    return now, [[now.name_of(run.hash, "") for run in pair] for pair in now.pairs]


@pytest.mark.parametrize("name", ["logs", "logs/"])
def test_a_folders_earlier_log_is_the_baseline(folder, name):
    inspect_log(folder, "logs/new.json", "2027-01-01T09:00:00-05:00", "C")
    inspect_log(folder, "logs/old.json", "2027-01-01T10:00:00+00:00", "I")
    folder.write("logs/notes.json", "{}")
    assert folder.api.standings([name]).names == ["logs/old.json", "logs/new.json"]
    assert folder.api.score("logs/new.json").info.started == "2027-01-01T14:00:00+00:00"
    assert folder.api.diff(name).measures["match"].difference == 1
    assert folder.api.gate(name).diff.names == ("logs/old.json", "logs/new.json")
    assert viewed(folder, name)[1] == [["old.json", "new.json"]]


def test_a_folders_latest_log_is_never_passed_over(folder):
    for hour, task in enumerate("tttu"):
        inspect_log(folder, f"logs/{hour}.json", f"2027-01-01T0{hour}:00:00Z", "C", task)
        if hour == 2:
            assert folder.api.diff("logs").names == ("logs/1.json", "logs/2.json")
    with pytest.raises(InputError, match="several runs"):
        folder.api.diff("logs")


def test_a_log_without_samples_is_passed_over_unless_it_is_the_latest(folder):
    def empty(hour):
        log = {"eval": {"task": "t"}, "plan": {}, "stats": {"started_at": f"2027-01-01T0{hour}:00:00Z"}}
        folder.write(f"logs/{hour}.json", json.dumps(log))

    for hour in (1, 3):
        inspect_log(folder, f"logs/{hour}.json", f"2027-01-01T0{hour}:00:00Z", "C")
    empty(2)
    assert folder.api.diff("logs").names == ("logs/1.json", "logs/3.json")
    empty(4)
    assert folder.api.standings(["logs"]).names == ["logs/1.json", "logs/3.json"]
    assert viewed(folder, "logs")[1] == []
    with pytest.raises(InputError, match=r"4\.json has no samples"):
        folder.api.gate("logs")


def test_filters_pair_like_with_like(folder):
    lm_eval_log(folder, "old", {"strict": 0, "flexible": 1})
    lm_eval_log(folder, "new", {"flexible": 1, "strict": 0})
    now, pairs = viewed(folder, "old", "new")
    assert pairs == [["old#t flexible", "new#t flexible"], ["old#t strict", "new#t strict"]]
    assert now.usual() == now.pairs[0] and first_page(now) == "/"
    assert viewed(folder, "new")[1] == []
    assert folder.api.diff("old", "new#strict").names == ("old#t strict", "new#strict")
    with pytest.raises(InputError, match="'old#t strict' 'new#t strict'"):
        folder.api.gate("old", "new")
    with pytest.raises(InputError, match="no two are of one task"):
        folder.api.diff("new")


def test_an_edited_prompt_pairs_with_the_one_that_is_gone(folder):
    promptfoo_log(folder, "old.json", ["a", "b"])
    promptfoo_log(folder, "new.json", ["c", "a"])
    assert viewed(folder, "old.json", "new.json")[1] == [["old.json#a", "new.json#a"], ["old.json#b", "new.json#c"]]


def test_each_name_picks_its_run_and_shows_no_key(folder):
    key = "sk-4f9a1c77e2b84d0f"
    promptfoo_log(
        folder, "r.json", ["file://a/./b.js", "7", f"http://h/{key}", "x #1."], providers=[{"config": {"apiKey": key}}]
    )
    standings = folder.api.standings(["r.json"])
    assert standings.names == ["r.json#file:/a/b.js", "r.json#2", "r.json#3", "r.json#x #1"]
    assert len({score.run for score in standings.runs}) == 4


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ("API error: 429 Too Many Requests", "network"),
        ("API call error: Error: Request failed after 4 retries: TypeError: fetch failed", "network"),
        ("RateLimitError('Error code: 429')", "network"),
        ("API error: 400 Bad Request: what is a rate limit?", None),
        ("ValueError: expected 500", None),
        ("KeyError: 500", None),
        ("openai.RateLimitError: Error code: 429", "network"),
        ("litellm.APIConnectionError: no route", "network"),
        ("httpx.ReadTimeout: timed out", "network"),
        ("ThrottlingException('Too many tokens')", "network"),
        ("openai.BadRequestError: Error code: 400 - what is a RateLimitError?", None),
        ("ValueError: ConnectionError is not a city", None),
    ],
)
def test_a_logged_outage_is_unknown(error, fault):
    assert fault_in(error) == fault
