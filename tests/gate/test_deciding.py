"""`decide`, through the library and the command. Each system logs its calls, so that they can be counted."""

import json
import random
import re

import msgspec
import pytest

from evalstore import InputError, RunStopped
from evalstore.gate.stopped import DecisionRecord
from evalstore.runs.notes import DECISION, add_note, notes_of_kind
from harness import EXACT, numbered
from server import completion

pytestmark = pytest.mark.slow

SYSTEMS = '[systems.baseline]\npython = "baseline:answer"\n[systems.candidate]\npython = "candidate:answer"\n'
APP = """
import random
def answer(x, trial):
    with open({log!r}, "a") as log:
        log.write(f"{name} {{x}} {{trial}}\\n")
    n, chance = int(x), random.Random(f"{name} {{x}} {{trial}}").random()
    return x if {passes} else "wrong"
"""


def app(folder, name, passes):
    return APP.format(log=str(folder.path.with_name("calls.log")), name=name, passes=passes)


def pair(folder, cases, baseline="True", candidate="True", config=EXACT):
    folder.project(cases, config + SYSTEMS)
    for name, passes in {"baseline": baseline, "candidate": candidate}.items():
        folder.write(f"{name}.py", app(folder, name, passes))
    return folder


def calls(folder, name=""):
    log = folder.path.with_name("calls.log")
    return [line for line in log.read_text().splitlines() if line.startswith(name)] if log.exists() else []


def run_ids(folder):
    return set(folder.store.runs.keys())


def test_a_clear_drop_is_certain_early_and_deciding_again_is_free(folder):
    pair(folder, 400, candidate="n % 2").api.run("baseline")
    first = folder.api.decide(max_repeats=1)
    assert (first.verdict, first.stopped) == ("do-not-ship", "certain")
    assert first.calls == first.cases == len(calls(folder, "candidate")) <= 40
    assert [(use.name, use.answers) for use in first.stored] == [("baseline", 400)]
    runs = run_ids(folder)
    again = folder.api.decide(max_repeats=1)
    assert (again.verdict, again.cases, again.calls, again.candidate) == (
        first.verdict,
        first.cases,
        0,
        first.candidate,
    )
    assert run_ids(folder) == runs and len(runs) == 2
    assert folder.api.verify().ok and folder.api.verify(first.candidate).checked["decisions"] == 1


def test_a_run_that_stopped_early_is_finished_without_repeating_a_call(folder):
    decision = pair(folder, 200, baseline="n % 2").api.decide(max_repeats=1)
    assert (decision.verdict, decision.stopped) == ("ship", "certain") and decision.cases < 100
    with pytest.raises(InputError, match="must cover every"):
        folder.api.gate(decision.baseline, decision.candidate, promote=True)
    for command in decision.finish:
        folder.cli(*command.split()[1:])
    assert folder.api.gate().verdict == "ship"
    assert len(calls(folder)) == len(set(calls(folder))) == 400


def test_a_new_case_costs_one_call_of_each_system(folder):
    pair(folder, 40, "n % 7", "n % 7 or n == 0")
    assert folder.api.decide().stopped == "complete"
    folder.write("cases.jsonl", numbered(41))
    assert folder.api.decide().calls == 2
    assert folder.api.decide(fresh=True, max_repeats=1).calls == 82


def test_a_new_case_does_not_lift_a_block_that_a_person_set(folder):
    pair(folder, numbered(3, critical=True)).api.run("candidate")
    folder.write("cases.jsonl", numbered(4, critical=True))
    folder.api.run("candidate", reuse="candidate")
    folder.api.overrule("candidate", "c3", "fail", note="rude", author="tester")
    folder.write("cases.jsonl", numbered(5, critical=True))
    assert [blocker.case for blocker in folder.api.decide().blockers] == ["c3"]


