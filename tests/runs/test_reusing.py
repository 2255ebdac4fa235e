import pytest
from msgspec.structs import replace

from evalstore import InputError, Project
from evalstore.runs.record import Run
from evalstore.verify import runs as run_checks
from evalstore.verify.findings import Findings
from evalstore_objects import TableWriter
from harness import Folder, numbered
from server import completion

SETTINGS = 'prompt = "p.md"\nparams = { temperature = 0, seed = 7 }\nfiles = ["rules.txt"]\nversion = 1'


@pytest.fixture
def ran(model, server):
    folder = model(5, SETTINGS)
    folder.write("p.md", "{{ input }}")
    folder.write("rules.txt", "one")
    folder.api.run(repeats=4)
    server.requests.clear()
    return folder


def test_nothing_is_reused_unless_asked(ran, server):
    ran.api.run(repeats=5)
    assert sorted(request.body["seed"] for request in server.requests if request.text == "0") == [7, 8, 9, 10, 11]


def test_new_cases_cost_only_their_own_calls(ran, server, tmp_path):
    ran.write("cases.jsonl", numbered(15)[::-1])
    assert ran.api.dry_run(reuse="app").calls == 10
    outcome = ran.api.run(reuse="app")
    assert sorted(int(request.text) for request in server.requests) == list(range(5, 15))
    assert (outcome.measures["correct"].passed, outcome.info.reused, ran.trial().reused) == (15, 5, True)
    assert f"5 answers reused from {outcome.info.parent}" in ran.api.report("app~1", "app").markdown
    ran.api.export("app", tmp_path / "out")
    assert Folder(tmp_path / "other").api.import_run(tmp_path / "out").info == outcome.info
    assert ran.api.verify().ok


def test_a_fifth_repeat_costs_one_more_pass(ran, server):
    ran.api.run(reuse="app", repeats=5)
    assert [request.body["seed"] for request in server.requests] == [11] * 5


def test_answers_follow_inputs_not_ids(ran, server):
    first, second, *rest = numbered(5)
    ran.write("cases.jsonl", [first | {"id": "c1"}, second | {"id": "c0"}, *rest, {"input": "2", "expected": "2"}])
    assert ran.api.run(reuse="app").measures["correct"].passed == 6
    assert [request.text for request in server.requests] == ["2"] and ran.api.verify().ok


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("evalstore.toml", "vllm/m", "vllm/other"),
        ("evalstore.toml", "/v1", "/v2"),
        ("evalstore.toml", "temperature = 0", "temperature = 1"),
        ("evalstore.toml", "version = 1", "version = 2"),
        ("p.md", "}}", "}} "),
        ("rules.txt", "one", "two"),
    ],
)
def test_any_change_to_the_system_reuses_nothing(ran, server, file, old, new):
    ran.edit(file, old, new)
    outcome = ran.api.run(reuse="app")
    assert (len(server.requests), outcome.info.parent) == (5, None) and "has changed" in outcome.notes[0]


def test_an_endpoint_from_the_environment_is_part_of_the_system(folder, server, monkeypatch):
    folder.project(1, '[systems.app]\nmodel = "openai/m"')
    for path in ("a", "b"):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/{path}")
        outcome = folder.api.run(reuse="app" if path == "b" else None)
    assert len(server.requests) == 2 and "endpoint" in outcome.diff.changed[0].detail


def test_the_order_of_a_schemas_fields_is_part_of_the_system(model):
    folder = model(1, "params = { schema = { properties = { why = 1, answer = 2 } } }")
    folder.api.run()
    folder.edit("evalstore.toml", "why = 1, answer = 2", "answer = 2, why = 1")
    assert folder.api.run(reuse="app").info.reused == 0


def test_a_module_that_was_imported_late_counts(folder):
    folder.project(1, app="def answer(text): return __import__('la' + 'te').ANSWER")
    folder.write("late.py", "ANSWER = '0'")
    code = folder.api.run().info.code
    again = folder.api.run(reuse="app").info
    assert (again.reused, again.code) == (1, code)
    folder.write("late.py", "ANSWER = '1'")
    assert folder.api.run(reuse="app").info.reused == 0


@pytest.mark.parametrize(("version", "reused"), [("", 0), ("version = 1", 1)])
def test_a_service_needs_a_version(folder, server, version, reused):
    server.script = lambda request: "0"
    folder.project(1, f'[systems.app]\nhttp = "{server.url}"\n{version}').api.run()
    assert folder.api.run(reuse="app").info.reused == reused


def test_a_closure_needs_a_version():
    suffix = "a"
    project = Project(cases=numbered(1), systems={"app": lambda text: text + suffix})
    project.run()
    assert "no version" in project.run(reuse="app").notes[0]


def test_an_amended_output_is_not_passed_off_as_recorded(ran):
    ran.api.amend("app", {"c0": "made up"}, trial=1, note="why")
    assert ran.api.run(reuse="app").info.reused == 0


def test_a_run_without_errors_has_none_to_ask_again(ran):
    with pytest.raises(InputError, match="no errors"):
        ran.api.run(retry_errors="app")


def test_verify_checks_reused_answers_against_their_source(ran, server):
    reusing = Run(ran.store.objects, ran.api.run(reuse="app").info.hash)
    server.script = lambda request: completion("other")
    other = ran.api.run().info
    settings = replace(reusing.settings, parent=other.id)
    with ran.store.objects.writing() as writer:
        writer.save("run", replace(reusing.record, id=settings.run_id(), settings=settings, parent=other.hash))
    assert "are not those of" in ran.api.verify().faults[0].problem


FORGERIES = {
    "none": {},
    "an output": {"output": "forged"},
    "a cost": {"cost": 5.0},
    "an error": {"error": "forged"},
    "a flag": {"reused": None},
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_the_quick_proof_of_reuse_agrees_with_the_general_check(ran, monkeypatch, forgery):
    honest = Run(ran.store.objects, ran.api.run(reuse="app", repeats=4).info.hash)
    changes = FORGERIES[forgery]
    with ran.store.objects.writing() as writer:
        tables = TableWriter(writer, honest.outputs.bits)
        for chunk in honest.outputs.chunks({*honest.outputs.table.columns, *changes}):
            tables.add(chunk | {name: [value, *chunk[name][1:]] for name, value in changes.items()})
        name = writer.save("run", replace(honest.record, outputs=tables.finish()[0]))
    run, findings = Run(ran.store.objects, name), Findings()
    assert run_checks._copies_the_same_rows(run, run.parent) == (not changes)
    monkeypatch.setattr(run_checks, "_copies_the_same_rows", lambda run, parent: False)
    run_checks.check_run(run, findings)
    assert findings.result().ok == (not changes)
