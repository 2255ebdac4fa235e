import re
import shutil
import zlib

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from evalstore import InputError
from evalstore.reports.report import RENDERER_VERSIONS, ReportInputs, render, stored_pair
from harness import EXACT, Folder, answers, numbered


def test_a_report_names_its_runs_versions_and_every_moved_case(triage):
    report = triage.api.report()
    diff, opening = report.diff, report.markdown.partition("## Measures")[0]
    facts = (diff.baseline, diff.candidate, "recorded", "dev", diff.dataset_version, diff.baseline_info.inputs_version)
    assert all(fact in opening for fact in facts)
    moved = report.markdown.partition("## Cases that moved")[2]
    assert all(f"| {case} " in moved for case in diff.measures["correct"].better + diff.measures["correct"].worse)


def test_the_bytes_depend_on_no_folder_locale_zone_or_name(triage, tmp_path):
    first = triage.cli("report", "baseline", "candidate", "--pin", "one").stdout
    shutil.copytree(triage.path, tmp_path / "copy", ignore=shutil.ignore_patterns("cache"))
    other = Folder(tmp_path / "copy")
    other.api.ref("renamed", "candidate")
    env = {"TZ": "Asia/Kathmandu", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONHASHSEED": "5"}
    other.cli("report", "baseline", "renamed", "--pin", "two", "--out", "r.md", env=env)
    assert (other.path / "r.md").read_bytes() == first.encode() == other.api.cat("one")


def test_a_pin_outlives_edits_and_never_moves(triage):
    pinned = triage.api.report(pin="v1")
    triage.edit("cases.jsonl", '"expected": "billing", "split": "dev"', '"expected": "account", "split": "dev"')
    triage.edit("evalstore.toml", "scorers.correct", "scorers.routed")
    with pytest.raises(InputError, match="a pin never moves"):
        triage.api.report(pin="v1")
    assert triage.api.cat("v1").decode() == pinned.markdown
    result = triage.api.verify("v1")
    assert (result.ok, result.not_checked, result.checked["reports"]) == (True, [], 1)


def test_a_pin_needs_every_current_case(folder):
    folder.project(2, app="def answer(text): return text").api.run(ref="baseline")
    folder.write("cases.jsonl", numbered(3))
    folder.api.run()
    assert "Incomplete: the baseline leaves out 1 case" in folder.api.report().markdown
    with pytest.raises(InputError, match="hint: evalstore run app --as baseline"):
        folder.api.report(pin="v1")


def test_a_pin_holds_a_python_scorers_values_and_verify_runs_no_code(folder):
    folder.project(2, '[scorers.own]\ntype = "python"\npython = "own:check"')
    folder.write("own.py", "def check(output, expected): return output == expected")
    folder.imported("baseline", answers(2))
    folder.imported("candidate", answers(2, wrong={1}))
    folder.api.report(pin="v1")
    folder.write("own.py", "raise SystemExit")
    result = folder.api.verify("v1")
    assert result.ok and result.checked["reports"] == 1 and "scorer own" in result.not_checked[0].reason


@pytest.mark.parametrize("text", ["<script>x</script>", "a | b", "`x`", "[a](b)", "![a](b)", "**x** _y_", "\\", "&lt;"])
def test_an_output_stays_text(folder, text):
    folder.project(1).imported("baseline", answers(1))
    folder.imported("candidate", {"c0": text})
    tokens = MarkdownIt("commonmark").enable("table").parse(folder.api.report().markdown)
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.type == "inline"]
    assert [("text", text)] in cells


def test_cost_and_time_are_as_recorded(folder):
    rows = [{"id": f"c{n}", "output": "0", "cost": 0.25, "latency": n + 1} for n in range(4)]
    folder.project(4).imported("baseline", answers(4))
    folder.imported("candidate", rows)
    markdown = folder.api.report().markdown
    assert "| Cost | unknown | \\$1.00 |" in markdown and "| unknown | 10.000 s |" in markdown


