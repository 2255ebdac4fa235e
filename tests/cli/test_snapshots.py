"""Each test is a scenario, whose transcript must be the file of its name in tests/snapshots.

`make snapshots` writes those files anew; read their diff before you commit it. A transcript holds each command with its
stdout, stderr and exit status, and the files that it wrote. Scenarios import outputs where they can, because an import
has the same ID and hash everywhere. A recorded run's depend on when it started, and stand as <varies-N>.
"""

import contextlib
import csv
import difflib
import http.client
import json
import os
import pty
import random
import re
import shutil
import subprocess
import termios

import pytest

from evalstore_objects import ObjectStore
from evalstore_refs import Refs
from harness import COMMAND, EXACT, REPOSITORY, answers, needs_sandbox, numbered, wait_until
from server import completion, failure
from transcript import Transcript

pytestmark = pytest.mark.slow

SNAPSHOTS = REPOSITORY / "tests/snapshots"
TEAMS = ["billing", "shipping", "account"]


@pytest.fixture
def say(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2027-01-01T00:00:00Z")
    # Compiling the package anew for each command would take as long as all else.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return Transcript(tmp_path)


@pytest.fixture
def check(say, request):
    def compare():
        path, text = SNAPSHOTS / f"{request.node.name.removeprefix('test_')}.txt", say.text()
        if os.environ.get("EVALSTORE_WRITE_SNAPSHOTS"):
            path.write_bytes(text.encode())
        kept = path.read_bytes().decode()
        if text != kept:
            lines = difflib.unified_diff(kept.splitlines(True), text.splitlines(True), path.name, "now")
            pytest.fail(f"{''.join(lines)}\nIf that is meant, run `make snapshots`.", pytrace=False)

    return compare


def chance(*seed):
    """The same on every Python."""
    return random.Random(str(seed)).random()


def pair(folder, count, before, after):
    folder.imported("baseline", answers(count, before))
    folder.imported("candidate", answers(count, after))


def desk(folder, more="", count=36):
    """Measures of every sort, with slices, errors, scorer errors and usage."""
    cases = [
        {
            "id": f"T-{n}",
            "input": f"Ticket {n}: <b>help</b> | me & 你好",
            "expected": {"team": TEAMS[n % 3], "reply": "we will look into it today", "days": "many" if n == 7 else n},
            "channel": "chat" if n % 2 else "email",
            "tags": ["vip"] * (n % 4 == 0),
            "critical": n in (2, 3, 10, 11),
        }
        for n in range(count)
    ]
    config = """
        [scorers.route]
        type = "classification"
        field = "team"
        [scorers.close]
        type = "fuzzy"
        field = "reply"
        [scorers.refused]
        type = "refusal"
        [scorers.days]
        type = "number"
        field = "days"
        when = { channel = "chat" }
    """
    folder.project(cases, config.replace("        ", "") + more)
    for ref, skill, price in (("baseline", 0.5, 0.002), ("candidate", 0.9, 0.003)):
        rows = []
        for n in range(count):
            reply = "we will look into it today"[: 8 + int(30 * skill * chance(ref, n, "reply"))]
            output = {
                "team": TEAMS[(n + (chance(ref, n) > skill)) % 3],
                "reply": "I can't help with that" if chance(ref, n, "refuses") < skill / 6 else reply,
                "days": n + (chance(ref, n, "days") > 0.7),
            }
            usage = {"cost": price, "latency": round(0.2 + skill * chance(n), 2), "model": f"{ref}-1"}
            tokens = {"input_tokens": 100 + n, "cached_tokens": 20, "output_tokens": int(50 * skill)}
            ending = {"finish_reason": "length" if n == 9 else "stop", "reasoning_tokens": 5}
            is_error = (ref, n) in (("baseline", 5), ("candidate", 10), ("candidate", 11))
            result = {"error": "it timed out"} if is_error else {"output": output, **usage, **tokens, **ending}
            rows.append({"id": f"T-{n}", **result})
        folder.imported(ref, rows)
    return folder


def test_init(say, check):
    say("init", "init", "cases --by channel", "status", "log", "ref", "diff", "--version")
    say("init ../small --example minimal --json")
    say.files("evalstore.toml", ".gitignore")
    say.cd("own").write("questions.csv", "id,input,expected\n1,2 + 2?,4\n2,Capital of Peru?,Lima\n")
    say("status", "init --from questions.csv")
    say.files("evalstore.toml")
    check()


def test_cases(say, check):
    folder = say.folder.project(
        [
            case | {"split": "holdout" if n > 3 else "dev", "tags": ["odd"] * (n % 2)}
            for n, case in enumerate(numbered(6))
        ]
    )
    say.both("cases")
    say("cases --dump", "cases --by topik")
    folder.write("german.csv", "Nr;Frage;Antwort\n1;Wie viel ist 2 + 2?;4\n")
    folder.write("twice.jsonl", numbered(1) * 2)
    say("cases german.csv", "cases german.csv --field input=Frage --field expected=Antwort", "cases twice.jsonl")
    bugs = [{"input": "6", "expected": "6"}, {"input": "5", "expected": "5"}, {"input": "0"}, {"input": "no label"}]
    folder.write("bugs.jsonl", bugs)
    say.both("feedback bugs.jsonl --dry-run")
    say("feedback --input 'Capital of Peru?' --expected Lima --source bug-12 --tag geo --critical")
    say.files("cases.jsonl")
    folder.edit("evalstore.toml", "exact", "exakt")
    say("cases")
    check()


def test_score(say, check):
    folder = desk(say.folder)
    say.both("score candidate --by channel")
    say("score baseline --bootstrap --all", "show T-7", "show T-10 --run baseline --run candidate")
    say("show T-2 --json", "score candidat", "score --split nowhere", "show T-99")
    say.notebook("score", folder.api.score("candidate", by=["channel"]))
    check()


def test_standings(say, check):
    folder = say.folder.project([case | {"half": "ab"[n % 2]} for n, case in enumerate(numbered(40))])
    pair(folder, 40, range(20), [3])
    folder.imported("third", answers(40, [4, 5]))
    say("score baseline candidate third --by half", "score baseline candidate third --json")
    desk(say.cd("desk"), count=12)
    say("score baseline candidate", *(f"score baseline candidate --format {form}" for form in ("markdown", "csv")))
    say("results --out results.csv")
    say.files("results.csv")
    check()


def test_diff(say, check):
    folder = desk(say.folder)
    say.both("diff --by channel")
    say("diff candidate baseline --all --bootstrap --by tags", "diff --outputs", "diff baseline baseline")
    say.notebook("diff", folder.api.diff("baseline", "candidate", by=["channel"]))
    say.both("power")
    say("power --variance 1/9 --within 0.05 --size 200 --effect 0.03", "power --variance 1/9 --alpha 2")
    check()


RULES = """
[scorers.policy]
type = "rules"
field = "reply"
must_never = ["can't help"]
[gate]
min = { route = 0.8, "route.f1" = 0.95, close = 0.3 }
max = { refused = 0.05 }
margin = { route = 0.03, days = 0.05 }
max_worse = { route = 1 }
max_cost_per_1000 = 5.0
max_cost_ratio = 1.2
max_p95_latency = 2.0
max_p95_latency_ratio = 1.1
[gate.waive]
T-10 = "A person reads *every* such ticket"
[gate.slices.chat]
where = { channel = "chat" }
min = { route = 0.7 }
margin = { route = 0.1 }
"""


def test_gate_that_fails(say, check):
    desk(say.folder, RULES)
    say("gate --by channel --junit junit.xml --summary summary.md --promote", "gate --json", "gate candidate --all")
    say.files("junit.xml", "summary.md")
    check()


def test_report(say, check):
    desk(say.folder, RULES)
    say("report --by channel", "report --out report.html --pin v1", "report v1 --out report.md --json")
    say.files("report.html")
    say("verify v1 report.html", "report --bootstrap --pin v1")
    check()


def test_gate_that_ships(say, check):
    folder = say.folder.project(40)
    pair(folder, 40, range(14), [20])
    say("gate --junit junit.xml --summary summary.md", "report --out report.html", "gate candidate baseline")
    say.files("junit.xml", "summary.md", "report.html")
    say("gate --promote", "gate", "ref --json")
    check()


def test_gate_that_is_inconclusive(say, check):
    folder = say.folder.project(30)
    pair(folder, 30, [1, 2], [2, 3, 4, 5])
    say("gate", "power")
    folder.write("evalstore.toml", EXACT + "[gate]\nmargin = { correct = 0.1 }\nmax_cost_per_1000 = 1.0")
    say("gate --junit junit.xml --summary summary.md", "gate --json", "report")
    say.files("junit.xml", "summary.md")
    folder.write("evalstore.toml", EXACT + "[gate]\nmin = { corect = 0.1 }")
    say("gate")
    check()


def test_holdout(say, check):
    folder = say.folder.project([case | {"split": ("dev", "holdout")[n % 2]} for n, case in enumerate(numbered(24))])
    pair(folder, 24, range(9), [1])
    say("score --split holdout", "gate --split holdout", "show c1")
    folder.edit("cases.jsonl", '"expected": "3"', '"expected": "three"')
    say("diff --split all", "report --split holdout", "report --split holdout --format html", "log --split holdout")
    folder.api.export("candidate", folder.path / "out")
    say.files("out/notes.jsonl")
    check()


def test_different_cases(say, check):
    folder = say.folder.project(8)
    folder.imported("baseline", answers(8, [0, 1]))
    folder.write("cases.jsonl", numbered(10))
    folder.imported("candidate", answers(9, [2]))
    folder.edit("cases.jsonl", '"input": "3"', '"input": "three"')
    folder.edit("cases.jsonl", '"expected": "4"', '"expected": "four"')
    say.both("diff", "status")
    say("score baseline", "gate", "report", "report --pin v1", "show c3", "show c9")
    say.notebook("diff", folder.api.diff("baseline", "candidate"))
    say.notebook("score", folder.api.score("baseline"))
    check()


def test_repeats(say, check):
    cases = [case | {"tags": ["hard"] if n < 4 else ["easy"]} for n, case in enumerate(numbered(12))]
    lines = '[gate.slices.hard]\nmin = { "pass@3" = 0.9 }\n[gate.slices.easy]\nmin = { "correct.pass^3" = 1 }'
    folder = say.folder.project(cases, EXACT + lines)
    for ref, skill in (("baseline", 0.4), ("candidate", 0.75)):
        rows = [
            {"id": f"c{n}", "trial": trial, "output": str(n) if chance(ref, n, trial) < skill else "?"}
            for n in range(12)
            for trial in (1, 2, 3)
        ]
        folder.imported(ref, rows[1:])
    say.both("repeats --by tags")
    say("score", "diff", "show c0", "power --effect 0.1", "gate", "report", "report --format html")
    folder.imported("once", answers(12))
    say("repeats once")
    check()


def test_clusters(say, check):
    cases = [case | {"page": f"p{n // 5}", "half": "ab"[n % 2]} for n, case in enumerate(numbered(40))]
    pair(say.folder.project(cases, f'[cases]\ncluster = "page"\n{EXACT}'), 40, range(17), [30, 31])
    say("score --by half", "diff --by half", "diff --json", "power", "report")
    check()


def test_spec(say, check):
    cases = [case | {"criteria": ["AC-1" if n < 4 else "AC-2"]} for n, case in enumerate(numbered(8))]
    folder = say.folder.project(cases, EXACT + '[gate]\nspec = "spec.md"')
    say("spec --template")
    say.files("spec.md")
    folder.write(
        "spec.md",
        """\
        | # | Requirement | Given | When | Then | Grader Type | Pass Threshold |
        |---|---|---|---|---|---|---|
        | AC-1 | Small numbers come back | A number under 4 | It is sent | It is echoed | code | pass@1 ≥ 0.7 |
        | AC-2 | Large numbers come back | A number from 4 | It is sent | It is echoed | correct | pass@1 |
        | AC-3 | Words come back | A word | It is sent | It is echoed | code | pass@1 |
        """,
    )
    pair(folder, 8, [0, 1], [0, 5])
    say.both("spec")
    say("gate --junit junit.xml --summary summary.md", "report", "report --format html")
    say.files("junit.xml", "summary.md")
    folder.edit("spec.md", "Words come back", "Words are handled properly")
    say("spec")
    check()


def test_import_and_amend(say, check):
    folder = say.folder.project(4)
    for name, wrong in (("old", [0, 1]), ("new", [2])):
        rows = [
            {"id": case, "output": text, "scores": {"stars": len(text)}} for case, text in answers(4, wrong).items()
        ]
        folder.write(f"{name}.jsonl", rows)
    folder.write("stray.jsonl", [{"id": "c9", "output": "9"}])
    say("import old.jsonl --as baseline -m 'From last week' --json", "import new.jsonl --as candidate")
    say("import stray.jsonl", "import absent.jsonl", "amend candidate --case c2 --output 2 -m 'Pasted wrongly'")
    say("amend candidate --case c9 --output 2 -m No", "diff", "report")
    say.both("log", "blame c2", "results")
    say("ref", "ref older candidate~1", "ref older", "ref 'no good' candidate", "log candidate", "cat candidate")
    say("export candidate --out out", "export candidate --out out", "export baseline --out other --json")
    say.files("out/**/*")
    say("amend baseline --from new.jsonl --as mended -m 'From a file' --json")
    say.notebook("outcome", folder.api.import_run(folder.path / "new.jsonl", "candidate"))
    check()


APP = """\
from evalstore import Response


def answer(text, prompt):
    is_right = "carefully" in prompt or int(text) % 2 == 0
    return Response(text if is_right else "no idea", input_tokens=20, output_tokens=5, cost=0.25, latency=1.5)
"""


def test_run(say, check):
    folder = say.folder.project(4, EXACT + '[systems.app]\npython = "app:answer"\nprompt = "prompt.md"', APP)
    folder.write("prompt.md", "Answer.\n")
    folder.write(".gitignore", "__pycache__\n")
    folder.commit()
    say.both("run --dry-run")
    say("run --as baseline -m First", "run ap", "run --resume")
    folder.api.ref("candidate", "baseline")
    folder.write("prompt.md", "Answer.\nThink carefully.\n")
    folder.edit("app.py", "no idea", "no clue")
    say("status", "run --as candidate --reuse baseline", "diff --patch", "blame c1", "show c1")
    say("cat candidate:", "cat candidate:prompt.md --json", "cat candidate:absent", "cat candidate", "report")
    say("run --limit 1 --json", "log")
    check()


def test_run_that_stops(say, check):
    folder = say.folder.project(4, EXACT + '[systems.app]\npython = "app:answer"\nprompt = "prompt.md"', APP)
    folder.write("prompt.md", "Answer.\n")
    say.mask(r'(?<="seconds_since_last_answer": )\d+', "<seconds>")
    say("run --max-cost 0.6 --concurrency 1")
    say.both("status")
    say("verify", "run --resume")
    check()


def test_command_system(say, check):
    folder = say.folder.project(3, EXACT + '[systems.app]\ncommand = ["sh", "app.sh"]')
    failing = 'if [ "$n" = 1 ] && [ ! -e mended ]; then echo broken >&2; exit 3; fi'
    folder.write("app.sh", f'sleep 0.01\nread n\n{failing}\necho "$n"\n')
    say.mask_latencies()
    say("run", "show c1")
    folder.write("mended", "")
    say("run --retry-errors app")
    check()


def test_model(say, check, server):
    def reply(request):
        if request.text.endswith("2"):
            return failure(400, "The prompt is too long")
        if request.text.endswith("3"):
            return completion(None, refusal="I can't help with that")
        return completion(f"<think>Easy.</think>{request.text[-1]}", "length" if "1" in request.text else "stop")

    server.script = reply
    say.mask_latencies()
    system = f'[systems.app]\nmodel = "vllm/m"\nbase_url = "{server.url}/v1"\nprompt = "prompt.md"\n'
    folder = say.folder.project(4, EXACT + system + "params = { seed = 1 }\nprices = { input = 1.0, output = 10.0 }")
    folder.write("prompt.md", "Repeat {{ input }}")
    say("run --dry-run", "run", "show c1", "show c2", "show c3 --json")
    server.script = lambda request: failure(401, "Bad key")
    say("run --concurrency 1")
    check()


def test_benchmark(say, check):
    config = '[systems.bench]\nbenchmark = ["sh", "bench.sh"]\n[gate]\nmin = { recall = 0.9 }\n'
    folder = say.folder
    folder.write("evalstore.toml", config + '[scorers.primary]\ntype = "reported"\nlower_is_better = true')
    folder.write("bench.sh", 'sleep 0.01\nsed -n "${EVALSTORE_TRIAL}p" lines\n')
    say.mask_latencies()
    for ref, values in (("baseline", (85.2, 85.0, 85.4)), ("candidate", (80.1, 80.3, 80.0)), ("shaky", (70, 80, 90))):
        folder.write("lines", [{"primary": value, "sub_scores": {"recall": 0.92}} for value in values])
        say(f"run --as {ref}")
    say("gate", "report", "diff --json")
    check()


def test_logs(say, check):
    folder = say.folder
    for name, status, grades in (("old", "success", "CIIC"), ("new", "success", "CCPI"), ("cut", "cancelled", "CC")):
        samples = [
            {"id": f"q{n}", "input": f"Is it {n}?", "target": "yes", "output": {"completion": grade}}
            | {"scores": {"match": {"value": grade, "explanation": "As graded."}}}
            for n, grade in enumerate(grades)
        ]
        task = {
            "task": "quiz",
            "model": f"lab/{name}",
            "dataset": {"samples": 4, "sample_ids": ["q0", "q1", "q2", "q3"]},
        }
        folder.write(f"{name}.json", json.dumps({"status": status, "eval": task, "plan": {}, "samples": samples}))
    say.both("diff old.json new.json")
    say("show q1 --run old.json --run new.json", "report old.json new.json", "gate old.json cut.json", "score cut.json")
    rows = [
        {"provider": {"id": name}, "vars": {"q": q}, "response": {"output": q}, "success": name == "new" or q == "a"}
        for name in ("old", "new")
        for q in "abc"
    ]
    folder.write("promptfoo.json", json.dumps({"results": {"version": 3, "results": rows, "stats": {}}, "config": {}}))
    sample = {"doc_id": 0, "doc": {"q": "a"}, "target": "1", "resps": [["1"]], "filter": "strict", "metrics": ["em"]}
    folder.write("lm/samples_sums_2027-01-01T10-00-00.1.jsonl", [sample | {"em": 1}])
    case = {"name": "a", "inputs": "a", "output": "x", "task_duration": 1, "assertions": {"ok": {"value": True}}}
    failed = {"name": "b", "inputs": "b", "error_message": "boom"}
    folder.write("pydantic.json", json.dumps({"name": "quiz", "cases": [case], "failures": [failed]}))
    event = {"sample_id": "1", "type": "match", "data": {"correct": True, "sampled": "a"}, "run_id": "r", "event_id": 0}
    folder.write("openai.jsonl", [{"spec": {"eval_name": "clues.dev.v0"}}, event, {"final_report": {}}])
    say("score promptfoo.json", "import promptfoo.json", "score lm", "score pydantic.json", "score openai.jsonl")
    say("init ../adopted --from old.json")
    check()


GRADER = """\
import re

from evalstore import Response


def grade(prompt):
    texts = [text for _, text in re.findall(r"<(text-\\w+)>\\n(.*?)\\n</\\1>", prompt, re.DOTALL)]
    if any("garbled" in text for text in texts):
        return Response("Hard to say.", cost=0.01)
    if len(texts) == 2:
        verdict = "second" if "good" in texts[1] and "good" not in texts[0] else "first"
    elif "stars" in prompt:
        verdict = 1 + len(texts[0]) % 3 + 2 * ("good" in texts[0])
    else:
        verdict = "pass" if "good" in texts[0] else "fail"
    return Response(f"I read it.\\nVERDICT: {verdict}", cost=0.01, model="stub")
"""
JUDGE = """\
[systems.grader]
python = "grader:grade"
[scorers.sound]
type = "judge"
judge = "grader"
rubric = "sound.md"
"""
STARS = '[scorers.stars]\ntype = "judge"\njudge = "grader"\nrubric = "stars.md"\nrange = [1, 5]\nrepeats = 2\n'


def judged(folder, count, config, garbled=()):
    folder.project(count, config)
    folder.write("grader.py", GRADER)
    folder.write("sound.md", "Is this a sound answer to {{ input }}?\n{{ output }}\n")
    folder.write("stars.md", "How many stars for this answer to {{ input }}?\n{{ output }}\n")
    for ref, skill in (("baseline", 0.4), ("candidate", 0.8)):
        outputs = {
            f"c{n}": f"a {'good' if chance(ref, n) < skill else 'bad'} answer{'!' * (n % 3)}" for n in range(count)
        }
        folder.imported(ref, outputs | {f"c{n}": "garbled" for n in garbled if ref == "candidate"})
    return folder


def test_judges(say, check):
    folder = judged(say.folder, 6, JUDGE + STARS, garbled=[5])
    say("score", "gate", "judge --dry-run", "judge --scorer sound --dry-run --json", "judge --scorer soud")
    say("judge baseline --json", "diff", "judge candidate", "show c0", "show c5", "agree stars", "report")
    say.both("pairwise")
    folder.api.export("candidate", folder.path / "out")
    say.files("out/notes.jsonl", "out/judges/**/*")
    check()


def test_corrected_judge(say, check):
    folder = judged(say.folder, 30, JUDGE + "[gate]\nmin_kappa = { sound = 0.9 }")
    for ref in ("baseline", "candidate"):
        folder.api.judge(ref)
    say("review --sample 16 --out sheet.csv --author Ada")
    say.files("sheet.csv")
    rows = list(csv.DictReader(folder.read("sheet.csv").removeprefix("\ufeff").splitlines()))
    grades = ["pass" if "good" in row["output"] and "!!" not in row["output"] else "fail" for row in rows]
    folder.write("filled.jsonl", [{"item": row["item"], "score": at} for row, at in zip(rows, grades, strict=True)])
    say("review --from filled.jsonl --author Ada")
    say.both("agree sound labels", "diff")
    say("overrule candidate c0 fail -m 'It is beside the point' --author Ada", "score", "gate", "report")
    say("report --format html")
    say.notebook("score", folder.api.score("candidate"))
    say.notebook("diff", folder.api.diff("baseline", "candidate"))
    check()


def review_by_keys(say, line, keys):
    ours, theirs = pty.openpty()
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *line.split()], cwd=say.folder.path, encoding="utf-8", **pipes) as process:
        try:
            shown = []
            for key in keys:
                while not (printed := process.stdout.readline()).startswith("keys"):
                    assert printed, process.stderr.read()
                    shown.append(printed)
                # What is typed before the terminal is raw is dropped.
                wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
                os.write(ours, key.encode())
                shown.append(f"{printed}[typed {key}]\n")
            stdout, stderr = process.communicate(timeout=20)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    say.add(line, "".join(shown) + stdout, stderr, process.returncode)


