"""The tests of a promptfoo configuration, as rows: its own, and those of the files that it names."""

import glob
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from evalstore.formats.json_rows import read_json
from evalstore.formats.limits import format_of
from evalstore.text import as_text, naturally, quoted
from evalstore.values import Row
from evalstore_objects import InputError

# A row's keys for the configuration's `defaultTest`, and for a row of a table, whose columns are all variables.
DEFAULTS = "__defaultTest"
TABLE_ROW = "__row"

_DOCUMENTS = (".yaml", ".yml", ".json")
_TABLES = (".csv", ".xlsx")
_MAX_CONFIGURATION_BYTES = 4 << 20


def is_configuration(document: Any) -> bool:
    if not isinstance(document, dict) or not {"tests", "scenarios"} & document.keys():
        return False
    return bool({"defaultTest", "prompts", "providers"} & document.keys() or _references(document))


def tests_of(document: Row, path: Path, name: str, read_rows: Callable[[Path], Iterable[Row]]) -> list[Any]:
    """Paths start at the configuration's folder. `read_rows` reads a file of tests."""
    if document.get("scenarios"):
        raise InputError(f"{name} has scenarios, which evalstore does not read", "write each of them out under tests")
    defaults = document.get("defaultTest")
    if isinstance(defaults, str):
        defaults = read_document(_files(defaults, "defaultTest", path, name)[0], defaults)
    tests: list[Any] = []
    for entry in _as_list(document.get("tests")):
        if not isinstance(entry, str):
            tests.append(entry)
            continue
        for file in _files(entry, "tests", path, name):
            if format_of(file) in _DOCUMENTS:
                tests += _as_list(read_document(file, str(file)))
            elif format_of(file) in _TABLES:
                tests += ({TABLE_ROW: row} for row in read_rows(file))
            else:
                tests += read_rows(file)
    shared = {DEFAULTS: _with_templates(defaults, document)} if defaults else {}
    return [_with_templates(test, document) | shared if isinstance(test, dict) else test for test in tests]


def included_files(path: Path) -> list[Path]:
    """The other files that are read with this one, if it is a configuration."""
    if not _may_name_files(path):
        return []
    try:
        document = read_document(path, str(path))
    except InputError:  # Reading its cases says why.
        return []
    return (
        [file for each in _references(document) for file in _matches(each, path)] if is_configuration(document) else []
    )


def read_document(path: Path, name: str, kind: str | None = None) -> Any:
    """A JSON or YAML file's value. `kind` is the format, where the path's ending does not give it."""
    if (kind or format_of(path)) == ".json":
        return read_json(path, name)
    from evalstore.formats.yaml_rows import read_yaml  # Slow to import.

    return read_yaml(path, name)


def _may_name_files(path: Path) -> bool:
    """Spares most files of cases from being parsed for every command."""
    if path.suffix.lower() not in _DOCUMENTS or not path.is_file() or path.stat().st_size > _MAX_CONFIGURATION_BYTES:
        return False
    data = path.read_bytes()
    return b"tests" in data and any(
        mark in data for mark in (b"file://", b".csv", b".xlsx", b".json", b".yaml", b".yml")
    )


def _references(document: Row) -> list[str]:
    return [each for each in (document.get("defaultTest"), *_as_list(document.get("tests"))) if isinstance(each, str)]


def _matches(reference: str, configuration: Path) -> list[Path]:
    folder, pattern = configuration.parent, reference.removeprefix("file://")
    names = (
        [pattern] if (folder / pattern).is_file() else naturally(glob.glob(pattern, root_dir=folder, recursive=True))
    )
    return [folder / name for name in names if (folder / name).is_file()]


def _files(reference: str, key: str, configuration: Path, name: str) -> list[Path]:
    files = _matches(reference, configuration)
    place = f"{name}: {key} names {quoted(reference)}"
    if not files or any(format_of(file) not in (*_DOCUMENTS, *_TABLES, ".jsonl") for file in files):
        raise InputError(
            f"{place}, but no such YAML, JSON, CSV or Excel file was found",
            "paths start at the configuration's folder; if the tests come from a script or a URL, save them to a file",
        )
    if not _may_name_files(configuration):
        raise InputError(
            f"{place}, but a configuration that names files must be plain UTF-8 text of at most 4 MiB",
            "save it that way, and move the tests that it holds to a file of their own",
        )
    return files


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _with_templates(test: Any, document: Row) -> Any:
    """With the assertion that each `$ref: "#/assertionTemplates/NAME"` stands for."""
    templates = document.get("assertionTemplates")
    if not (isinstance(test, dict) and isinstance(test.get("assert"), list) and isinstance(templates, dict)):
        return test
    known = {f"#/assertionTemplates/{key}": template for key, template in templates.items()}
    return test | {
        "assert": [
            known.get(as_text(each.get("$ref")), each) if isinstance(each, dict) else each for each in test["assert"]
        ]
    }
