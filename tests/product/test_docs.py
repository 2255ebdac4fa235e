"""Each page is run from top to bottom in an empty folder.

A `console` block's commands must print what it shows, where … stands for anything and IDs and times may differ.
A block with `title="NAME"` is written to that file. Other `python` blocks are run, and other `toml` blocks are parsed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from command_reference import reference
from evalstore.project.config import read_config
from harness import REPOSITORY, needs_sandbox

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
VARYING = re.compile(r"\b[0-9a-f]{12,}\b|\d{4}-\d\d-\d\d \d\d:\d\d|[\d.]+ ?m?s\b")


def steady(text):
    lines = (" ".join(line.split()) for line in VARYING.sub("#", text).splitlines())
    # The table of latencies is printed only where a call took long enough to notice.
    return "\n".join(line for line in lines if not re.fullmatch(r"|baseline candidate|p\d\d latency.*", line))


def shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-c", command], env=os.environ | {"PATH": path}, encoding="utf-8", **pipes)


def run_console(block):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        if command.startswith("cd "):
            os.chdir(command[3:])
            continue
        done = shell(command)
        stated = re.search(r"# exits (\d)$", command)
        assert done.returncode == (int(stated[1]) if stated else 0), f"{command}\n{done.stdout}"
        pattern = ".*".join(re.escape(part.strip()) for part in steady(shown).split("…"))
        assert re.fullmatch(pattern, steady(done.stdout), re.DOTALL), f"{command}\n{done.stdout}"


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """Those that GitHub makes of its headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.stem, marks=needs_sandbox if page.stem == "agent" else ()) for page in PAGES]
)
def test_examples(page, tmp_path):
    script = ""
    for language, title, block in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(block, "utf-8")
        elif language == "console":
            run_console(block)
        elif language == "python":
            script += block
        elif language == "toml":
            (tmp_path / "example.toml").write_text(block, "utf-8")
            read_config(tmp_path / "example.toml")
    if script:
        Path("example.py").write_text(script, "utf-8")
        done = shell("python example.py")
        assert done.returncode == 0, done.stdout


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, REPOSITORY / "CHANGELOG.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}


def test_the_manual_stays_short():
    words = sum(len(page.read_text("utf-8").split()) for page in PAGES if page.name != "commands.md")
    assert words <= 25_000


def test_the_command_reference_is_current():
    assert (REPOSITORY / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"
