"""Runs a program in bubblewrap, where it sees its folder, the system's programs and little else."""

import functools
import os
import selectors
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.process.programs import kill_group
from evalstore_objects import InputError

WORKSPACE = "/workspace"
MAX_OUTPUT_BYTES = 16 << 20
PATH = os.pathsep.join((os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"))
_MAX_FILE_BYTES = 2 << 30
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = "alternatives ca-certificates group hosts ld.so.cache localtime nsswitch.conf passwd pki resolv.conf ssl/certs"
# The shell stays as the first process: when it ends, the kernel ends every other before anyone can see it end.
_LIMITED = 'ulimit -c 0; ulimit -d "$1" && ulimit -f "$2" || exit 126; shift 2; "$@"; exit $?'


class Ended(NamedTuple):
    """`limit` says which one it was stopped at."""

    status: int
    stdout: str
    stderr: str
    seconds: float
    limit: str | None

    @property
    def cause(self) -> str:
        return self.limit or f"exit status {self.status}"


class Box:
    """`reads` start at the project's `root`. `memory` is in MiB, for each process."""

    def __init__(
        self, root: Path, store: Path, *, is_on: bool, network: bool, memory: int, reads: Iterable[str], owner: str
    ) -> None:
        self.is_on, self._memory = is_on, memory
        self.stop = threading.Event()
        self._options: list[str] = []
        if not is_on:
            return
        if problem := _problem():
            hint = "install bubblewrap; or, to run it with all of your own rights, set sandbox = false"
            raise InputError(f"{owner} needs a sandbox, and there is none: {problem}", hint)
        # These hold labels and hidden tests, and are masked even where they lie in a folder that is shown.
        hidden = [root, store, *(folder for folder in root.parents if (folder / ".git").exists())]
        masked = sorted({path.resolve() for path in hidden if path.exists()})
        asked = (Path(os.path.abspath(root / os.path.expanduser(path))) for path in reads)
        shown = sorted({Path(sys.prefix), Path(sys.base_prefix), *asked})
        inner = [path for path in shown if any(folder in path.resolve().parents for folder in masked)]
        outer = [
            *map(Path, _SYSTEM),
            *(Path("/etc", name) for name in _ETC.split()),
            *(path for path in shown if path not in inner),
        ]
        self._options = [
            shutil.which("bwrap") or "bwrap",
            *("--unshare-all", *["--share-net"] * network, "--die-with-parent", "--new-session", "--as-pid-1"),
            *("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
            *(word for place in ("/tmp", "/dev/shm") for word in ("--size", str(memory << 20), "--tmpfs", place)),
            *_binds(outer),
            *(
                word
                for path in outer
                for folder in masked
                if folder.is_relative_to(real := path.resolve())
                for word in ("--tmpfs", str(path / folder.relative_to(real)))
            ),
            *_binds(inner),
        ]

    def run(
        self,
        argv: Sequence[str],
        folder: Path,
        timeout: float,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        mounts: Mapping[str, Path] = {},
    ) -> Ended:
        """When this returns, nothing that it started is left. It has no variable of ours but those in `env`."""
        command = ["/bin/sh", "-c", _LIMITED, "sh", str(self._memory << 10), str(_MAX_FILE_BYTES // 512), *argv]
        if self.is_on:
            extra = (word for place, path in mounts.items() for word in ("--ro-bind", str(path), place))
            own = ("--bind", str(folder), WORKSPACE, "--chdir", WORKSPACE, "--remount-ro", "/", "--remount-ro", "/dev")
            command = [*self._options, *extra, *own, *command]
        home = "/tmp" if self.is_on else str(folder.parent)
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            started = time.monotonic()
            with subprocess.Popen(
                command,
                cwd=folder,
                env={"PATH": PATH, "HOME": home, "LANG": "C.UTF-8", **env},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                try:
                    printed, limit = self._read(process, started + timeout, timeout)
                finally:
                    kill_group(process.pid)
                    process.kill()
        stdout, stderr = (each.decode(errors="replace") for each in printed)
        return Ended(process.returncode, stdout, stderr, time.monotonic() - started, limit)

    def _read(
        self, process: "subprocess.Popen[bytes]", deadline: float, timeout: float
    ) -> tuple[list[bytearray], str | None]:
        printed = [bytearray(), bytearray()]
        with selectors.DefaultSelector() as selector:
            for pipe, kept in zip((process.stdout, process.stderr), printed, strict=True):
                assert pipe
                selector.register(pipe, selectors.EVENT_READ, kept)
            while selector.get_map() or process.poll() is None:
                if time.monotonic() > deadline or self.stop.is_set():
                    return printed, f"timed out after {timeout:g} s"
                if sum(map(len, printed)) > MAX_OUTPUT_BYTES:
                    return printed, "it printed more than the limit of 16 MiB"
                ready = selector.select(0.05 if selector.get_map() else 0.0005)
                for key, _ in ready:
                    key.data.extend(block := os.read(key.fd, 1 << 16))
                    if not block:
                        selector.unregister(key.fileobj)
                # Without a sandbox, a child can outlive it and hold its pipes.
                if not ready and process.poll() is not None:
                    break
        return printed, None


def _binds(paths: Iterable[Path]) -> list[str]:
    return [word for path in paths if path.exists() for word in ("--ro-bind", str(path), str(path))]


@functools.cache
def _problem() -> str | None:
    if not shutil.which("bwrap"):
        return "bwrap was not found"
    probe = [
        "bwrap",
        "--unshare-all",
        "--ro-bind",
        "/",
        "/",
        "--proc",
        "/proc",
        "--size",
        "4096",
        "--tmpfs",
        "/tmp",
        "true",
    ]
    done = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return (done.stderr.strip() or "bwrap fails") if done.returncode else None