def test_a_critical_case_goes_first_and_a_blocker_ends_it(folder):
    cases = numbered(300)
    cases[123]["critical"] = True
    decision = pair(folder, cases, candidate="n != 123").api.decide()
    assert (decision.verdict, decision.stopped, decision.calls) == ("do-not-ship", "certain", 2)
    assert [blocker.case for blocker in decision.blockers] == ["c123"]


def test_it_never_ships_with_a_case_under_a_must_never_rule_unasked(folder):
    cases = numbered(300)
    for case in cases[:3]:
        case["must_never"] = ["wrong"]
    decision = pair(folder, cases, baseline="n % 2", candidate="n != 1").api.decide(max_repeats=1)
    assert decision.verdict == "do-not-ship" and decision.cases < 300
    assert [blocker.case for blocker in decision.blockers] == ["c1"]


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        ("min = { correct = 0.95 }", "do-not-ship"),
        ("min = { correct = 0.5 }", "ship"),
        ("max_worse = 3", "do-not-ship"),
        ("margin = { correct = 0.02 }", "ship"),
        ('min = { "correct.pass@2" = 0.9 }', "do-not-ship"),
        ('[gate.slices.rare]\nwhere = { id = "c5" }\nmin = { correct = 1 }', "do-not-ship"),
    ],
)
def test_every_rule_counts(folder, rules, verdict):
    pair(folder, 300, "n % 3 == 0", "n % 5", config=f"{EXACT}[gate]\n{rules}\n")
    assert folder.api.decide().verdict == verdict


def test_a_limit_on_latency_counts(folder):
    pair(folder, 300, "n % 3 == 0", config=f"{EXACT}[gate]\nmax_p95_latency = 1\n")
    folder.write("candidate.py", "from evalstore import Response\ndef answer(x):\n    return Response(x, latency=2)")
    assert folder.api.decide().verdict == "do-not-ship"
    assert folder.api.verify().ok


