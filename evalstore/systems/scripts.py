"""Finds the program that a command names, and the project's scripts that it runs."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from evalstore.systems.modules import ProjectModules
from evalstore.text import lazy_pattern
from evalstore_objects import InputError

# What comes before a name, such as "$HERE/", is passed over.
_SCRIPT = lazy_pattern(
    r"(?<![\w$./-])(?:\$\w+)?([\w./-]+\.(?:py|sh|bash|[cm]?js|ts|rb|pl|awk|jq)|\./[\w/-]+)(?![\w./-])"
)
_MODULE = lazy_pattern(r"python[\d.]* +-m +([\w.]+)")
_VARIABLE = lazy_pattern(r"""(?:\$\{?|environ(?:\.get\(|\[)["']|getenv\(["']|process\.env\.)([A-Z][A-Z0-9_]*)""")


def find_program(root: Path, program: str, owner: str) -> str:
    if found := shutil.which(root / program if os.path.dirname(program) else program):
        return str(found)
    if (root / program).is_file():
        raise InputError(f"{owner}: {program} cannot be run", f"use ./ before its name, and chmod +x {program}")
    raise InputError(f"{owner}: the program {program} was not found", "paths start at the project's folder")


def follow_scripts(modules: ProjectModules, argv: list[str]) -> None:
    """Adds the Python scripts that a command names, and what they import."""
    names = [word for word in argv if word.endswith(".py")]
    if "-m" in argv[:-1]:
        module = argv[argv.index("-m") + 1].replace(".", "/")
        names += (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")
    scripts = [modules.root / name for name in names if os.path.isfile(modules.root / name)]
    for script in scripts:
        modules.source(script)
    modules.follow_imports(*(script.parent for script in scripts))


def scripts_behind(root: Path, words: list[str]) -> dict[Path, bytes]:
    """The project's scripts that these words name, as after `sh -c`, and those that the scripts name or import."""
    modules = ProjectModules(root)
    waiting = [(root, " ".join(words))]
    while waiting:
        folder, text = waiting.pop()
        names = {*_SCRIPT.findall(text), *(f"{name.replace('.', '/')}.py" for name in _MODULE.findall(text))}
        for path in {
            Path(os.path.abspath(each)) for name in names for each in (root / name, folder / name.lstrip("/"))
        }:
            if path not in modules.sources and os.path.isfile(path) and modules.owns(str(path)):
                waiting.append((path.parent, modules.source(path).decode(errors="replace")))
    modules.follow_imports(*{path.parent for path in modules.sources})
    return modules.sources


def variables_named_in(scripts: Iterable[bytes]) -> set[str]:
    return {name for script in scripts for name in _VARIABLE.findall(script.decode(errors="replace"))}
