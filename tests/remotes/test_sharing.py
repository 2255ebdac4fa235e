import json
import os
import random
import shutil
import socket
import stat
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from obstore.exceptions import BaseError
from obstore.store import S3Store

from evalstore import Conflict, DamagedObject, InputError, Project
from evalstore.remotes.catalog import Catalog, read_catalog
from evalstore.remotes.remote import Remote
from evalstore_objects import hash_of
from evalstore_objects.frames import packed, plain_form
from evalstore_objects.packs import arrived, unpacked
from harness import REPOSITORY, Folder, answers, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    ports = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
    numbers = [each.getsockname()[1] for each in ports]
    for each in ports:
        each.close()
    names = [f"-{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    command = ["weed", "server", "-s3", f"-dir={tmp_path_factory.mktemp('s3')}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        *(f"{name}={port}" for name, port in zip(names, numbers, strict=True)),
    ]
    url, config = f"http://127.0.0.1:{numbers[0]}", tmp_path_factory.mktemp("config") / "s3.json"
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    config.write_text(json.dumps({"identities": [user]}))
    command.append(f"-s3.config={config}")
    settings = {"ENDPOINT": url, "ALLOW_HTTP": "true", "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}

    def has_bucket():
        """An administrator's first write makes it."""
        assert server.poll() is None
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        with suppress(BaseError, OSError):
            return S3Store("evals", endpoint=url, access_key_id="test", secret_access_key="test", **options).put(
                "ready", b"x"
            )
        return False

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(has_bucket, 60)
            yield settings
        finally:
            server.kill()


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.bucket)])
def remote(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return str(tmp_path / "remote")
    for name, value in request.getfixturevalue("s3").items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return f"s3://evals/{os.urandom(4).hex()}"


def team(tmp_path, count, cases=4):
    return [Folder(tmp_path / f"member{n}").project(cases) for n in range(count)]


def test_push_clone_and_pull(triage, remote, tmp_path):
    report = triage.api.report(pin="v1")
    assert triage.json("push", remote)["names"] == ["baseline", "candidate", "v1"]
    assert triage.cli("push", remote).stdout == "up to date\n"
    triage.cli("clone", remote, tmp_path / "copy")
    copy = Folder(tmp_path / "copy")
    assert copy.cli("cat", "v1").stdout == report.markdown and copy.json("verify")["checked"]["reports"] == 1
    assert stat.S_IMODE(copy.store.root.stat().st_mode) == 0o700
    triage.api.overrule("candidate", "T-38", "pass", note="fine")
    triage.api.run("baseline")
    triage.api.push(remote)
    assert copy.json("pull")["names"] == ["baseline"] and len(copy.store.notes.keys()) == 1
    assert copy.api.pull().objects == 0


def test_the_newest_pin_stands_in_for_the_project_in_a_clone(folder, tmp_path):
    folder.project(4).imported("baseline", answers(4))
    folder.imported("candidate", answers(4, [0, 1]))
    folder.api.report(pin="v9")
    folder.api.overrule("candidate", "c0", "pass", note="fine")
    folder.api.report(pin="v10")
    folder.api.push(tmp_path / "remote")
    folder.api.bundle(["v10", "v9"], out=tmp_path / "both.bundle")
    for source in ("remote", "both.bundle"):
        clone, _ = Project.clone(tmp_path / source, tmp_path / f"copy of {source}")
        assert clone.diff().measures["correct"].worse == ["c1"]


def test_those_who_push_at_once_lose_nothing(remote, tmp_path):
    members = team(tmp_path, 4)
    runs = [each.imported("baseline", answers(4, [n])).run for n, each in enumerate(members)]
    for n, each in enumerate(members):
        each.api.report("baseline", "baseline", pin="v1")
        each.api.ref(f"own{n}", "baseline")
    pushes = [each.start("push", remote) for each in members]
    told = [each.communicate()[1] for each in pushes]
    assert sorted(each.returncode for each in pushes) == [0, 1, 1, 1], told
    assert sum("by someone else" in text and "another pin v1" in text for text in told) == 3
    clone, _ = Project.clone(remote, tmp_path / "copy")
    assert [clone.ref(f"own{n}").run for n in range(4)] == runs and clone.verify().ok
    assert clone.ref("baseline").run == runs[[each.returncode for each in pushes].index(0)]


def test_a_ref_moves_only_over_what_was_seen(remote, tmp_path):
    one, two = team(tmp_path, 2)
    first = one.imported("baseline", answers(4)).run
    one.api.push(remote)
    two.api.pull(remote)
    second = two.imported("baseline", answers(4, [1])).run
    assert two.api.pull(remote).names == [] and two.api.push(remote).names == ["baseline"]
    assert one.api.pull(remote).names == ["baseline"]
    two.api.ref("baseline", first)
    two.api.push(remote)
    with pytest.raises(Conflict, match="someone else"):
        one.api.push(remote)
    one.imported("baseline", answers(4, [2]))
    with pytest.raises(Conflict, match=f"theirs is {first}"):
        one.api.pull(remote)
    one.api.pull(remote, force=True)
    assert [one.api.ref(name).run for name in ("baseline", "baseline~2")] == [first, second]


def test_only_what_changed_travels(remote, tmp_path):
    one, two = team(tmp_path, 2, 3000)
    rng = random.Random(0)
    outputs = {f"c{n}": rng.randbytes(150).hex() for n in range(3000)}
    one.imported("app", outputs)
    whole = one.api.push(remote).bytes
    for step in (1, 2):
        one.imported("app", outputs | {f"c{n}": "new" for n in range(step, 3000, 100)})
        assert one.api.push(remote).bytes < whole / 25
    two.api.pull(remote, ["app"])
    assert two.api.ref("app") == one.api.ref("app") and two.api.verify().ok and len(two.store.runs.keys()) == 1


def test_a_base_that_is_reached_later_is_kept(tmp_path):
    """The amendment's chunk arrives first, as a difference from its parent's."""
    one, two = team(tmp_path, 2, 100)
    rng = random.Random(0)
    one.imported("app", {f"c{n}": rng.randbytes(150).hex() for n in range(100)})
    one.api.push(tmp_path / "remote")
    one.api.amend("app", {"c0": "0"}, note="corrected")
    one.api.push(tmp_path / "remote")
    two.api.pull(tmp_path / "remote", ["app"])
    assert two.api.verify().faults == []


def test_many_pushes_read_back_whole(tmp_path):
    for number in range(1, 14):
        assert Remote(str(tmp_path)).commit(Catalog(refs={"a": [f"{number:064}"]}))
        assert Remote(str(tmp_path)).catalog.refs["a"] == [f"{each:064}" for each in range(1, number + 1)]


def test_repair(triage, remote):
    triage.api.report(pin="v1")
    triage.api.push(remote)
    store = triage.store
    run = store.objects.load(store.refs.get("baseline"), "run", dict)
    store.objects.path(run["outputs"]).write_bytes(b"torn")
    store.objects.path(run["settings"]["code"]).unlink()
    assert all("v1" in each.problem and run["id"] in each.problem for each in triage.api.verify().faults)
    assert not triage.api.verify(quick=True).ok
    assert "damaged" in triage.cli("gc", status=2).stderr
    assert triage.json("pull", remote, "--repair")["mended"] == 2 and triage.api.verify().ok


def test_a_bundle_verifies_anywhere_and_no_changed_byte_passes(triage, tmp_path):
    triage.api.report(pin="v1")
    triage.cli("bundle", "v1")
    auditor = Folder(tmp_path / "auditor")
    file = auditor.write("b", content := (triage.path / "v1.bundle").read_bytes())
    assert auditor.json("verify", "b")["checked"]["reports"] == 1 and os.listdir(auditor.path) == ["b"]
    for at in range(17, len(content), len(content) // 40):
        file.write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        assert not auditor.api.verify(file).ok, at
    file.write_bytes(content[:-1])
    auditor.cli("pull", "b", status=2)
    file.write_bytes(content)
    assert auditor.json("pull", "b")["names"] == ["v1"] and auditor.api.verify().ok


def test_nothing_is_taken_from_a_damaged_or_forged_remote(triage, tmp_path):
    triage.api.push(tmp_path / "r")
    target = Project(tmp_path / "target")
    remote = Remote(str(tmp_path / "r"))
    remote.commit(Catalog(runs={"forged": remote.catalog.refs["baseline"][0]}))
    with pytest.raises(InputError, match="whose own ID is"):
        target.pull(tmp_path / "r")
    [pack] = (tmp_path / "r/packs").iterdir()
    pack.write_bytes(pack.read_bytes()[:500].ljust(pack.stat().st_size))
    with pytest.raises(InputError, match="is damaged"):
        target.pull(tmp_path / "r", ["baseline"])
    assert not target.refs() and not list(target.store.glob("objects/*/*"))


@pytest.mark.parametrize(
    "plain",
    [
        b'{"format":1,"refs":{"../x":["%b"]}}' % (b"0" * 64),
        b'{"format":1,"packs":{"../../x":[]}}',
        b'{"format":1,"x":' + b"[" * 100_000,
        b"[]," * 6_000_000,
    ],
    ids=["name", "pack", "nesting", "values"],
)
def test_a_catalog_is_not_trusted(plain):
    with pytest.raises(DamagedObject):
        read_catalog(packed(plain), "it")


def test_limits_on_what_arrives():
    with pytest.raises(DamagedObject, match="more than the limit"):
        unpacked("it", packed(bytes(300 << 20)))
    with pytest.raises(InputError, match="newer"):
        read_catalog(Catalog(format=3).encoded(), "it")


@given(st.binary(), st.none() | st.binary(min_size=1))
def test_objects_round_trip_through_packs(data, base):
    assert arrived(hash_of("file", data), packed(plain_form("file", data), base), base) == ("file", data)


def key_pair(folder, name):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder.path / name], check=True)
    return folder.write(f"{name}.allowed", f"{name}@example.invalid {folder.read(f'{name}.pub')}")


