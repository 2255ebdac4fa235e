"""Installs the package that docs/plugins.md shows, and uses its plug-ins through the command."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from evalstore.runs.record import Run
from evalstore_objects import InputError
from harness import EXACT, REPOSITORY, Folder
from server import completion, failure

pytestmark = pytest.mark.slow

PAGE = (REPOSITORY / "docs/plugins.md").read_text("utf-8")
FILES = dict(re.findall(r'^```\w+ title="(?:acme/)?(.+?)"\n(.*?)^```$', PAGE, re.MULTILINE | re.DOTALL))
MODULES = {name: text for name, text in FILES.items() if name.endswith(".py")}
INFO = "acme_evals-1.0.dist-info"
SYSTEMS, SCORER = re.split(r"(?=\[scorers)", FILES["evalstore.toml"])
CASES = [
    {"id": "fr", "input": "France", "expected": "Paris"},
    {"id": "nl", "input": "Holland", "expected": "The Hague", "critical": True},
]
LOG = "fr|France|Paris|Paris\nnl|Holland|Hague|The Hague\n"
KEY = "acme-7f3b9c1d5e2a"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder that pip has installed the package in. The wheel is packed here, as a build needs the network."""
    folder = tmp_path_factory.mktemp("plugins")
    project = tomllib.loads(FILES["pyproject.toml"])["project"]
    entry_points = ""
    for group, entries in project["entry-points"].items():
        entry_points += f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
    files = MODULES | {
        f"{INFO}/METADATA": f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n",
        f"{INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{INFO}/entry_points.txt": entry_points,
    }
    wheel = folder / "acme_evals-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.writestr(f"{INFO}/RECORD", "".join(f"{name},,\n" for name in files))
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--disable-pip-version-check"]
    subprocess.run([*pip, "--target", folder / "site-packages", wheel], check=True)
    return folder / "site-packages"


@pytest.fixture
def site(installed, tmp_path, monkeypatch):
    """A test's own copy of the installation, which the command sees."""
    copy = shutil.copytree(installed, tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(copy))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return Folder(copy)


@pytest.fixture
def editable(site, tmp_path, monkeypatch):
    """The working copy of an editable install, whose RECORD lists none of the code."""
    working_copy = Folder(tmp_path / "acme")
    for name in MODULES:
        shutil.move(site.path / name, working_copy.path)
    site.write(f"{INFO}/RECORD", f"acme.pth,,\n{INFO}/RECORD,,\n")
    monkeypatch.setenv("PYTHONPATH", f"{site.path}{os.pathsep}{working_copy.path}")
    return working_copy


@pytest.fixture
def project(folder, site, server, monkeypatch):
    """The page's systems with a built-in scorer. The provider's server answers "Paris" to everything."""
    server.script = lambda request: {"text": "Paris", "read": 7, "written": 2}
    site.edit("acme_provider.py", "https://api.acme.example", server.url)
    monkeypatch.setenv("ACME_API_KEY", KEY)
    folder.write("faq.json", json.dumps({"France": "Paris", "Holland": "Hague"}))
    folder.write("nightly.acme", LOG)
    return folder.project(CASES, SYSTEMS + EXACT)


def output(project, run, case="fr"):
    return project.trial(case, run).output


def reused(project, system):
    project.cli("run", system, "--reuse", system)
    return Run(project.store.objects, project.store.refs.get(system)).record.reused


def changes(project, ref):
    [status] = [each for each in project.json("status")["refs"] if each["ref"] == ref]
    return [change["detail"] for change in status["changed"]]


def error_of(project, *arguments, status=2):
    message = project.cli(*arguments, status=status).stderr
    assert "Traceback" not in message
    return message


def forbid_imports(site):
    """Gives the file that appears if a plug-in is imported all the same."""
    mark = site.path / "imported"
    for name in MODULES:
        site.write(name, f"open({str(mark)!r}, 'w').close()\n")
    return mark


def test_a_system_a_provider_and_an_importer(project, server):
    project.cli("run", "lookup", "hosted")
    project.cli("import", "nightly.acme", "--as", "baseline")
    assert [output(project, run, "nl") for run in ("lookup", "hosted", "baseline")] == ["Hague", "Paris", "Hague"]
    assert project.trial("fr", "hosted").input_tokens == 7
    request = server.requests[0]
    assert (request.path, request.headers["x-acme-key"]) == ("/v1/models/large/generate", KEY)
    assert KEY.encode() not in project.stored_bytes()


@pytest.mark.parametrize("setting", ["stream = true", 'tools = ["os.path:basename"]'])
def test_a_format_of_a_plugins_own_refuses_streams_and_tools(project, setting):
    project.edit("evalstore.toml", "[systems.hosted]", f"[systems.hosted]\n{setting}")
    assert "the plug-in acme has a format of its own" in project.cli("run", "hosted", status=2).stderr