def test_clusters_stay_together(folder):
    cases = [case | {"family": number // 4} for number, case in enumerate(numbered(400))]
    pair(folder, cases, candidate="n % 8 < 4", config='[cases]\npath = "cases.jsonl"\ncluster = "family"\n' + EXACT)
    assert folder.api.decide(max_repeats=1).cases < 400
    asked = {int(line.split()[1]) for line in calls(folder, "candidate")}
    assert asked == {number for number in range(400) if number // 4 * 4 in asked}


def test_a_deterministic_system_is_tried_twice_only_on_a_sample(folder):
    decision = pair(folder, 100, "n % 10", "n % 10 != 1").api.decide()
    assert (decision.stopped, decision.repeats, decision.calls) == ("complete", 1, 2 * (100 + 30))


def test_noise_is_met_with_whole_rounds_and_the_verdict_stays(folder):
    pair(folder, 60, "chance < 0.7", "chance < 0.7", config=EXACT + "[gate]\nmax_worse = 60\n")
    decision = folder.api.decide()
    assert decision.repeats > 1 and decision.calls == len(set(calls(folder))) == 2 * 60 * decision.repeats
    once = folder.api.diff("baseline", "candidate").measures["correct"]
    assert f"it is worse in {len(once.worse)}" in [rule.finding for rule in decision.rules]
    again = folder.api.decide()
    assert (again.verdict, again.repeats, again.calls) == (decision.verdict, decision.repeats, 0)
    assert folder.api.verify().ok


SAME_WORDS = """
import random, uuid
from evalstore import Response
def answer(x, trial):
    tool = "refund" if random.Random(f"{name} {{x}} {{trial}}").random() < {chance} else "cancel"
    return Response("Done.", tool_calls=[{{"id": uuid.uuid4().hex, "name": tool, "arguments": {{}}}}])
"""


@pytest.mark.parametrize(("chance", "rounds"), [(0.8, 2), (1, 1)])
def test_a_system_whose_steps_vary_is_repeated_though_its_reply_does_not(folder, chance, rounds):
    folder.project(40, f'[scorers.tools]\ntype = "trajectory"\nmust_call = ["refund"]\n{SYSTEMS}')
    for name in ("baseline", "candidate"):
        folder.write(f"{name}.py", SAME_WORDS.format(name=name, chance=chance))
    assert folder.api.decide(max_repeats=2).repeats == rounds


def test_at_max_repeats_it_says_that_noise_remains(folder):
    decision = pair(folder, 40, "chance < 0.5", "chance < 0.5").api.decide(max_repeats=2)
    assert (decision.stopped, decision.repeats) == ("limit", 2) and "noise remains" in decision.notes[-1]
    assert decision.verdict == folder.api.gate(decision.baseline, decision.candidate).verdict


def test_a_baseline_that_cannot_be_asked_keeps_its_noise(folder):
    pair(folder, 40, candidate="chance < 0.6").imported(
        "old", {f"c{n}": str(n) if n % 5 < 3 else "" for n in range(40)}
    )
    decision = folder.api.decide(against="old", max_repeats=3)
    assert not calls(folder, "baseline") and any("cannot be run again" in note for note in decision.notes)


def test_a_failure_of_the_system_gets_no_second_try(folder):
    pair(folder, 20, candidate="1 / n")
    assert folder.api.decide(max_repeats=1).diff.measures["correct"].worse == ["c0"]
    assert folder.api.decide(max_repeats=1).calls == 0


@pytest.fixture
def repository(folder):
    source = app(folder, "app", "n % 2 or open(__file__.replace('app.py', 'mode.txt')).read() == 'good'")
    folder.project(200, app=source).write("mode.txt", "good")
    folder.write(".gitignore", ".evalstore\n")
    folder.write("requirements.txt", "one==1\n")
    folder.commit()
    return folder


def test_an_unchanged_system_is_not_compared_with_itself(repository):
    repository.write("README.md", "Words")
    decision = repository.api.decide(at="HEAD")
    assert (decision.verdict, decision.is_unchanged, decision.baseline) == ("ship", True, None)
    assert len(calls(repository)) == len(set(calls(repository))) <= 200
    repository.api.run()
    assert repository.api.decide(at="HEAD").calls == 0
    repository.edit("evalstore.toml", "[scorers", "[gate]\nmin = { correct = 1.1 }\n[scorers")
    assert repository.api.decide(at="HEAD").verdict == "do-not-ship"


def test_a_file_that_is_read_only_while_answering_is_a_change(repository):
    repository.write("mode.txt", "bad")
    decision = repository.api.decide(at="HEAD")
    assert (decision.verdict, decision.is_unchanged) == ("do-not-ship", False)


@pytest.mark.parametrize("mode", ["good", "bad"])
def test_no_answer_is_graded_until_a_case_reads_a_change(folder, mode):
    judge = '[scorers.good]\ntype = "judge"\nrubric = "rubric.md"\njudge = { python = "judge:grade" }\n'
    source = app(folder, "app", "n != 7 or open(__file__.replace('app.py', 'mode.txt')).read() == 'good'")
    folder.project(60, judge + "[gate]\nmax_worse = 0\n", app=source).write("mode.txt", "good")
    folder.write("rubric.md", "{{ output }}")
    folder.write(
        "judge.py",
        f"""
        def grade(prompt):
            open({str(folder.path.with_name("calls.log"))!r}, "a").write("judge\\n")
            return "VERDICT: " + ("fail" if "\\nwrong\\n" in prompt else "pass")
        """,
    )
    folder.write(".gitignore", ".evalstore\n")
    folder.commit()
    folder.write("mode.txt", mode)
    decision = folder.api.decide(at="HEAD", max_repeats=1)
    if mode == "bad":
        assert (decision.verdict, decision.diff.measures["good"].worse) == ("do-not-ship", ["c7"])
    else:
        assert (decision.verdict, decision.calls, calls(folder, "judge")) == ("ship", 60, [])
        assert "in 60 cases, it read no file that has changed" in decision.rules[0].finding
        assert folder.api.decide(at="HEAD").calls == 0


def test_a_commit_has_its_own_settings_and_never_reads_the_working_copy(folder):
    folder.project(40, app="import os\ndef answer(x): return x if os.environ['MODE'] == 'good' else ''")
    folder.write(".env", "MODE=good\n")
    folder.write(".gitignore", ".evalstore\n")
    folder.commit()
    folder.write(".env", "MODE=bad\n")
    assert folder.api.decide(at="HEAD").verdict == "do-not-ship"
    folder.write("app.py", f"def answer(x): return x + open({str(folder.write('end.txt', ''))!r}).read()")
    folder.commit()
    folder.write("end.txt", "wrong")
    with pytest.raises(RunStopped, match=r"opened end\.txt in the working copy"):
        folder.api.decide(at="HEAD")


def test_other_packages_are_never_called_unchanged(repository):
    repository.api.run()
    repository.write("requirements.txt", "one==2\n")
    decision = repository.api.decide(at="HEAD", max_repeats=1)
    assert not decision.is_unchanged and decision.calls and "cannot bring back" in decision.notes[0]


@pytest.fixture
def models(folder, server):
    systems = "".join(
        f'[systems.{name}]\nmodel = "vllm/m"\nbase_url = "{server.url}/v1"\nparams = {{ temperature = {heat} }}\n'
        "prices = { input = 1000, output = 0 }\n"
        for heat, name in enumerate(("baseline", "candidate"))
    )
    server.script = lambda request: completion(request.text)
    return folder.project(60, EXACT + systems)


def test_at_max_cost_an_open_verdict_is_inconclusive_and_nothing_is_paid_twice(models, server):
    cost = models.api.run("baseline").score.usage.mean_cost
    decision = models.api.decide(max_repeats=1, max_cost=25.5 * cost)
    assert (decision.verdict, decision.stopped, decision.calls) == ("inconclusive", "limit", 25)
    assert "at most 60 calls" in decision.notes[0]
    assert models.api.decide(max_repeats=1).verdict == "ship"
    assert len(server.requests) == 120


def test_at_max_cost_a_verdict_that_noise_leaves_open_is_inconclusive(models, server):
    coin = random.Random(1)
    server.script = lambda request: completion(request.text if coin.random() < 0.5 else "wrong")
    cost = models.api.run("baseline").score.usage.mean_cost
    decision = models.api.decide(max_cost=125.5 * cost)
    assert (decision.verdict, decision.stopped, decision.cases) == ("inconclusive", "limit", 60)
    assert "more trials could change it" in decision.reasons[0] and models.api.verify().ok


def test_a_fresh_decision_goes_on_with_its_own_answers_and_spending(models, server):
    cost = models.api.run("baseline").score.usage.mean_cost
    calls_made = [models.api.decide(max_repeats=1, fresh=True, max_cost=50.5 * cost).calls for _ in range(2)]
    assert calls_made == [50, 0]
    decision = models.api.decide(max_repeats=1, fresh=True)
    assert (decision.verdict, decision.calls) == ("ship", 70)
    assert models.api.decide(max_repeats=1, fresh=True).calls == 120


def test_another_model_under_the_same_name_has_the_baseline_asked_again(models, server):
    server.script = lambda request: completion(request.text, model="m-1")
    models.api.run("baseline")
    server.script = lambda request: completion("wrong" if int(request.text) % 2 else request.text, model="m-2")
    decision = models.api.decide(max_repeats=1)
    assert decision.diff.measures["correct"].difference == 0 and decision.calls == 2 * decision.cases
    assert any("is now m-2" in note for note in decision.notes)
    assert models.api.decide(max_repeats=1).calls == 0


def test_an_app_that_calls_another_model_for_some_cases_keeps_its_answers(folder):
    systems = SYSTEMS.replace('answer"\n', 'answer"\nmodel = "small"\n')
    folder.project(60, EXACT + systems)
    for name in ("baseline", "candidate"):
        routed = "from evalstore import Response\nplain = answer\ndef answer(x, trial):\n"
        routed += '    return Response(plain(x, trial), model="small" if int(x) < 5 else "large")\n'
        folder.write(f"{name}.py", app(folder, name, "True") + routed)
    folder.api.run("baseline", limit=5)
    decision = folder.api.decide(max_repeats=1)
    assert not any("is now" in note for note in decision.notes)
    assert len(calls(folder)) == len(set(calls(folder)))


def test_a_judge_is_asked_only_about_the_cases_that_are_compared(folder):
    judge = '[scorers.good]\ntype = "judge"\nrubric = "rubric.md"\njudge = { python = "judge:grade" }\n'
    folder.write("rubric.md", "{{ output }}")
    log = folder.path.with_name("calls.log")
    folder.write(
        "judge.py",
        f"""
        def grade(prompt):
            open({str(log)!r}, "a").write("judge\\n")
            return "VERDICT: " + ("fail" if "\\nwrong\\n" in prompt else "pass")
        """,
    )
    pair(folder, 400, candidate="n % 3", config=judge).api.run("baseline", judge=False)
    decision = folder.api.decide(max_repeats=1)
    assert (decision.verdict, decision.stopped) == ("do-not-ship", "certain")
    assert len(calls(folder, "judge")) <= decision.cases + 1 and folder.api.verify().ok


def test_it_goes_on_after_a_stop(folder):
    pair(folder, 100, "n % 10", "n % 10 != 1")

    def stop(progress):
        if len(calls(folder)) > 70:
            raise KeyboardInterrupt

    with pytest.raises(RunStopped, match="stopped"):
        folder.api.decide(max_repeats=1, progress=stop)
    assert folder.api.decide(max_repeats=1).stopped == "complete"
    assert len(set(calls(folder))) == 200 and len(calls(folder)) <= 208


def test_each_decision_on_the_holdout_is_a_look(folder):
    pair(folder, numbered(200, split="holdout"), candidate="n % 2")
    assert folder.api.decide(split="holdout").holdout.candidates == 2


def test_verify_catches_a_record_that_claims_too_much(folder):
    decision = pair(folder, 200, candidate="n % 2").api.decide(max_repeats=1)
    store, run = folder.store, folder.api.opened().runs.resolve(decision.candidate)
    [name] = notes_of_kind(store, DECISION)
    forged = msgspec.structs.replace(store.objects.load(name, DECISION, DecisionRecord), verdict="ship")
    add_note(store, run, DECISION, forged)
    [fault] = folder.api.verify().faults
    assert "it says ship (certain), but its runs give do-not-ship" in fault.problem


def test_a_decision_travels_and_goes_with_either_run(folder):
    decision = pair(folder, 200, candidate="n % 2").api.decide(max_repeats=1)
    folder.api.push(folder.path.with_name("remote"), [decision.candidate])
    clone, _ = type(folder.api).clone(folder.path.with_name("remote"), folder.path.with_name("clone"))
    assert clone.verify().ok and clone.verify().checked["decisions"] == 1
    folder.api.export(decision.candidate, folder.path / "export")
    assert folder.api.verify(folder.path / "export").ok
    folder.api.forget(decision.baseline)
    assert not notes_of_kind(folder.store, DECISION) and folder.api.verify().ok


def test_the_command(folder):
    done = pair(folder, 200, candidate="n % 2").cli("decide", "--summary", "s.md", "--junit", "j.xml", status=1)
    assert done.stderr.startswith("note: this decision makes at most 4,000 calls")
    assert re.search(r"clear after \d+ of 200 cases, and the figures cover only those", done.stdout)
    assert "of 200 cases" in folder.read("s.md") and "<failure" in folder.read("j.xml")
    again = json.loads(folder.cli("decide", "--json", status=1).stdout)
    assert (again["calls"], again["stopped"], again["verdict"]) == (0, "certain", "do-not-ship")
