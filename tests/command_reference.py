"""Prints docs/commands.md from the commands' own help."""

import typer

from evalstore_cli.app import build_app
from evalstore_cli.sections import SECTIONS

INTRODUCTION = """\
# Commands

<!-- Written by `make docs` from the commands' help. -->

A RUN is a ref (`candidate`), an earlier value of one (`candidate~2`), a run ID, a unique prefix of an ID or a hash, a
git commit, which stands for the newest run of its files, or the path of [another tool's log](logs.md).

Without `--split`, commands use every case outside `holdout`; `--split all` takes every case. Results go to stdout, and
notices and progress to stderr. `--json` prints the value that the [Python API](python.md) returns.

| Exit status | Meaning |
|---|---|
| 0 | Fine. `diff` and `report` exit 0 on a regression too. |
| 1 | A check failed. |
| 2 | Bad usage or input. |
| 3 | Inconclusive. |
| 4 | The run could not finish. |
"""


def reference():
    cli = build_app()
    top = typer.Context(cli, info_name="evalstore", terminal_width=110)
    parts = [INTRODUCTION]
    for name in (name for section in SECTIONS.values() for name in section):
        context = typer.Context(cli.get_command(top, name), parent=top, info_name=name)
        parts.append(f"## {name}\n\n```text\n{context.get_help()}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