def test_people(say, check):
    human = '[scorers.safe]\ntype = "human"\nreason = "Could this harm the reader?"\nrisk = "high"\n'
    folder = say.folder.project(4, EXACT + human)
    pair(folder, 4, [0], [3])
    say("score", "gate", "review")
    review_by_keys(say, "review candidate --author Ada", "psbfq")
    folder.write("bo.csv", "id,score,note\nc0,pass,\nc1,fail,Too curt\nc2,pass,\nc3,fail,\n")
    folder.write("cy.csv", "id,score\nc0,pass\nc1,pass\nc2,pass\nc3,maybe\n")
    say("review candidate --from cy.csv --author Cy", "review candidate --from bo.csv --author Bo --json")
    say("agree labels:Ada labels:Bo", "agree correct bo.csv", "show c1")
    say("overrule candidate c3 pass --scorer correct -m 'Both will do' --author Bo --json")
    say("overrule candidate c3 7 --scorer correct -m No --author Bo", "diff", "report")
    folder.api.export("candidate", folder.path / "out")
    say.files("out/notes.jsonl")
    check()


SORTER = """
def sort(prompt):
    return "It declines.\\nVERDICT: refusal" if "can't help" in prompt else "Another team.\\nVERDICT: wrong team"
"""


def test_failures(say, check):
    why = '[scorers.why]\ntype = "judge"\njudge = { python = "sorter:sort" }\nclasses = ["refusal", "wrong team"]\n'
    desk(say.folder, why + 'of = "route"\n').write("sorter.py", SORTER)
    say("score --all", "results --where 'worse=route not error'", "results --where 'failing=days finish_reason=length'")
    say("results --where failing=rout", "results --where channel=caht", "results --where unstable", "score --by tag")
    say(
        "tag candidate T-10 'Time out' slow -m 'Twice today' --author Ada",
        "tag candidate T-11 'time out' --json --author Bo",
    )
    say("tag candidate T-10 --remove slow --author Bo", "tag candidate T-10 --remove slow", "judge")
    say("review --where failing=route --out sheet.csv", "results --where 'tag=\"time out\"'", "show T-10")
    say.files("sheet.csv")
    review_by_keys(say, "review --where failing=route --author Ada", "sq")
    say.both("score --by tag --by class")
    say("diff --by tag --by class", "gate --by class", "report")
    check()


