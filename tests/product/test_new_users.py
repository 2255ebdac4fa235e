"""Three jobs that a new user comes with, and the stumbles that each must be free of."""

import shlex
import subprocess

import openpyxl
import pytest

from harness import EXACT, Folder, answers, numbered

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("names", [["Question", "Correct Answer"], ["Frage", "Antwort"]])
def test_a_spreadsheet_with_a_title_and_notes_becomes_a_project_that_takes_bugs(folder, names):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Quiz", "2026"], [], ["No.", "Topic", *names, "Notes"]):
        sheet.append(row)
    for n in range(25):
        sheet.append([n, "sums", f"What is {n} + 1?", n + 1, *["checked"] * (n == 3)])
    book.save(folder.path / "quiz.xlsx")
    assert "What is 0 + 1?\n  expected   1\n" in folder.cli("init", "--from", "quiz.xlsx").stdout
    folder.cli("feedback", "--input", "What is 2 + 2?", "--expected", "4", "--source", "a bug")
    assert folder.api.cases().cases == 26


def test_a_baseline_is_never_renewed_with_the_candidates_code(folder):
    folder.project(30, app="def answer(text): return text").api.run(ref="baseline")
    folder.write("app.py", "def answer(text): return 'wrong'")
    folder.api.run()
    folder.write("cases.jsonl", numbered(31))
    assert "--as baseline --at THE_COMMIT_THAT_HAS_IT" in folder.cli("gate", status=2).stderr
    folder.write("app.py", "def answer(text): return text")
    folder.commit()
    folder.api.run(ref="baseline")
    folder.write("app.py", "def answer(text): return 'wrong'")
    folder.write("cases.jsonl", numbered(32))
    for command in folder.cli("gate", status=2).stderr.partition("hint: ")[2].split("&&"):
        assert folder.json(*shlex.split(command)[1:])["info"]["reused"] in (30, 31)
    folder.cli("gate", status=1)


def test_an_older_commit_is_priced_as_today(model):
    project = model()
    project.commit()
    project.edit("evalstore.toml", "base_url", "prices = { input = 1, output = 1 }\nbase_url")
    assert project.api.run(at="HEAD", max_cost=5).cases == 1


def test_logs_alone_say_how_many_more_cases_would_settle_it(folder):
    for name, wrong in (("a", range(4)), ("b", [0, 9]), ("c", range(40))):
        folder.write(
            f"{name}.jsonl", [case | {"scores": {"ok": n not in wrong}} for n, case in enumerate(numbered(50))]
        )
    assert "+0.040 in ok: about 433 more cases would settle it" in folder.cli("power", "a.jsonl", "b.jsonl").stdout
    assert "these cases settle it" in folder.cli("power", "c.jsonl", "b.jsonl", "--effect", "5%").stdout
    assert "larger than the range" in folder.cli("power", "a.jsonl", "b.jsonl", "--effect", "5", status=2).stderr
    assert "next:" not in folder.cli("report", "a.jsonl", "b.jsonl", "--out", "r.html").stdout


def test_an_auditor_rebuilds_traces_and_catches_a_change(folder, tmp_path):
    cases = [case | {"split": "holdout", "critical": n == 1} for n, case in enumerate(numbered(5))]
    folder.project(cases, EXACT + '[scorers.own]\ntype = "python"\npython = "own:check"')
    folder.write("own.py", "def check(output): return output != '3'")
    folder.imported("baseline", answers(5))
    folder.imported("candidate", answers(5, wrong={1}))
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    auditor = Folder(tmp_path / "auditor")
    auditor.write("allowed", f"sender@example.invalid {(tmp_path / 'key.pub').read_text()}")
    sent = folder.api.report(split="holdout", pin="v1", out=auditor.path / "r.md")
    assert "evalstore report v1" in folder.cli("report", "--split=holdout", "--pin=v1", "--out=r.html", status=2).stderr
    folder.api.report("v1", out=auditor.path / "r.html")
    folder.api.sign("v1", tmp_path / "key")
    folder.api.bundle(["v1"], auditor.path / "v1.bundle")
    signed = ("--signers", "allowed", "--require-signature")
    printed = auditor.cli("verify", "v1.bundle", "r.md", "r.html", *signed).stdout
    assert "v1: do not ship\n" in printed and sent.hash in printed and "signed: r.html" in printed
    assert "is a public key" in auditor.cli("verify", "v1.bundle", "--signers", "../key.pub", status=2).stderr
    auditor.edit("r.md", "do not ship", "ship")
    printed = auditor.cli("verify", "v1.bundle", "r.md", *signed, status=1).stdout
    assert '"**Verdict: ship**" for "**Verdict: do not ship**"' in printed and "signed: r.md" not in printed

    auditor.write("cut.bundle", (auditor.path / "v1.bundle").read_bytes()[:-9])
    auditor.cli("clone", "cut.bundle", "audit", status=2)
    auditor.cli("clone", "v1.bundle", "audit")
    audit = Folder(auditor.path / "audit")
    assert audit.cli("report", "v1").stdout == audit.cli("report").stdout == sent.markdown
    assert audit.json("gate", status=1)["reasons"] == sent.reasons and audit.api.diff().measures == sent.diff.measures
    checks = audit.api.show("c3").runs[1].trials[0].checks
    assert (checks["correct"].evidence, checks["own"].value) == ('found "3", expected "3"', 0)
    audit.api.export(sent.diff.candidate, audit.path / "copy")
    audit.edit("copy/outputs.jsonl", '"wrong"', '"1"')
    assert "this store's run in c1" in audit.cli("verify", "copy", status=1).stdout

    folder.api.amend("candidate", {"c1": "1"}, note="it was meant well")
    folder.store.pins.drop("v1")
    folder.api.report(split="holdout", pin="v1")
    folder.api.bundle(["v1"], auditor.path / "other.bundle")
    printed = auditor.cli("verify", "other.bundle").stdout
    assert (
        "not signed by a key that you trust" in printed and "it was meant well" in printed and sent.hash not in printed
    )
    assert "not the v1 of this store" in audit.cli("verify", "../other.bundle", status=1).stdout
