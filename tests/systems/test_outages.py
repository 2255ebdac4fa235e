"""An unchanged system is run twice, with an outage in one run. Nothing may make it look better or worse."""

import random
import re
import sys
import threading
from itertools import product

import pytest

from evalstore import RunStopped
from harness import needs_sandbox, numbered
from server import HANG_UP, completion, failure

CASES = 8
SILENCE = object()
OUTAGES = {
    "rate limit": failure(429, code="rate_limit_exceeded"),
    "overload": failure(529, type="overloaded_error"),
    "full tier": failure(498, code="capacity_exceeded"),
    "server error": failure(500),
    "gateway": (502, b"<html>Bad Gateway</html>", {}),
    "hang-up": HANG_UP,
    "silence": SILENCE,
    "no credit": failure(402, code="insufficient_quota"),
    "error in a 200": {"error": {"code": 503, "message": "upstream"}},
    "broken-off reply": completion("3", "error") | {"content": [], "stop_reason": "error"},
}
# Only evalstore's own client sees a reply of 200. What a user's code makes of one is up to that code.
IN_A_200 = {"error in a 200": ("model", "anthropic", "http"), "broken-off reply": ("model", "anthropic")}

CLIENTS = """
import httpx, openai
from langchain_core.runnables import RunnableLambda

client = openai.OpenAI(base_url="URL", api_key="none", max_retries=0, http_client=httpx.Client(verify=False))

def ask(text):
    reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content

async def ask_async(text):
    try:
        async with httpx.AsyncClient(verify=False, timeout=None) as http:
            reply = (await http.post("URL", json={"messages": [{"content": text}]})).raise_for_status()
    except httpx.HTTPError as error:
        raise RuntimeError("the app failed") from error
    return reply.json()["choices"][0]["message"]["content"]

chain = RunnableLambda(ask)

def grade(output, expected):
    return ask(f"Want {expected}.\\n<text-a>\\n{output}\\n</text-a>").endswith("pass")
"""
PROGRAM = """
import json, sys, urllib.request

data = json.dumps({"messages": [{"content": sys.stdin.read()}]}).encode()
answer = json.load(urllib.request.urlopen("URL", data, timeout=3))["choices"][0]["message"]["content"]
print(answer)
if sys.argv[1:]:
    open("answer", "w").write(answer)
"""
SYSTEMS = {
    "model": 'model = "vllm/m"\nbase_url = "URL"',
    "anthropic": 'model = "anthropic/m"\nbase_url = "URL"',
    "http": 'http = "URL"\nbody = { messages = [{ content = "{{ input }}" }] }\noutput = "choices.0.message.content"',
    "function": 'python = "clients:ask"',
    "async": 'python = "clients:ask_async"',
    "runnable": 'python = "clients:chain"',
    "command": f"command = ['{sys.executable}', '-S', 'program.py']",
    "agent": 'agent = true\ncommand = ["python3", "-S", "program.py", "--write"]',
}
JUDGE = 'type = "judge"\njudge = "grader"\nrubric = "rubric.md"\n[systems.grader]\nretries = 0\n'
GRADERS = {
    "rule": 'type = "number"',
    "model": JUDGE + SYSTEMS["model"],
    "function": JUDGE + SYSTEMS["function"],
    "scorer": 'type = "python"\npython = "clients:grade"',
    "verifier": 'type = "verifier"',
}


class Provider:
    """Gets the same cases wrong every time, in other words in each run, so that no verdict is taken over."""

    def __init__(self, chance, outage, of_grader):
        self.wrong, self.unlucky = (set(chance.sample(range(CASES), 3)) for _ in range(2))
        self.outage, self.of_grader = outage, of_grader
        self.is_down, self.hits, self.wording = False, 0, ""
        self.recovered = threading.Event()

    def __call__(self, request):
        wanted = re.search(r"Want (\d+)", request.text)
        case = int(wanted[1] if wanted else request.text)
        if self.is_down and bool(wanted) == self.of_grader and case in self.unlucky:
            self.hits += 1
            if self.outage is not SILENCE:
                return self.outage
            self.recovered.wait(30)
            return HANG_UP
        text = f"{case + 100 * (case in self.wrong)} {self.wording}"
        if wanted:
            text = "VERDICT: " + ("pass" if re.search(rf">\n{case} \w+\n</", request.text) else "fail")
        return completion(text) | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}


