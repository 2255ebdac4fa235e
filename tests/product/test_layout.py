"""What the import contract cannot say of the package."""

import ast
import inspect
import re
import typing
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import import_module

import grimp
import pandas
import polars
import pytest

import evalstore
from harness import REPOSITORY

PACKAGES = ("evalstore", "evalstore_cli", "evalstore_objects", "evalstore_refs")


@pytest.fixture(scope="module")
def graph():
    """Every import, wherever in a module it stands."""
    return grimp.build_graph(*PACKAGES, cache_dir=None)


def test_no_modules_import_one_another_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_no_type_name_is_defined_twice():
    places = defaultdict(list)
    for folder in ("evalstore", "cli", "objects", "refs"):
        for path in (REPOSITORY / folder).rglob("*.py"):
            place = path.relative_to(REPOSITORY)
            if "examples" in place.parts:
                continue
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.ClassDef):
                    places[node.name].append(place)
                elif isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
                    places[ast.unparse(node.target)].append(place)
    assert "Project" in places and "Hash" in places
    assert not {name: found for name, found in places.items() if len(found) > 1}


def test_every_type_that_a_user_receives_is_exported(graph):
    # Annotations name types that their module imports only for the type checker.
    names = {"pandas": pandas, "polars": polars}
    for module in sorted(graph.find_descendants("evalstore")):
        if ".examples" not in module and not module.endswith("agent_entry"):
            found = vars(import_module(module))
            own = {name: each for name, each in found.items() if getattr(each, "__module__", None) == module}
            names = found | names | own

    def types_in(annotation):
        if inspect.isclass(annotation) and annotation.__module__.startswith("evalstore."):
            yield annotation
        for argument in typing.get_args(annotation):
            yield from types_in(argument)

    def given_by(kind):
        def hints(owner):
            return typing.get_type_hints(owner, localns=names | vars(import_module(owner.__module__)))

        for name, annotation in hints(kind).items():
            if not name.startswith("_"):
                yield from types_in(annotation)
        for name, member in inspect.getmembers_static(kind):
            function = member.fget if isinstance(member, property) else member
            if inspect.isfunction(function) and not name.startswith("_") and name != "opened":
                yield from types_in(hints(function).get("return"))

    received, due = set(), [evalstore.Project]
    while due:
        if (kind := due.pop()) not in received:
            received.add(kind)
            due += given_by(kind)
    assert evalstore.Gate in received
    missing = sorted(kind.__name__ for kind in received if getattr(evalstore, kind.__name__, None) is not kind)
    assert not missing, " ".join(missing)


def test_the_architecture_page_shows_the_tree_and_leads_to_real_code():
    page = (REPOSITORY / "docs/architecture.md").read_text("utf-8")
    packages = {path.parent.name for path in REPOSITORY.glob("evalstore/*/__init__.py")}
    assert packages <= set(re.findall(r"^  (\w+)/ ", page, re.MULTILINE))
    for path in re.findall(r"`((?:evalstore|cli)/[\w/.]+)`", page):
        assert (REPOSITORY / path).exists(), path
    places = re.findall(r"`(\w+)` in `(evalstore/[\w/]+\.py)`", page)
    assert places
    for name, path in places:
        assert f"def {name}(" in (REPOSITORY / path).read_text("utf-8")
