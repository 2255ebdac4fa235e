import pytest
import zstandard
from blake3 import blake3

from evalstore_objects import DamagedObject, InputError, MissingObject, ObjectStore


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "store")


def put(store, data=b"some text", kind="file"):
    with store.writing() as writer:
        return writer.put(kind, data)


def test_the_hash_covers_the_kind_and_the_plain_bytes(store):
    name = put(store)
    assert name == blake3(b"file\nsome text").hexdigest() != put(store, kind="markdown")
    assert store.read(name) == ("file", b"some text")


def test_reading_makes_no_store(store):
    with pytest.raises(MissingObject):
        store.read("0" * 64)
    assert store.hashes() == [] and not store.root.exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored[:-3],
        lambda stored: b"",
        lambda stored: stored + b"\0",
        lambda stored: zstandard.compress(b"file\nother text"),
        lambda stored: b"\x28\xb5\x2f\xfd\xe0" + (1 << 50).to_bytes(8, "little") + stored[6:],
    ],
    ids=["cut", "emptied", "lengthened", "replaced", "declares a petabyte"],
)
def test_damage_is_caught_on_every_read_and_mended_by_a_write(store, damage):
    name = put(store)
    store.path(name).write_bytes(damage(store.path(name).read_bytes()))
    with pytest.raises(DamagedObject, match=name):
        store.read(name)
    assert store.get(put(store), "file") == b"some text"


def test_an_object_of_another_kind_is_refused(store):
    with pytest.raises(DamagedObject, match="kind 'file'"):
        store.get(put(store), "run")


def test_a_name_cannot_leave_the_store(store):
    with pytest.raises(DamagedObject, match="not a hash"):
        store.read("../format")


def test_a_newer_format_is_refused(store):
    put(store)
    assert (store.root / "format").read_text() == "evalstore format 1\n"
    (store.root / "format").write_text("evalstore format 2\n")
    with pytest.raises(InputError, match="format 2, newer"):
        ObjectStore(store.root)


def test_a_failed_write_leaves_no_file(store, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    name = put(store)
    store.path(name).unlink()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        put(store)
    assert list(store.path(name).parent.iterdir()) == []
