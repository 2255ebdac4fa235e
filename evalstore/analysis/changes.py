"""What differs between the settings of two runs, or between a run and the working copy."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from evalstore.analysis.text_diff import line_diff
from evalstore.runs.record import Run
from evalstore.systems.snapshot import Tree
from evalstore.systems.watching.packages import Environment
from evalstore.systems.watching.reads import ABSENT, EVERY, Reads
from evalstore.text import counted, excerpt, some
from evalstore_objects import ObjectStore, canonical

What: TypeAlias = Literal[
    "prompt",
    "model",
    "parameters",
    "system",
    "simulated user",
    "code",
    "files",
    "variables",
    "packages",
    "values",
    "environment",
    "cases",
    "repeats",
    "outputs",
]


_SYSTEM_KEYS = (
    "python",
    "command",
    "benchmark",
    "http",
    "type",
    "plugin",
    "base_url",
    "endpoint",
    "api",
    "tools",
    "tool_results",
    "max_steps",
    "method",
    "headers",
    "body",
    "output",
    "version",
    "harness",
    "sandbox",
    "env",
)


class Change(Struct, frozen=True, omit_defaults=True):
    what: What
    detail: str
    # The changed lines of a text file, where they were asked for.
    patch: list[str] | None = None


def changes_between(before: Run, after: Run, *, patch: bool = False) -> list[Change]:
    changes: list[Change] = []
    if before.settings.definition and after.settings.definition:
        changes += _prompt_changes(before, after, patch)
        changes += definition_changes(before.settings.definition, after.settings.definition)
        changes += _code_changes(before, after, patch)
        changes += simulator_file_changes(after.settings.definition, _unequal(before.files.files, after.files.files))
    elif (old := before.settings.log) and (new := after.settings.log):
        if old.prompt and new.prompt and old.prompt != new.prompt:
            changes.append(_text_change("prompt", "as logged", old.prompt, new.prompt, patch))
        changes += definition_changes(
            *({"model": each.model, "params": each.params, "plugin": each.plugin} for each in (old, new))
        )
    changes += _resolved_changes(before, after)
    if before.settings.inputs != after.settings.inputs:
        asked = (
            f"{counted(run.record.cases, 'case')} in {run.record.split}, inputs {run.settings.inputs[:12]}"
            for run in (before, after)
        )
        changes.append(Change("cases", " → ".join(asked)))
    elif before.dataset.version != after.dataset.version and not before.settings.log and not after.settings.log:
        changes.append(
            Change(
                "cases",
                "the same inputs were asked; labels or other cases differ, and both are scored on the current ones",
            )
        )
    if before.repeats != after.repeats:
        changes.append(Change("repeats", f"{before.repeats} → {after.repeats}"))
    if before.id != after.id:
        for run in (before, after):
            if run.edits:
                changes.append(Change("outputs", f"{some([edit.id for edit in run.edits.edits])} amended in {run.id}"))
    return changes


def _code_changes(before: Run, after: Run, patch: bool) -> Iterator[Change]:
    """What only one of them read is no change, since that depends on the cases too."""
    old, new = (run.settings.reads or Reads() for run in (before, after))
    shown = before.code.files.keys() & after.code.files.keys()
    opened = (old.files.keys() | new.files.keys()) - shown
    trees = [
        Tree({path: name for path, name in run.code.files.items() if path not in opened}, run.code.unstored)
        for run in (before, after)
    ]
    for change in _file_changes(before.objects, "code", trees[0], trees[1], patch):
        path = change.detail.rpartition(", ")[0]
        yield replace(change, what="files") if path in new.files and not path.endswith(".py") else change
    shown |= before.prompt.files.keys() & after.prompt.files.keys()
    if paths := [path for path in _unequal(old.files | old.listings, new.files | new.listings) if path not in shown]:
        yield Change("files", some(paths))
    if names := _unequal(_variables(old, new), _variables(new, old)):
        yield Change("variables", some(names))
    if names := _unequal(old.values, new.values):
        yield Change("values", some(names))
    was, now = (side.dependencies | side.packages for side in (old, new))
    if names := _unequal(was, now):
        yield Change("packages", some([f"{name} {was[name] or 'none'} → {now[name] or 'none'}" for name in names], 4))
    yield from _environment_changes(before.environment, after.environment, names)


def _variables(reads: Reads, other: Reads) -> dict[str, str]:
    """With the other's settings that this one asked for, and did not get."""
    asked = other.variables if EVERY in reads.asked else reads.asked
    return dict.fromkeys(asked, ABSENT) | reads.variables


def _unequal(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in before.keys() & after.keys() if before[name] != after[name])


def _resolved_changes(before: Run, after: Run) -> Iterator[Change]:
    """A name such as a deployment's can come to stand for another model, between runs or within one."""
    old, new = (" and ".join(run.record.resolved_models) for run in (before, after))
    if old and new and old != new and before.settings.model == after.settings.model:
        yield Change("model", f"{before.settings.model or 'it'} resolved to {old}, then to {new}")
        return
    for run in {run.id: run for run in (before, after) if len(run.record.resolved_models) > 1}.values():
        yield Change("model", f"within {run.id}, it resolved to {' and '.join(run.record.resolved_models)}")


