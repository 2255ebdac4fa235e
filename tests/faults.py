"""Fails each write, sync, rename and removal of a command in turn, in four ways, and checks the store that is left."""

import errno
import os
import random
import shutil
import stat
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from itertools import count, product
from pathlib import Path

import evalstore
from evalstore.runner.journal import Journal
from evalstore_objects import disk
from harness import Folder, answers

WAYS = {"kill": None, "power cut": None, "full disk": errno.ENOSPC, "I/O error": errno.EIO}
DONE, UNTOUCHED, FAILED = 10, 11, 12


def has_ref(name):
    return lambda folder: folder.store.refs.get(name)


COMMANDS = {
    "run": (lambda folder: folder.api.run(ref="new"), has_ref("new")),
    "import": (lambda folder: folder.imported("new", answers(3, [2])), has_ref("new")),
    "report --pin": (
        lambda folder: folder.api.report("app", "baseline", pin="v2"),
        lambda folder: folder.api.cat("v2"),
    ),
    "pull": (lambda folder: folder.api.pull(folder.path / "remote"), has_ref("theirs")),
    "gc": (lambda folder: folder.api.gc(), has_ref("app")),
}


class Disk:
    """Knows what a power cut would take: the content of unsynced files, and the changes to unsynced folders."""

    def __init__(self, root, way, point):
        self.root, self.way, self.left = str(root), way, point
        self.lock, self.synced, self.placed, self.pending = threading.RLock(), set(), {}, []
        self.real = {name: getattr(os, name) for name in ("fsync", "replace", "unlink", "mkdir")}
        os.fsync, os.replace, os.unlink, os.mkdir = self.fsync, self.replace, self.unlink, self.mkdir
        disk.open = lambda path, mode: self.step(path) or open(path, mode)  # noqa: SIM115
        append = Journal.append
        Journal.append = lambda journal, line: self.step(journal.path) or append(journal, line)

    def is_ours(self, path):
        return str(path).startswith(self.root) and "leases" not in str(path)

    def step(self, path):
        with self.lock:
            self.left -= self.is_ours(path)
            if self.left == 0 and self.is_ours(path):
                if code := WAYS[self.way]:
                    raise OSError(code, os.strerror(code))
                self.end(FAILED)

    def fsync(self, descriptor):
        path, found = os.readlink(f"/proc/self/fd/{descriptor}"), os.fstat(descriptor)
        with self.lock:
            self.step(path)
            self.synced.add(path)
            if stat.S_ISDIR(found.st_mode):
                self.pending = [each for each in self.pending if str(each[0].parent) != path]

    def change(self, name, path, *arguments, **options):
        with self.lock:
            self.step(path)
            before = Path(path).read_bytes() if self.is_ours(path) and os.path.isfile(path) else None
            self.real[name](*arguments, **options)
            self.pending += [(Path(path), before)] * self.is_ours(path)

    def replace(self, source, path):
        with self.lock:
            self.change("replace", path, source, path)
            self.placed[path] = str(source) in self.synced or not self.is_ours(path)

    def unlink(self, path, **options):
        self.change("unlink", path, path, **options)

    def mkdir(self, path, *arguments, **options):
        self.change("mkdir", path, path, *arguments, **options)

    def end(self, status):
        with self.lock:
            vars(os).update(self.real)
            if self.way == "power cut":
                for path in (path for path, is_synced in self.placed.items() if not is_synced and path.exists()):
                    path.write_bytes(b"")
                for path, before in reversed(self.pending):
                    if path.is_dir():
                        shutil.rmtree(path)
                    elif before is None:
                        path.unlink(missing_ok=True)
                    elif path.parent.is_dir():
                        path.write_bytes(before)
            os._exit(status)


def prepared(path):
    folder = Folder(path / "start").project(3, app="def answer(x): return x")
    other = Folder(path / "other").project(3)
    other.imported("theirs", answers(3, [0, 1]))
    other.api.report("theirs", "theirs", pin="their-pin")
    other.api.push(folder.path / "remote")
    folder.api.run()
    folder.imported("baseline", answers(3, [0]))
    folder.api.report("baseline", "app", pin="v1")
    # These are stored as differences from the first, which is then forgotten.
    long = answers(3) | {"c0": random.Random(0).randbytes(999).hex()}
    alike = [folder.imported("alike", long | {"c1": str(number)}).run for number in range(3)]
    folder.api.gc()
    folder.api.forget(alike[0])
    folder.api.verify()
    return folder


def sweep(job):
    name, way = job
    command, is_kept = COMMANDS[name]
    with tempfile.TemporaryDirectory() as temporary:
        start = prepared(Path(temporary).resolve())
        promised = start.api.refs(), start.api.cat("v1")
        for point in count(1):
            folder = Folder(shutil.copytree(start.path, start.path.with_name("work")))
            if not (child := os.fork()):
                faulty = Disk(folder.store.root, way, point)
                try:
                    command(folder)
                    faulty.end(UNTOUCHED if faulty.left > 0 else DONE)
                except (OSError, evalstore.EvalstoreError):
                    faulty.end(FAILED)
                finally:
                    os._exit(1)
            status, where = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), f"{name}, {way} at step {point}"
            assert status in (DONE, UNTOUCHED, FAILED), f"{where}: it crashed"
            assert not (faults := folder.api.verify().faults), f"{where}: {faults}"
            assert set(promised[0]) <= set(folder.api.refs()) and promised[1] == folder.api.cat("v1"), where
            if status == FAILED:
                command(folder)
            assert is_kept(folder), f"{where}: what it acknowledged is gone"
            shutil.rmtree(folder.path)
            if status == UNTOUCHED:
                break
    assert point > 3, f"{name} wrote nothing"
    return f"{name}, {way}: sound after each of {point - 1} steps"


if __name__ == "__main__":
    with ProcessPoolExecutor() as processes:
        for line in processes.map(sweep, product(sys.argv[1:] or COMMANDS, WAYS)):
            print(line)