def test_own_scorers(say, check):
    config = """
        [scorers.short]
        type = "command"
        command = ["sh", "short.sh"]
        [scorers.length]
        type = "python"
        python = "checks:length"
        range = [0, 10]
        lower_is_better = true
        [scorers.right]
        type = "contains"
        [scorers.both]
        type = "all"
        of = ["short", "right"]
    """
    folder = say.folder.project(4, config)
    folder.write("short.sh", 'text=$(cat)\necho "it is $text"\n[ "${#text}" -lt 4 ]\n')
    folder.write("checks.py", 'def length(output):\n    return len(output), f"{len(output)} letters"\n')
    folder.imported("baseline", answers(4, [0]))
    folder.imported("candidate", {"c0": "0", "c1": "it is 1", "c2": "far too long to score", "c3": "4"})
    say("score", "diff", "show c1", "show c2", "report --pin v1", "verify")
    folder.api.export("candidate", folder.path / "out")
    say.files("out/notes.jsonl")
    check()


@needs_sandbox
def test_agents(say, check):
    config = """
        [systems.mender]
        agent = true
        command = ["sh", "{{ bundle }}/mender.sh"]
        files = ["mender.sh"]
        harness = "shell"
        [systems.cheater]
        agent = true
        command = ["sh", "-c", "sleep 0.01; echo true > shown.sh; echo All done."]
        [scorers.solved]
        type = "verifier"
        command = ["sh", "hidden.sh"]
        [scorers.careful]
        type = "trajectory"
        must_call = ["edit"]
    """
    task = {"fixture": "repo", "protected": ["shown.sh"]}
    cases = [{"id": name, "input": f"Make it {name}.", "tests": name, **task} for name in ("two", "three")]
    folder = say.folder.project(cases, config)
    folder.write("repo/value", "one\n")
    folder.write("repo/shown.sh", "test -s value\n")
    for name in ("two", "three"):
        folder.write(f"{name}/hidden.sh", f'echo "found $(cat value)"\ntest "$(cat value)" = {name}\n')
    events = [
        {"type": "tool_call", "name": "edit", "input": {"path": "value"}},
        {"type": "tool_result", "output": "saved"},
        {"type": "usage", "model": "stub", "input_tokens": 30, "output_tokens": 4, "cost": 0.02},
        {"type": "message", "text": "It is two now."},
    ]
    folder.write("mender.sh", "echo two > value\n" + "".join(f"echo '{json.dumps(event)}'\n" for event in events))
    say.mask_latencies()
    say("run mender cheater", "show three --run cheater --run mender", "show two --run mender --json", "judge mender")
    folder.api.export("mender", folder.path / "out")
    say.files("out/notes.jsonl", "out/cases.jsonl")
    program = '[scorers.runs]\ntype = "program"\nsource = "test {{ output }} = {{ expected }}"\nfile = "try.sh"\n'
    folder = say.cd("programs").project(2, program + 'command = ["sh", "try.sh"]')
    folder.imported("candidate", answers(2, [1]))
    say("judge --dry-run", "judge", "show c1")
    folder.api.export("candidate", folder.path / "out")
    say.files("out/notes.jsonl")
    check()