def test_a_provider_of_one_line(project, site, server):
    line = re.search(r"`(ACME = .*?)`", PAGE)[1].replace("https://api.acme.example", server.url)
    site.write("acme_provider.py", f"from evalstore import Provider\n{line}\n")
    server.script = lambda request: completion("Lyon")
    project.cli("run", "hosted")
    assert output(project, "hosted") == "Lyon"
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_sweep_over_a_plugins_options(project):
    project.write("better.json", json.dumps({"France": "Paris", "Holland": "The Hague"}))
    project.cli("sweep", "lookup", "--factor", "params.answers=faq.json,better.json")
    answers = {output(project, ref.name, "nl") for ref in project.store.refs.entries()}
    assert answers == {"Hague", "The Hague"}


def test_a_scorer_is_never_stale(project, site):
    project.project(CASES, SYSTEMS + SCORER).cli("run", "lookup")
    assert "2/2" in project.cli("score", "lookup").stdout
    site.edit("acme_scorer.py", " - set(self.ignore)", "")
    assert "1/2" in project.cli("score", "lookup").stdout


def test_a_scorer_fails_a_critical_case(project):
    project.project(CASES, SYSTEMS + SCORER).cli("run", "lookup", "hosted")
    (blocker,) = json.loads(project.cli("gate", "lookup", "hosted", "--json", status=1).stdout)["blockers"]
    assert blocker["case"] == "nl"
    assert blocker["rule"].startswith("critical")


@pytest.mark.parametrize("scorer", [EXACT, SCORER], ids=["built-in scorer", "plug-in scorer"])
def test_verify_imports_no_plugin(project, site, scorer):
    project.project(CASES, SYSTEMS + scorer).cli("run", "lookup", "hosted")
    project.cli("import", "nightly.acme", "--as", "baseline")
    project.cli("report", "lookup", "hosted", "--pin", "v1")
    mark = forbid_imports(site)
    printed = project.cli("verify").stdout + project.cli("verify", "v1").stdout
    assert ("not recomputed" in printed) == (scorer == SCORER)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("system", "file", "old", "new"),
    [
        ("lookup", "acme_system.py", '"no idea")', '"no idea").upper()'),
        ("hosted", "acme_provider.py", 'reply["text"]', 'reply["text"].upper()'),
    ],
)
def test_a_changed_plugin_is_another_system(project, site, system, file, old, new):
    project.cli("run", system)
    assert (changes(project, system), reused(project, system)) == ([], 2)
    site.edit(file, old, new)
    assert changes(project, system)[0].startswith("plugin acme-evals 1.0, code ")
    assert (reused(project, system), output(project, system)) == (0, "PARIS")
    assert "plugin acme-evals 1.0" in project.cli("diff", f"{system}~1", system).stdout


def test_status_sees_a_new_version_and_a_file_without_importing(project, site):
    project.cli("run", "lookup")
    site.edit(f"{INFO}/METADATA", "Version: 1.0", "Version: 1.1")
    project.edit("faq.json", "Paris", "Lyon")
    mark = forbid_imports(site)
    plugin, file = changes(project, "lookup")
    assert ("→ acme-evals 1.1" in plugin, file, mark.exists()) == (True, "faq.json", False)


def test_a_changed_plugin_does_not_resume(project, site, server):
    server.first({"text": "Paris", "read": 7, "written": 2}, failure(401))
    project.cli("run", "hosted", "--concurrency", "1", status=4)
    site.edit("acme_provider.py", "x-acme-key", "x-api-key")
    assert "the system has changed since: plugin" in error_of(project, "run", "hosted", "--resume")


def test_a_helper_of_an_editable_install_counts(project, editable):
    editable.write("acme_words/__init__.py", "from .fallback import TEXT")
    helper = editable.write("acme_words/fallback.py", 'TEXT = "one"')
    editable.edit("acme_system.py", "import json", "import json\nimport acme_words")
    editable.edit("acme_system.py", 'answers.get(question.input, "no idea")', "acme_words.TEXT")
    project.cli("run", "lookup")
    assert reused(project, "lookup") == 2
    # An edit of the same size in the same second, which Python's own check of its bytecode misses.
    second = int(helper.stat().st_mtime)
    editable.edit("acme_words/fallback.py", "one", "two")
    os.utime(helper, (second, second + 0.9))
    [bytecode] = editable.path.rglob("fallback*.pyc")
    os.utime(bytecode, (second, second + 0.5))
    assert (reused(project, "lookup"), output(project, "lookup")) == (0, "two")