def test_an_html_report_is_reproducible_and_pins_and_verifies(triage, tmp_path):
    triage.cli("report", "--out", "r.html", "--pin", "v1")
    first = (triage.path / "r.html").read_bytes()
    assert first.startswith(b"<!doctype html>") and b"<svg" in first and b"<script" not in first and b"://" not in first
    assert all(f">{case}".encode() in first for case in triage.api.diff().measures["correct"].worse)
    triage.api.bundle(["v1"], tmp_path / "v1.bundle")
    assert type(triage.api).clone(tmp_path / "v1.bundle", tmp_path / "clone")[0].cat("v1") == first
    shutil.copytree(triage.path, tmp_path / "copy", ignore=shutil.ignore_patterns("cache"))
    env = {"TZ": "Asia/Kathmandu", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONHASHSEED": "5"}
    assert Folder(tmp_path / "copy").cli("report", "--format", "html", env=env).stdout.encode() == first
    assert triage.api.report().markdown.startswith("# ")
    assert triage.json("verify", "r.html")["checked"]["reports"] == 1 and triage.api.verify().checked["reports"] == 2
    triage.edit("r.html", "88/99", "98/99")
    assert "the file was edited" in triage.cli("verify", "r.html", status=1).stdout


@pytest.mark.parametrize(("form", "version", "checksum"), [("markdown", 3, 95243261), ("html", 2, 2753625263)])
def test_a_change_to_a_layout_raises_its_version(folder, form, version, checksum):
    """Otherwise `verify` would take every older pin for a forged one."""
    cases = [case | {"topic": "ab"[n % 2], "critical": n == 1} for n, case in enumerate(numbered(8))]
    folder.project(cases).imported("baseline", answers(8, wrong={0}))
    folder.imported("candidate", answers(8, wrong={1, 2}) | {"c2": "<b>"})
    text = re.sub(rb"[0-9a-f]{64}", b"", folder.api.report(format=form).content)
    assert (RENDERER_VERSIONS[form], zlib.crc32(text)) == (version, checksum)


def test_both_sides_are_in_one_form_and_failed_rules_come_first(folder):
    human = '[scorers.safe]\ntype = "human"\nreason = "Safe?"\nrisk = "low"\n'
    systems = '[systems.baseline]\npython = "app:old"\n[systems.candidate]\npython = "app:new"\n'
    app = "def old(text): return text\ndef new(text, trial): return text * (trial == 1)"
    folder.project(20, EXACT + human + systems, app)
    for system in ("baseline", "candidate"):
        folder.api.run(system, repeats=2)
    page = folder.api.report(format="html").content.decode()
    assert "is 0.500 for the candidate, against 1.000 for" in page and "20/20</td>" not in page
    assert "<strong>safe</strong> is not yet known for either run." in page
    assert page.index("<li>Not met") < page.index("<li>Open")
    assert "<td>1.000</td><td>0.500</td>" in folder.api.diff()._repr_html_()


def test_the_opening_says_how_many_cases_it_leaves_out(folder):
    folder.project(2).imported("baseline", answers(2))
    folder.imported("candidate", [{"id": "c0", "output": "a"}, {"id": "c1", "error": "down", "fault": "network"}])
    assert b"for the baseline, leaving out 1 case with an unknown." in folder.api.report(format="html").content


def test_a_notebook_shows_tables(folder):
    folder.project(numbered(2, topic="<i>")).imported("baseline", answers(2))
    outcome = folder.imported("candidate", answers(2, wrong={1}))
    assert "<td>1/2</td><td>0.500</td>" in outcome.score._repr_html_()
    assert outcome._repr_html_() == outcome.score._repr_html_() + outcome.diff._repr_html_()
    shown = folder.api.diff(by=["topic"])._repr_html_()
    assert "<td>2/2</td><td>1/2</td><td>−0.500</td>" in shown and "topic = &lt;i&gt;" in shown and "<i>" not in shown


@pytest.mark.parametrize(
    ("margin", "errors", "words"),
    [
        (0.1, 0, "], that may be worse than the margin"),
        (0, 0, "can show that a difference of zero is above zero"),
        (0.1, 9, "it turns on 9 errors"),
        (0.1, 0, "when all the slices are allowed for"),
    ],
)
def test_the_first_layout_keeps_its_words(folder, margin, errors, words):
    folder.project(numbered(20, topic="a"), f"{EXACT}\n[gate]\nmargin = {{ correct = {margin} }}\n")
    rows = [{"id": f"c{n}", "error": "down"} if n < errors else {"id": f"c{n}", "output": str(n)} for n in range(20)]
    folder.imported("baseline", rows)
    folder.imported("candidate", answers(20))
    report, objects = folder.api.report(by=["topic"]), folder.store.objects
    inputs = replace(objects.load(report.inputs, "report-inputs", ReportInputs), renderer=2)
    assert words in render(stored_pair(objects, inputs), inputs)[0].decode() and words not in report.markdown