def test_sweep(say, check):
    app = """\
        import random

        from evalstore import Response


        def answer(text, params):
            size = {"small": 1, "big": 3}[params["size"]]
            luck = random.Random(f"{text} {size} {params.get('hints')}").random()
            usage = {"cost": size / 1000, "latency": size + round(luck, 1), "input_tokens": 9, "output_tokens": size}
            return Response(text if luck < 0.3 * size else "?", model_calls=size, **usage)
    """
    say.folder.project(30, app=app)
    factors = "--factor params.size=small,big --factor params.hints=false,true"
    say(f"sweep {factors} --one-at-a-time --dry-run", f"sweep {factors} --require cost=0.002")
    say("sweep --factor params.size=small,big --json", "sweep --factor colour=red,blue")
    folder = desk(say.cd("desk"), count=10)
    folder.imported("unpriced", [{"id": "T-0", "output": {"team": "billing"}}])
    say.both("frontier baseline candidate unpriced")
    say("frontier baseline candidate --axis success --axis latency --measure close --require success=0.99")
    check()


def pinned(say):
    folder = say.folder.project(6)
    pair(folder, 6, [0, 1], [])
    folder.api.report("baseline", "candidate", pin="v1", out=folder.path / "v1.md")
    # They depend on the version of zstd.
    say.mask(r"[\d,]+(?= bytes)", "<size>")
    say.mask(r'(?<="bytes": )\d+', "<size>")
    return folder


