"""The package as users get it, in an environment of its own."""

import json
import os
import shutil
import subprocess
import sys
from urllib.request import urlopen

import pytest

from harness import REPOSITORY

pytestmark = pytest.mark.install


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{REPOSITORY.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", folder, REPOSITORY)
        [source] = folder.glob("*.whl")
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "-q", source)
    return folder / "venv/bin"


def test_the_loop_on_the_example(programs):
    printed = run("bash", REPOSITORY / "docs/demo.sh", env=os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"})
    assert "79/101" in printed and printed.splitlines()[-1].startswith("ok: ")


def test_the_viewer_and_the_html_report_are_in_the_package(programs):
    for words in (["init"], ["run", "baseline", "candidate"], ["report", "--out", "r.html"]):
        run(programs / "evalstore", *words)
    command = [programs / "evalstore", "view", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base, query = process.stdout.readline().split()[-1].split("?")
            for path, part in (("compare", b"88/99"), ("static/viewer.js", b"keydown"), ("page.css", b"forest")):
                assert part in urlopen(f"{base}{path}?{query}").read()
        finally:
            process.terminate()


def test_the_loop_on_gsm8k(programs, data, tmp_path):
    evalstore = programs / "evalstore"
    shutil.copyfile(data / "gsm8k/cases.jsonl", "cases.jsonl")
    (tmp_path / "evalstore.toml").write_text("[scorers.correct]\ntype = 'number'\nextract = 'A:\\s*(.+)'")
    run(evalstore, "import", data / "gsm8k/175b_finetuning.jsonl", "--as", "baseline")
    run(evalstore, "import", data / "gsm8k/175b_verification.jsonl", "--as", "candidate")
    assert "369/659" in run(evalstore, "report", "--split", "holdout", "--pin", "v1")
    assert json.loads(run(evalstore, "verify", "--json"))["checked"]["reports"] == 1