def test_signatures(triage):
    allowed, other = key_pair(triage, "release"), key_pair(triage, "other")
    report = triage.api.report(pin="v1")
    required = {"signers": allowed, "require_signature": True}
    assert not triage.api.verify("v1", **required).ok
    triage.cli("sign", "v1", "--key", "release")
    triage.cli("bundle", "v1")
    for target in (["v1"], ["v1.bundle"], []):
        assert (
            "signed: v1, by release@example.invalid"
            in triage.cli("verify", *target, "--signers", allowed, "--require-signature").stdout
        )
    assert not triage.api.verify(triage.path / "v1.bundle", signers=other, require_signature=True).ok
    for target in (["v1"], [triage.path / "v1.bundle"], []):
        found = triage.api.verify(*target, signers=other)
        assert found.signers == [] and "by no one in" in found.faults[0].problem
    triage.store.pins.bind("v2", report.hash)
    assert not triage.api.verify("v2", **required).ok
    triage.api.run("baseline")
    triage.api.bundle(["v1", "baseline"], triage.path / "more.bundle")
    assert not triage.api.verify(triage.path / "more.bundle", **required).ok
    triage.api.sign("baseline", triage.path / "release")
    assert triage.api.verify("baseline", **required).ok


def test_forget_and_gc(folder):
    folder.project(4)
    runs = [folder.imported("app", answers(4) | {"c0": f"private {n}"}).run for n in range(3)]
    folder.api.report(runs[0], runs[0], pin="v1")
    folder.api.report(runs[1], runs[2])
    assert folder.json("gc")["removed"] == 0
    for run, cause in ((runs[0], "the pin v1"), (runs[2], "the ref app")):
        assert cause in folder.cli("forget", run, status=2).stderr
    folder.cli("forget", runs[1])
    assert folder.json("gc", "--dry-run")["removed"] > 0 and b"private 1" in folder.stored_bytes()
    folder.cli("gc")
    assert (
        b"private 1" not in folder.stored_bytes() and folder.api.ref("app~1").run == runs[0] and folder.api.verify().ok
    )


