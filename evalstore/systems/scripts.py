"""Finds the program that a command names, and the project's scripts that it runs."""

import os
import shutil
from pathlib import Path

from evalstore.systems.modules import ProjectModules
from evalstore_objects import InputError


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
