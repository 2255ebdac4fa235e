"""Each shell loads the script as the help says, and is asked what it would offer."""

import os
import shlex
import shutil
import subprocess

import pytest

from harness import COMMAND

pytestmark = pytest.mark.slow

# Each takes the line that was typed from $LINE, and prints one offer on each line.
SCRIPTS = {
    "bash": r"""
        eval "$(evalstore completion bash)"
        read -ra COMP_WORDS <<< "$LINE"
        [[ $LINE == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        read -ra registered <<< "$(complete -p evalstore)"
        "${registered[-2]}" evalstore
        printf '%s\n' "${COMPREPLY[@]}"
    """,
    # zsh completes only in its line editor, so the functions that the script calls there are stood in for.
    "zsh": r"""
        compdef() { registered=$1 }
        _files() { }
        _arguments() { eval "offers=(${${1#*\(\(}%\)\)})"; print -rl -- ${offers%%:*} }
        eval "$(evalstore completion zsh)"
        words=("${(@s: :)LINE}")
        CURRENT=$#words
        $registered
    """,
    "fish": r"""
        evalstore completion fish | source
        complete --do-complete $LINE | string replace --regex '\t.*' ''
    """,
}


@pytest.fixture(params=SCRIPTS)
def offers(request, tmp_path):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    program = tmp_path / "bin" / "evalstore"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)

    def ask(folder, line):
        own = {"LINE": line, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
        command = [shell, "-c", SCRIPTS[shell]]
        done = subprocess.run(command, cwd=folder.path, env=os.environ | own, capture_output=True, text=True)
        assert done.stderr == ""
        return sorted(done.stdout.split())

    return ask


def test_commands_options_refs_and_systems_are_offered(triage, offers):
    triage.api.ref("best", "candidate")
    triage.api.report(pin="beta")
    assert offers(triage, "evalstore di") == ["diff"]
    assert offers(triage, "evalstore diff --b") == ["--bootstrap", "--by"]
    assert offers(triage, "evalstore diff b") == ["baseline", "best", "beta"]
    assert offers(triage, "evalstore diff baseline cand") == ["candidate"]
    assert offers(triage, "evalstore show T-3 --run bes") == ["best"]
    assert offers(triage, "evalstore run ") == ["baseline", "candidate"]
    assert offers(triage, "evalstore report --format h") == ["html"]


def test_outside_a_project_no_ref_is_offered(folder, offers):
    assert offers(folder, "evalstore diff b") == []