def test_gc_stores_alike_runs_as_differences_and_undoes_that(folder, tmp_path):
    rng = random.Random(0)
    outputs = {f"c{n}": rng.randbytes(150).hex() for n in range(200)}
    runs = [folder.project(200).imported("app", outputs | {"c0": f"private {n}"}).run for n in range(3)]
    folder.api.bundle(runs, tmp_path / "b")
    objects = folder.store.objects

    def size():
        return sum(objects.path(name).stat().st_size for name in objects.hashes())

    before = size()
    folder.api.gc()
    assert size() < before / 2 and folder.api.verify().ok
    assert folder.api.gate(runs[1], runs[2]).diff.measures["correct"].difference == 0
    [base] = set(filter(None, map(objects.base_of, objects.hashes())))
    objects.path(base).unlink()
    assert folder.api.gate(runs[1], runs[2]).verdict == "do-not-ship"
    assert folder.api.pull(tmp_path / "b", repair=True).mended == 3
    folder.api.gc()
    folder.api.forget(runs[0])
    folder.api.gc()
    assert b"private 0" not in folder.stored_bytes() and size() < before / 2 and folder.api.verify().ok


def test_gc_beside_a_running_run(folder):
    app = "import os, time\ndef answer(x):\n    open('begun', 'w')\n"
    app += "    while not os.path.exists('go'): time.sleep(0.01)\n    return x"
    with folder.project(4, app=app).start("run") as process:
        wait_until((folder.path / "begun").exists)
        folder.edit("cases.jsonl", '"expected": "1"', '"expected": "x"')
        done = folder.json("gc")
        folder.write("go", "")
        assert process.wait(30) == 0
    assert done["busy"] and folder.api.verify().ok


