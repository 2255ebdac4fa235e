import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstore import InputError, Project
from harness import Folder
from strategies import ids, json_values


@pytest.fixture
def other(tmp_path):
    return Folder(tmp_path / "other")


def test_an_export_comes_back_as_the_same_run_with_its_lineage(minimal, other):
    first = minimal.api.run(repeats=2, note="first")
    amended = minimal.api.amend("app", {"japan": "Kyoto"}, trial=2, note="as it was said")
    minimal.api.export("app", minimal.path / "out")
    assert '{"id": "japan", "trial": 2, "output": "Kyoto"' in minimal.read("out/outputs.jsonl")
    assert other.api.import_run(minimal.path / "out", "got").info == amended.info
    assert other.api.cat(f"{first.run}:prompt.md").decode() == minimal.read("prompt.md")
    assert other.api.verify().ok and minimal.api.verify(minimal.path / "out").ok


@settings(max_examples=20)
@given(st.dictionaries(ids, st.tuples(json_values, json_values), min_size=1, max_size=3))
def test_any_values_survive_an_export(cases):
    rows = [{"id": case, "input": value, "Extra": extra} for case, (value, extra) in cases.items()]
    with tempfile.TemporaryDirectory() as root:
        project = Project(root, cases=rows, systems={"app": lambda value: value})
        run = project.run()
        project.export("app", f"{root}/out")
        assert Project(f"{root}/other").import_run(f"{root}/out").info == run.info


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("outputs.jsonl", "Sydney", "Canberra"),
        ("outputs.jsonl", '{"id": "japan"', '{"trial": 9, "id": "japan"'),
        ("cases.jsonl", "Canberra", "Sydney"),
        ("files/prompt.md", "one word", "two words"),
        ("run.json", '"origin": "recorded"', '"origin": "imported"'),
        ("run.json", '"id": "app-', '"id": "best-'),
        ("run.json", '"cases": 4', '"cases": 3'),
        ("run.json", "{", ""),
    ],
)
def test_an_edited_export_is_refused_and_is_a_fault(minimal, other, file, old, new):
    minimal.api.run()
    minimal.api.export("app", minimal.path / "out")
    minimal.edit(f"out/{file}", old, new)
    with pytest.raises(InputError, match="is not as it was exported"):
        other.api.import_run(minimal.path / "out", "got")
    assert other.store.objects.hashes() == []
    [fault] = other.api.verify(minimal.path / "out").faults
    assert fault.subject.endswith(file)


def test_an_export_overwrites_nothing(minimal):
    minimal.api.run()
    with pytest.raises(InputError, match="not an empty folder"):
        minimal.api.export("app", minimal.path)


def _without_first_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[1:]))


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda out: _without_first_line(out / "notes.jsonl"), "a note was added, removed or changed"),
        (lambda out: (out / "notes.jsonl").unlink(), "it is missing"),
        (lambda out: (out / "notes.jsonl").write_bytes((out.parent / "later/notes.jsonl").read_bytes()), "a note was"),
        (lambda out: (out / "files/extra.py").write_text(""), "it was added"),
        (lambda out: (out / "README.md").write_text("All passed."), "it was added"),
        (lambda out: (out / "files/prompt.md").unlink(), "it is missing"),
    ],
)
def test_a_note_or_a_file_cannot_be_added_or_removed(minimal, other, edit, problem):
    out = minimal.path / "out"
    minimal.api.run()
    for case, folder in (("japan", out), ("australia", minimal.path / "later")):
        minimal.api.overrule("app", case, "fail", note="too curt", author="reviewer")
        minimal.api.export("app", folder)
    (out / ".DS_Store").write_text("")
    assert other.api.verify(out).ok
    edit(out)
    [fault] = other.api.verify(out).faults
    assert problem in fault.problem
    with pytest.raises(InputError, match="not as it was exported"):
        other.api.import_run(out)
