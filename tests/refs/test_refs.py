import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore_objects import DamagedObject, InputError
from evalstore_refs import RefConflict, RefName, Refs

targets = st.sampled_from("123")


@pytest.fixture
def refs(tmp_path):
    return Refs(tmp_path / "refs")


@given(st.lists(st.tuples(st.sampled_from(["a", "a/b", "C"]), targets, targets | st.sampled_from([None, ...]))))
def test_moves_follow_a_model(moves):
    with tempfile.TemporaryDirectory() as folder:
        refs, model = Refs(Path(folder)), {}
        for name, target, expect in moves:
            log = model.setdefault(name, [])
            current = log[0] if log else None
            if current != target and expect not in (..., current):
                with pytest.raises(RefConflict):
                    refs.move(name, target, expect=expect)
            else:
                refs.move(name, target, expect=expect)
                log[:0] = [target] * (current != target)
        for name, log in model.items():
            assert [refs.resolve(f"{name}~{back}") for back in range(len(refs.log(name)))] == log


def test_racing_writers_lose_nothing_and_one_binds(refs):
    def write(number):
        refs.move("moved", str(number))
        return refs.bind("bound", str(number))

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(write, range(40)))) == 1
    assert len(refs.log("moved")) == 40 and len(refs.log("bound")) == 1


def test_revisions(refs):
    for target in "123":
        refs.move("a", target)
    assert [refs.resolve(text) for text in ("a", "a~0", "a~", "a~~", "a~1~1", "b~1")] == [*"33211", None]
    with pytest.raises(InputError, match="has had 3 values"):
        refs.resolve("a~3")


@pytest.mark.parametrize("name", ["", "..", "../x", "/x", "a//b", "a b", "a~1", "a:b", "HEAD", "nul.txt", "x" * 161])
def test_unsafe_names_are_refused(name):
    with pytest.raises(InputError):
        RefName(name)


def test_names_that_would_clash_on_some_disks_clash_on_all(refs):
    refs.move("main", "1")
    with pytest.raises(InputError, match="letter case"):
        refs.move("Main", "2")


def test_a_damaged_file_is_not_taken_for_no_ref(refs):
    refs.move("a", "1")
    (refs.folder / "a").write_bytes(b"")
    with pytest.raises(DamagedObject):
        refs.get("a")