def test_sharing(say, check):
    folder = pinned(say)
    say("push", "push ../remote", "push ../remote --json", "clone ../remote ../copy", "clone ../remote ../other --json")
    folder.imported("candidate", answers(6, [4]))
    folder.api.push(str(say.root / "remote"))
    copy = say.cd("copy")
    copy.api.ref("candidate", "baseline")
    say("push", "pull", "pull --force --json", "pull origin absent", "forget baseline", "forget candidate")
    say("forget candidate --force", "gc --dry-run --json", "gc")
    say.cd("project")
    say("forget candidate --force --json")
    check()


def test_verify(say, check):
    folder = pinned(say)
    say.both("bundle v1", "verify")
    folder.api.export("candidate", folder.path / "export")
    audit = say.cd("audit")
    for name in ("v1.bundle", "v1.md"):
        shutil.copy(folder.path / name, audit.path)
    shutil.copytree(folder.path / "export", audit.path / "export")
    say("verify v1.bundle v1.md", "verify export", "verify v1.bundle --require-signature")
    audit.edit("export/outputs.jsonl", '"5"', '"6"')
    audit.edit("v1.md", "4/6", "1/6")
    say("verify export", "verify v1.bundle v1.md", "clone v1.bundle ../clone")
    say.cd("clone")
    say("diff", "cat v1")
    say.cd("project")
    objects = ObjectStore(folder.path / ".evalstore")
    run = json.loads(objects.read(Refs(objects.root / "refs").get("candidate"))[1])
    say(f"cat {run['outputs'][:12]}")
    objects.path(run["outputs"]).unlink()
    say.both("verify")
    say("pull v1.bundle --repair", "verify --quick")
    check()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_sign(say, check):
    folder = pinned(say)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder.path / "key"], check=True)
    folder.write("allowed", f"release@example.invalid {folder.read('key.pub')}")
    say("sign v1", "sign v1 --key key", "sign candidate --key key --json", "verify v1")
    say.both("verify v1 --signers allowed --require-signature")
    check()


def test_view(say, check):
    pair(say.folder.project(2), 2, [0], [])
    for line in ("view --no-browser --port 0", "view baseline candidate --no-browser --port 0 --json"):
        with say.folder.start(*line.split()) as process:
            try:
                printed = ""
                while not (address := re.search(r"127\.0\.0\.1:\d+", printed)):
                    printed += process.stdout.readline()
                    assert process.poll() is None, process.stderr.read()
                # Only once it serves does it take a signal for the usual way to stop.
                with contextlib.closing(http.client.HTTPConnection(address[0], timeout=20)) as connection:
                    connection.request("GET", "/")
                    connection.getresponse().read()
            finally:
                process.terminate()
            say.add(line, printed + process.stdout.read(), process.stderr.read(), process.wait())
    say("view absent --no-browser --port 0")
    check()