def test_an_edit_after_the_import_asks_for_a_restart(project, site):
    script = f"""
import evalstore
evalstore.Project().run("lookup")
with open({str(site.path / "acme_system.py")!r}, "a") as file:
    file.write("LIMIT = 1")
evalstore.Project().run("lookup", reuse="lookup")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True)
    assert "has changed since it was imported" in done.stderr


def test_a_changed_importer_makes_a_new_run(project, site):
    (project.path / "evalstore.toml").write_text(EXACT)
    (project.path / "cases.jsonl").unlink()
    project.cli("import", "nightly.acme", "--as", "old")
    # The inputs and the outputs stay the same, and they are all else that an import's ID covers.
    site.edit("acme_importer.py", "expected=label", "expected=answer")
    project.cli("import", "nightly.acme", "--as", "new")
    assert "1/2" in project.cli("score", "old").stdout
    assert "2/2" in project.cli("score", "new").stdout


RUN_LOOKUP, RUN_HOSTED, SCORE_LOG = ("run", "lookup"), ("run", "hosted"), ("score", "nightly.acme")


@pytest.mark.parametrize(
    ("file", "old", "new", "command", "problem"),
    [
        ("acme_system.py", "import json", "import absent", RUN_LOOKUP, "cannot be imported: ModuleNotFoundError"),
        ("acme_system.py", "import json", "raise SystemExit(0)", RUN_LOOKUP, "cannot be imported: SystemExit"),
        ("acme_system.py", '["answers"]', '["table"]', RUN_LOOKUP, "cannot load the system lookup: KeyError"),
        ("acme_system.py", "Caller(answer, is_async=False)", "answer", RUN_LOOKUP, "must return a Caller"),
        ("acme_provider.py", '("ACME_API_KEY",)', '"ACME_API_KEY"', RUN_HOSTED, "is not a Provider"),
        ("acme_provider.py", "def response", "def reply", RUN_HOSTED, "is not a Provider"),
        ("acme_provider.py", "messages[-1]", "messages[9]", RUN_HOSTED, "cannot make a request: IndexError"),
        ("acme_provider.py", '"x-acme-key": key', '"x": int(key)', RUN_HOSTED, "cannot make its headers"),
        ("acme_importer.py", "def read", "def load", SCORE_LOG, "is not a module or an object with"),
        ("acme_importer.py", "log.format", "log.ending", SCORE_LOG, "cannot tell whether it reads nightly.acme"),
        ("acme_importer.py", 'split("|")', 'split(",")', SCORE_LOG, "cannot read nightly.acme: ValueError"),
        ("acme_importer.py", "TrialResult(output=answer)", "answer", SCORE_LOG, "whose result is a TrialResult"),
        ("acme_importer.py", "output=answer", "output=answer, cost=-1", SCORE_LOG, "$.cost"),
        (f"{INFO}/entry_points.txt", "faq = ", "faq = other:load\nfaq = ", RUN_LOOKUP, "has the same name as"),
    ],
)
def test_a_broken_plugin_is_named(project, site, file, old, new, command, problem):
    site.edit(file, old, new)
    message = error_of(project, *command)
    assert message.startswith("error: the plug-in ") and problem in message and KEY not in message


def test_a_reply_that_a_plugin_misreads_stops_the_run(project, site):
    site.edit("acme_provider.py", 'input_tokens=reply["read"]', 'input_tokens="many"')
    assert "the plug-in acme cannot read a reply" in error_of(project, "run", "hosted", status=4)
    assert project.store.refs.get("hosted") is None


def test_two_importers_must_not_read_one_log(project, site):
    site.edit(f"{INFO}/entry_points.txt", "acme = acme_importer", "acme = acme_importer\nrival = acme_importer")
    assert "several plug-ins would read nightly.acme: acme, rival" in error_of(project, *SCORE_LOG)


def test_an_unknown_type(project):
    project.edit("evalstore.toml", 'type = "faq"', 'type = "faqs"')
    assert 'no plug-in adds the type "faqs"\nhint: did you mean faq?' in error_of(project, *RUN_LOOKUP)
    project.edit("evalstore.toml", 'type = "faqs"', 'type = "python"')
    assert "type names a plug-in" in error_of(project, *RUN_LOOKUP)


def test_built_in_names_do_not_look_for_plugins(model, site):
    site.write(f"{INFO}/entry_points.txt", "[other]\nan entry that cannot be parsed")
    project = model()
    project.write("outputs.jsonl", [{"id": "c0", "output": "0"}])
    for command in (["run"], ["status"], ["score", "outputs.jsonl"]):
        project.cli(*command)
    project.edit("evalstore.toml", "vllm/", "acme/")
    assert "entry_points.txt is damaged" in error_of(project, "run")


def test_a_pin_verifies_where_its_plugin_is_not_installed(folder):
    folder.project(2).imported("baseline", {"c0": "0", "c1": "1"})
    folder.api.report("baseline", "baseline", pin="v1")
    folder.edit("evalstore.toml", "exact", "gone")
    assert folder.api.verify("v1").ok and folder.api.verify().ok and folder.api.gc(dry_run=True).dry_run
    with pytest.raises(InputError, match='no scorer of type "gone"'):
        folder.api.score("baseline")
