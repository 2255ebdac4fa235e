"""A bucket's faults, on a scripted server, and what `gc` does beside other writers."""

import base64
import random

import portalocker
import pytest

from evalstore.remotes import storage
from evalstore.remotes.storage import Unreachable, storage_at
from evalstore_objects import ObjectStore
from evalstore_objects.locks import try_lock
from server import _Handler

MISSING, WRITTEN = (404, b"", {}), (200, b"", {"etag": '"1"'})
CONFLICT = (409, b"<Error><Code>ConditionalRequestConflict</Code></Error>", {})
THERE = (206, b"1", {"content-range": "bytes 0-0/1", "etag": '"1"', "last-modified": "Sat, 02 Jan 2027 00:00:00 GMT"})


@pytest.fixture
def bucket(server, monkeypatch):
    settings = {"ENDPOINT": server.url, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.delenv("AWS_ALLOW_HTTP", raising=False)
    monkeypatch.setattr(_Handler, "do_PUT", _Handler.do_POST, raising=False)
    monkeypatch.setattr(storage, "_FIRST_WAIT_SECONDS", 0)
    return lambda: storage_at("s3://bucket/evals")


def test_a_conflict_is_tried_again_unless_the_file_is_there(bucket, server):
    server.first(CONFLICT, MISSING, WRITTEN, CONFLICT, THERE, (412, b"", {}), THERE, *[CONFLICT, MISSING] * 5)
    assert [bucket().create("packs/a", b"1") for _ in range(3)] == [True, False, False]
    with pytest.raises(Unreachable, match="met a conflict"):
        bucket().create("packs/a", b"1")


def test_plain_http_can_be_forbidden(bucket, server, monkeypatch):
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    with pytest.raises(Unreachable, match="AWS_ALLOW_HTTP"):
        bucket().create("packs/a", b"1")
    assert not server.requests


def test_gc_packs_harder_only_what_repeats_and_lets_writers_go_on(folder, monkeypatch):
    chance, sizes = random.Random(1), []
    words = " ".join(str(chance.randrange(10**9, 10**9 + 300)) for _ in range(20_000))
    folder.project(1).imported("words", {"c0": words})
    folder.imported("noise", {"c0": base64.b64encode(chance.randbytes(500_000)).decode()})

    def tighten(objects, name):
        with open(objects.root / "lock", "ab") as writer, open(objects.root / "lock", "ab") as collector:
            portalocker.lock(writer, portalocker.LockFlags.SHARED | portalocker.LockFlags.NON_BLOCKING)
            portalocker.unlock(writer)
            assert not try_lock(collector)
        sizes.append(len(objects.read(name)[1]))

    monkeypatch.setattr(ObjectStore, "tighten", tighten)
    folder.api.gc()
    assert sizes and all(size < len(words) + 100 for size in sizes)
