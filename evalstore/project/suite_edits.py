"""What a change edits besides the system: the gate's rules, the scorers or the labels. Any of them can make it ship."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from evalstore.cases.dataset import Dataset
from evalstore.formats.source import split_part
from evalstore.process.git import git, git_commit
from evalstore.project.config import FILE_NAME, gate_rules, read_config
from evalstore.project.current_cases import CurrentCases
from evalstore.project.opened import OpenProject
from evalstore.runs.record import Run
from evalstore.store.store import scratch_store
from evalstore.text import counted, naturally, some
from evalstore_objects import InputError, canonical


def suite_edits(project: OpenProject, baseline: Run | None, revision: str | None = None) -> list[str]:
    """A sentence for each kind of edit since the `revision`, or else since the baseline's run and its commit."""
    edits: list[str] = []
    if not (project.root / FILE_NAME).is_file():
        return edits
    earlier = None
    if baseline and not revision:
        revision = baseline.record.git.commit if baseline.record.git else None
        if not baseline.has_own_cases:
            earlier = baseline.dataset
    commit = git_commit(project.root, revision) if revision else None
    has_cases = project.cases.exist()
    if earlier and has_cases:
        edits += _case_edits(earlier, project.cases.dataset())
    if commit and (text := git(project.root, "show", f"{commit}:./{FILE_NAME}")) is not None:
        try:
            before, now = _tables(text), _tables((project.root / FILE_NAME).read_text("utf-8"))
            edits += _rule_edits(project, commit, before, now)
            if has_cases and (before.get("cases") != now.get("cases") or _case_files_differ(project, commit)):
                edits += _case_edits(_cases_at(project, commit), project.cases.dataset())
        except (InputError, tomllib.TOMLDecodeError):
            edits.append(f"this change may edit the gate's rules or the labels: those of {commit[:12]} cannot be read")
    return list(dict.fromkeys(edits))


def _tables(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def _rule_edits(project: OpenProject, commit: str, before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    rules = gate_rules(now.get("gate", {}))
    keys = _differing(asdict(gate_rules(before.get("gate", {}))), asdict(rules))
    if rules.spec and _differs(project.root, commit, rules.spec):
        keys.append(rules.spec)
    if keys:
        yield f"this change also edits the gate's rules: {some(keys)}"
    scorers = now.get("scorers", {})
    names = _differing(before.get("scorers", {}), scorers)
    for name, table in scorers.items():
        if name not in names and any(
            _differs(project.root, commit, path) for path in _files_named(project.root, table)
        ):
            names.append(name)
    if names:
        yield f"this change also edits the scorers: {some(names)}"


def _files_named(root: Path, option: Any) -> Iterator[str]:
    """The files that a scorer's table names: a rubric, a schema, a script, or the module of "module:function"."""
    if isinstance(option, str):
        module = option.partition(":")[0].removesuffix(".py").replace(".", "/")
        paths = [option, *option.split(), *([f"{module}.py", f"{module}/__init__.py"] if ":" in option else [])]
        yield from (path for path in paths if os.path.isfile(root / path))
    elif isinstance(option, list | dict):
        for each in option.values() if isinstance(option, dict) else option:
            yield from _files_named(root, each)


def _differing(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [key for key in before | now if before.get(key) != now.get(key)]


def _differs(root: Path, commit: str, path: str) -> bool:
    return bool(git(root, "diff", "--name-only", commit, "--", path))


def _case_files_differ(project: OpenProject, commit: str) -> bool:
    files = [split_part(path)[0] for path in project.cases.local_files().values()]
    # A pattern no longer finds a file that was deleted.
    deleted = git(project.root, "diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", commit, "--") or ""
    if {Path(path).suffix for path in deleted.split("\0") if path} & {file.suffix for file in files}:
        return True
    return bool(files and git(project.root, "diff", "--name-only", commit, "--", *map(str, files)))


def _cases_at(project: OpenProject, commit: str) -> Dataset:
    from evalstore.runs.checkouts import checked_out  # Few changes need it.

    with checked_out(project.root, commit) as (_, root, _):
        return CurrentCases(root, scratch_store(), read_config(root / FILE_NAME), None).dataset()


def _case_edits(before: Dataset, now: Dataset) -> Iterator[str]:
    """Any field but the input is a label, as scorers, slices and blockers may read it. A new case is no edit."""
    if before.version == now.version:
        return
    rows = {case: row for row, case in enumerate(now.ids)}
    fields, cases = [], set[str]()
    for field in dict.fromkeys([*before.columns, *now.columns]):
        if field not in ("id", "input"):
            values = now.table.column(field)
            pairs = zip(before.ids, before.table.column(field), strict=True)
            if own := [case for case, old in pairs if case in rows and not canonical.same(old, values[rows[case]])]:
                fields.append(now.spelling(field))
                cases.update(own)
    if cases:
        count = counted(len(cases), "case")
        yield f"this change also edits the labels of {count} ({some(fields)}): {some(naturally(cases))}"
    if removed := [case for case in before.ids if case not in rows]:
        yield f"this change also removes {counted(len(removed), 'case')}: {some(naturally(removed))}"
