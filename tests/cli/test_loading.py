"""A command imports only what it needs, since start-up is most of a small job's time."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

LIST_MODULES = """
import atexit, sys
atexit.register(lambda: open("modules.txt", "a").write(" ".join([*sys.modules, ""])))
from evalstore_cli.main import main
main()
"""
SLOW = {"aiohttp", "click", "jinja2", "numpy", "pydantic", "rich"}


def loaded_by(folder, *arguments):
    subprocess.run([sys.executable, "-P", "-c", LIST_MODULES, *arguments], cwd=folder.path, check=True)
    return set(folder.read("modules.txt").split())


def within(package, modules):
    return {name.removeprefix(f"{package}.") for name in modules if name.startswith(f"{package}.")}


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_the_help_loads_no_command(folder, option):
    modules = loaded_by(folder, option)
    assert not within("evalstore_cli.commands", modules) and not modules & SLOW
    assert within("evalstore", modules) == {"version", "runner", "runner.heartbeat"}


@pytest.mark.parametrize(
    "line",
    [
        "status",
        "log --all",
        "run candidate --concurrency 2",
        "results candidate --out results.csv",
        "run --help",
        "score candidate --by channel --json",
        "diff baseline candidate --split dev",
        "show T-3 --run baseline --run candidate",
        "run candidate --max-cost 2.5 --dry-run",
        "score candidate --format csv",
        "gate",
        "power",
    ],
)
def test_a_command_loads_no_other_and_nothing_slow(triage, line):
    modules = loaded_by(triage, *line.split())
    assert within("evalstore_cli.commands", modules) == {line.split()[0]} and not modules & SLOW


def test_a_command_loads_only_its_own_description(triage):
    assert within("evalstore.render", loaded_by(triage, "status")) <= {"changes", "document", "notebook", "status"}
