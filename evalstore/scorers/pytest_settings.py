"""Keeps an agent from choosing which tests pytest runs."""

import configparser
import tomllib
from typing import Any

from evalstore.store.trees import Changes, File, Files, changed

_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_CHOOSING = ("addopts", "testpaths", "norecursedirs", "python_files", "python_classes", "python_functions")


def without_test_selection(base: Files, changes: Changes) -> Changes:
    """The changes, less those to a file of settings in which they would have pytest run other tests."""
    settings = {path: change for path, change in changes.items() if path.rpartition("/")[2] in _FILES}
    new = changed({}, settings)
    undone = {path for path in settings if _selection(path, base.get(path)) != _selection(path, new.get(path))}
    return {path: change for path, change in changes.items() if path not in undone}


def _selection(path: str, file: File | None) -> Any:
    if file is None:
        return {}
    if file.mode == "link":
        return file
    text = file.content.decode("utf-8-sig", "replace")
    tables: list[Any]
    try:
        if path.endswith(".toml"):
            document = tomllib.loads(text)
            own = document.get("tool", {}).get("pytest", {})
            tables = [document.get("pytest", {}), own, own.get("ini_options", {})]
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            tables = [parser[name] for name in ("pytest", "tool:pytest") if name in parser]
        return {key: table[key] for table in tables for key in _CHOOSING if key in table}
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        # pytest's own reader may make more of it.
        return text if "pytest" in text else {}
