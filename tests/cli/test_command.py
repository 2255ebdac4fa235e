import ast
import contextlib
import os
import pty
import shlex
import subprocess
from typing import get_args

import pytest
import typer

import evalstore
from evalstore.analysis.frontier import AXES
from evalstore_cli.app import build_app
from evalstore_cli.options import AxisOption
from evalstore_cli.sections import SECTIONS
from harness import COMMAND, REPOSITORY, answers

pytestmark = pytest.mark.slow


def test_version_and_help(folder):
    assert folder.cli("--version").stdout == f"evalstore {evalstore.__version__}\n"
    listed = folder.cli("--help").stdout
    assert all(f"  {name} " in listed for section in SECTIONS.values() for name in section)


def test_each_example_in_the_help_is_a_valid_command():
    cli = build_app()
    top = typer.Context(cli)
    for name in cli.list_commands(top):
        command = cli.get_command(top, name)
        program, own, *arguments = shlex.split(command.epilog.partition("Example: ")[2])
        assert (program, own) == ("evalstore", name) and not command.make_context(name, arguments, top).args


def test_every_error_says_what_to_do():
    files = [
        path for package in ("evalstore", "cli", "refs", "objects") for path in (REPOSITORY / package).rglob("*.py")
    ]
    calls = [
        (path.name, node.lineno, len(node.args))
        for path in files
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "InputError"
    ]
    assert len(calls) > 100 and [call for call in calls if call[2] < 2] == []


def test_json_has_the_promised_keys(triage):
    score, diff = triage.json("score", "candidate"), triage.json("diff", "baseline", "candidate")
    assert (score["run"], score["cases"]) == (diff["candidate"], 99) and diff["baseline"].startswith("baseline-")
    assert {"mean", "interval", "errors"} <= score["measures"]["correct"].keys()
    assert {"baseline", "candidate", "difference", "interval", "better", "worse"} <= diff["measures"]["correct"].keys()
    assert {"ok": True, "faults": [], "not_checked": []}.items() <= triage.json("verify").items()


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("cases", "thin"),
        ("run candidate --limit 3", "3 in dev"),
        ("score baseline candidate --by channel --bootstrap", "88/99"),
        ("diff -p --outputs --by critical", "replies changed in"),
        ("diff candidate baseline", "−0.101"),
        ("show T-3", 'picked "billing"'),
        ("blame T-3", "unchanged since"),
        ("status", "up to date"),
        ("log", "correct 0.889"),
        ("ref", "candidate-"),
        ("cat candidate:candidate.py", "def route"),
        ("report", "# Evaluation report"),
        ("gate --by channel", "verdict: ship"),
        ("repeats --by critical", "pass^k"),
        ("power", "cases can show an effect of"),
        ("power --variance 1/9 --effect 0.03", "969 cases"),
        ("amend candidate --case T-3 --output account -m why", "87/99"),
    ],
)
def test_each_command_prints_text_and_json(triage, line, printed):
    assert printed in triage.cli(*line.split()).stdout
    assert isinstance(triage.json(*line.replace("account", "shipping").split()), dict)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dif", "did you mean diff?"),
        ("score candidat3", "did you mean candidate?"),
        ("run", "several systems"),
        ("show T-999", "there is no case"),
        ("score --split hodlout", "did you mean holdout?"),
        ("diff --split holdout", "share no current case"),
        ("import nowhere.csv --as a", "no such file"),
        ("amend candidate --case T-3 --output x", "--note"),
        ("ref ../x candidate", "cannot be a name"),
        ("init", "overwrites nothing"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(triage, line, message):
    done = triage.cli(*line.split(), status=2)
    assert (
        done.stdout == "" and done.stderr.startswith("error: ") and message in done.stderr and "\nhint: " in done.stderr
    )


def test_a_fault_exits_1(triage):
    triage.store.refs.move("lost", "0" * 64)
    assert "points to nothing" in triage.cli("verify", status=1).stdout


def test_what_a_system_prints_stays_off_stdout(folder):
    folder.project(
        2, app="import os\nprint('loading')\ndef answer(text):\n    os.system('echo noise')\n    return text"
    )
    assert folder.json("run")["measures"]["correct"]["mean"] == 1


def test_an_output_cannot_steer_the_terminal(folder):
    folder.project(1).imported("baseline", answers(1))
    folder.imported("candidate", {"c0": "\x1b[2J[bold]\r\x07\ud835\0\u202e"})
    for line in ("show c0", "diff --outputs", "blame c0", "report"):
        printed = folder.cli(*line.split()).stdout
        assert "[bold]" in printed and "x1b" in printed and not set(printed) & set("\x1b\x07\0\u202e")


def test_a_terminal_gets_a_progress_bar(minimal):
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "run"], cwd=minimal.path, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while block := os.read(ours, 4096):
            shown += block
    assert b"4/4" in shown


def test_writers_and_readers_at_once_all_succeed(minimal):
    processes = [minimal.start(command) for command in ("run", "run", "log", "run", "verify", "run")]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 6, errors
    assert len(minimal.api.log("app").runs) == 4 and minimal.api.verify().ok


def test_no_command_prints_the_help(folder):
    assert folder.cli().stdout == folder.cli("-h").stdout


def test_every_axis_is_a_choice():
    choices, _ = get_args(get_args(AxisOption)[0])
    assert get_args(choices) == AXES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frontier", "Missing argument 'RUN'"),
        ("show", "Missing argument 'CASE'"),
        ("export candidate", "Missing option '--out'"),
        ("run --repeats 0", "'--repeats'"),
        ("run --limit few", "'--limit'"),
        ("view --port 65536", "'--port'"),
        ("run --timeout 0", "'--timeout'"),
        ("run --max-cost much", "'--max-cost'"),
        ("score --format pdf", "'--format'"),
        ("frontier a --axis size", "'--axis'"),
        ("frontier a --require cost", "write AXIS=NUMBER"),
        ("power --effect large", "large is not a number"),
        ("cases --field input", "--field takes PART=COLUMN"),
        ("feedback --input x", "give either FILE, or --input with --source"),
        ("status --verbose", "No such option"),
    ],
)
def test_a_bad_parameter_exits_2_and_points_to_the_commands_help(folder, line, message):
    error, hint = folder.cli(*line.split(), status=2).stderr.splitlines()
    assert error.startswith("error: ") and message in error
    assert hint == f"hint: see evalstore {line.split()[0]} --help"


@pytest.mark.parametrize("text", ["007", "1.10", "true", " [bold]x[/bold] ", "caf\udce9"])
def test_an_options_text_arrives_as_it_was_typed(folder, text):
    folder.project(1).imported("baseline", answers(1))
    folder.cli("amend", "baseline", "--case", "c0", "--output", text, "-m", "why")
    assert folder.trial(run="baseline").output == text


def test_ctrl_c_exits_4(folder):
    folder.project(1)
    folder.write("slow.py", "import os, signal\ndef grade(output):\n    os.kill(os.getpid(), signal.SIGINT)")
    folder.imported("baseline", answers(1))
    folder.write("evalstore.toml", '[scorers.slow]\ntype = "python"\npython = "slow:grade"')
    process = folder.start("score", "baseline")
    assert (process.communicate(), process.returncode) == (("", "\nerror: interrupted\n"), 4)