def definition_changes(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Change]:
    old, new = _parts(before), _parts(after)
    if any(before.get(key) != after.get(key) for key in ("http", "base_url")):
        del old["system"]["endpoint"], new["system"]["endpoint"]
    for what in old:
        if differing := _differing(old[what], new[what]):
            yield Change(what, ", ".join(differing))
    old_user, new_user = (_user_parts(definition) for definition in (before, after))
    if differing := _differing(old_user, new_user):
        is_simulated = any("system" in definition.get("user", {}) for definition in (before, after))
        yield Change("simulated user" if is_simulated else "system", ", ".join(differing))


def simulator_file_changes(definition: dict[str, Any], changed: Iterable[str]) -> Iterator[Change]:
    """Says which of the changed files are the simulator's, since the scores may have moved for that alone."""
    if paths := sorted({*changed}.intersection(definition.get("user_files", ()))):
        yield Change("simulated user", some(paths))


def simulator_differences(before: Run, after: Run) -> list[str]:
    """What surely sets two runs' simulated users apart. A file that the system may share with its user does not."""
    old, new = before.settings.definition, after.settings.definition
    if not all("system" in definition.get("user", {}) for definition in (old, new)):
        return []
    addresses = dict.fromkeys(("endpoint", "base_url"))
    changed = _unequal(before.files.files, after.files.files)
    own = [path for path in changed if _names_file(new["user"]["system"], path) and not _names_file(new, path)]
    return _differing(_user_parts(old) | addresses, _user_parts(new) | addresses) + own


def _names_file(definition: dict[str, Any], path: str) -> bool:
    """Whether it is one of a system's prompts, its listed files, its script, or its functions' modules."""
    functions = [definition.get("python", ""), *definition.get("tools", ())]
    module = "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    if path.endswith(".py") and any(module.endswith("." + each.partition(":")[0]) for each in functions):
        return True
    named = [definition.get("prompt", ""), definition.get("system_prompt", ""), *definition.get("command", ())]
    named += (each.partition(":")[0] for each in functions)
    return any(fnmatch(path, each.removeprefix("./")) for each in (*named, *definition.get("files", ())))


def _user_parts(definition: dict[str, Any]) -> dict[str, Any]:
    user = dict(definition.get("user", {}))
    simulator = dict(user.pop("system", {}))
    params = simulator.pop("params", {})
    return {**user, **params, **simulator, "endpoint": definition.get("user_endpoint")}


def _parts(definition: dict[str, Any]) -> dict[What, dict[str, Any]]:
    return {
        "model": {"": definition.get("model")},
        "parameters": {"order of fields": definition.get("schema_order"), **definition.get("params", {})},
        "system": {key: definition.get(key) for key in _SYSTEM_KEYS},
    }


def _differing(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return "none" if value is None else excerpt(value, 80)

    keys = [key for key in sorted(before | after) if not canonical.same(before.get(key), after.get(key))]
    return [f"{key} {shown(before.get(key))} → {shown(after.get(key))}".lstrip() for key in keys]


def _prompt_changes(before: Run, after: Run, patch: bool) -> Iterator[Change]:
    old, new = before.prompt, after.prompt
    if len(old.files) == len(new.files) == 1 and old.files.keys() != new.files.keys():
        # Another file in the same role is still one prompt against another.
        label = " → ".join([*old.files, *new.files])
        old, new = (
            Tree(dict.fromkeys([label], *tree.files.values()), [label] if tree.unstored else []) for tree in (old, new)
        )
    return _file_changes(before.objects, "prompt", old, new, patch)


def _file_changes(objects: ObjectStore, what: What, before: Tree, after: Tree, patch: bool) -> Iterator[Change]:
    unstored = {*before.unstored, *after.unstored}
    for path in sorted(before.files | after.files):
        old, new = before.files.get(path), after.files.get(path)
        if old == new:
            continue
        event = "changed" if old and new else "added" if new else "removed"
        contents = [] if path in unstored else [objects.get(name, "file") if name else b"" for name in (old, new)]
        if not contents or any(b"\0" in content for content in contents):
            yield Change(what, f"{path}, {event}")
            continue
        change = _text_change(
            what, path, contents[0].decode(errors="replace"), contents[1].decode(errors="replace"), patch
        )
        yield change if old and new else Change(what, f"{path}, {event}", change.patch)


def _text_change(what: What, label: str, before: str, after: str, patch: bool) -> Change:
    lines = line_diff(before, after)
    added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
    return Change(what, f"{label}, +{added} −{removed}", lines if patch else None)


def _environment_changes(before: Environment | None, after: Environment | None, told: list[str]) -> Iterator[Change]:
    if before and after and before != after:
        old, new = ({"Python": side.python, "platform": side.platform, **side.packages} for side in (before, after))
        for name in told:
            old[name] = new[name] = ""
        if differing := _differing(old, new):
            yield Change("environment", some(differing, 4))