BUSY = """
import sys
from evalstore import Project
project, number = Project(), int(sys.argv[1])
for step in range(6):
    if number < 3:
        print(project.run(ref=f"r{number}").run, flush=True)
    elif number < 5:
        project.ref("moved", ["baseline", "candidate"][step % 2])
    elif number < 6:
        project.pull("../remote")
    else:
        project.gc()
"""


def test_eight_processes_at_once(folder, tmp_path):
    [other] = team(tmp_path, 1)
    theirs = other.imported("theirs", answers(4, [3])).run
    other.api.push(tmp_path / "remote")
    folder.project(4, app="def answer(x): return x")
    for ref in ("baseline", "candidate"):
        folder.api.run(ref=ref)

    def work(number):
        return subprocess.run(
            [sys.executable, "-c", BUSY, str(number)], cwd=folder.path, capture_output=True, text=True
        )

    with ThreadPoolExecutor(8) as threads:
        ends = list(threads.map(work, range(8)))
    assert [each.stderr for each in ends] == [""] * 8
    runs = [run for each in ends for run in each.stdout.split()]
    assert len(runs) == 18 and {*runs, theirs} <= set(folder.store.runs.keys()) and folder.api.verify().ok


def test_a_store_of_format_1_opens_whole(tmp_path):
    with tarfile.open(REPOSITORY / "tests/data/store-format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = Folder(tmp_path / "store-format-1")
    found = old.api.verify(signers=old.path / "allowed", require_signature=True)
    assert found.ok and old.api.cat("v1") == (old.path / "v1.md").read_bytes()
    objects = old.store.objects
    assert len({objects.read(name)[0] for name in objects.hashes()}) == 18
    assert old.api.verify(old.path / "v1.bundle").ok
    shutil.rmtree(old.store.root)
    assert old.api.pull(old.path / "remote").runs and old.api.verify().ok