def make_project(folder, url, system, grader, *, is_silent):
    cases = numbered(CASES)
    if system == "agent":
        folder.write("repo/README", "")
        cases = [case | {"fixture": "repo", "verifier": f"grep -q '^{case['input']} ' answer"} for case in cases]
    # A program's own client gives up first, as evalstore cannot see what a program waits for.
    timeout = "timeout = 2\n" if is_silent and system not in ("command", "agent") else ""
    config = f"[systems.app]\n{SYSTEMS[system]}\nretries = 0\n{timeout}[scorers.good]\n{GRADERS[grader]}\n"
    if "grader" in GRADERS[grader]:
        config += timeout
    folder.write("clients.py", CLIENTS.replace("URL", url))
    folder.write("program.py", PROGRAM.replace("URL", url))
    folder.write("rubric.md", "Want {{ expected }}.\n{{ output }}")
    return folder.project(cases, config.replace("URL", url)).api


def check(folder, server, system, grader, outage, down_in, *, of_grader=False):
    chance = random.Random(f"{system} {grader} {outage} {down_in}")
    server.script = provider = Provider(chance, OUTAGES[outage], of_grader)
    project = make_project(folder, server.url, system, grader, is_silent=outage == "silence")
    for ref in ("baseline", "candidate"):
        provider.is_down, provider.wording = ref == down_in, ref
        try:
            project.run("app", ref=ref)
        except RunStopped:
            assert outage == "no credit"
            provider.is_down = False
            if of_grader:
                project.judge(ref)
            else:
                project.run("app", ref=ref, resume=True)
    assert provider.hits

    provider.is_down = of_grader
    during = project.diff("baseline", "candidate").measures["good"]
    assert (during.better, during.worse, during.difference) == ([], [], 0)
    assert during.baseline_score.system_errors == during.candidate_score.system_errors == 0
    assert project.gate("baseline", "candidate").verdict != "do-not-ship"

    provider.is_down = False
    provider.recovered.set()
    if project.score(down_in).measures["good"].network_errors:
        project.run("app", retry_errors=down_in)
    if grader in ("model", "function"):
        project.judge(down_in)
    after = project.diff("baseline", "candidate").measures["good"]
    assert (after.baseline, after.candidate) == (5 / CASES, 5 / CASES)
    assert (after.better, after.worse, after.unknown) == ([], [], [])


def combinations(kinds, quick):
    """Each kind with each outage that it can meet, in either run. All but the `quick` pairs are slow."""
    for kind, outage, down_in in product(kinds, OUTAGES, ("baseline", "candidate")):
        if kind in IN_A_200.get(outage, kinds) and (kind, outage) != ("scorer", "silence"):
            marks = [needs_sandbox] if kind == "agent" else []
            if (kind, outage, down_in) not in quick:
                marks.append(pytest.mark.slow)
            yield pytest.param(kind, outage, down_in, marks=marks)


QUICK = {("model", "broken-off reply", "baseline"), ("runnable", "overload", "candidate")}


@pytest.mark.parametrize(("system", "outage", "down_in"), list(combinations(SYSTEMS, QUICK)))
def test_an_outage_of_the_system_decides_nothing(folder, server, system, outage, down_in):
    graders = ["verifier"] if system == "agent" else ["rule", "model", "function", "scorer"]
    grader = random.Random(f"{system} {outage} {down_in}").choice(graders)
    check(folder, server, system, grader, outage, down_in)


@pytest.mark.parametrize(("grader", "outage", "down_in"), list(combinations(("model", "function", "scorer"), QUICK)))
def test_an_outage_of_the_grader_decides_nothing(folder, server, grader, outage, down_in):
    check(folder, server, "model", grader, outage, down_in, of_grader=True)
