"""Runs a program in bubblewrap, where it sees its folder, the system's programs and little else."""

import functools
import os
import shutil
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.process.programs import Ended, Limits, run_program, run_tool
from evalstore_objects import InputError

WORKSPACE = "/workspace"
_MAX_OUTPUT_BYTES = 16 << 20
PATH = os.pathsep.join((os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"))
_MAX_FILE_BYTES = 2 << 30
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = "alternatives ca-certificates group hosts ld.so.cache localtime nsswitch.conf passwd pki resolv.conf ssl/certs"
# The shell stays as the first process: when it ends, the kernel ends every other before anyone can see it end.
_LIMITED = 'ulimit -c 0; ulimit -d "$1" && ulimit -f "$2" || exit 126; shift 2; "$@"; exit $?'


class Confinement(NamedTuple):
    """What a sandboxed program may use. `memory` is in MiB, for each process. `reads` start at the project's folder."""

    network: bool
    memory: int
    reads: Sequence[str]


class Unconfined:
    """Runs programs with the user's own rights, for `sandbox = false`. Only the limits on memory and files hold."""

    is_confined = False

    def __init__(self, memory: int) -> None:
        self._memory = memory

    def run(
        self,
        argv: Sequence[str],
        folder: Path,
        timeout: float,
        stop: threading.Event,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        mounts: Mapping[str, Path] = {},
    ) -> Ended:
        """Runs it in `folder`, with no variable of ours but those in `env`. `mounts` are shown read-only."""
        limited = ["/bin/sh", "-c", _LIMITED, "sh", str(self._memory << 10), str(_MAX_FILE_BYTES // 512), *argv]
        return run_program(
            [*self._prefix(folder, mounts), *limited],
            cwd=folder,
            env={"PATH": PATH, "HOME": self._home(folder), "LANG": "C.UTF-8", **env},
            stdin=stdin,
            limits=Limits(timeout, _MAX_OUTPUT_BYTES),
            stop=stop,
        )

    def _prefix(self, folder: Path, mounts: Mapping[str, Path]) -> list[str]:
        return []

    def _home(self, folder: Path) -> str:
        return str(folder.parent)


class Bubblewrap(Unconfined):
    """Runs programs in the sandbox. Making one raises InputError, in the name of `owner`, where there is none."""

    is_confined = True

    def __init__(self, root: Path, store: Path, confinement: Confinement, owner: str) -> None:
        super().__init__(confinement.memory)
        if problem := _problem():
            hint = "install bubblewrap; or, to run it with all of your own rights, set sandbox = false"
            raise InputError(f"{owner} needs a sandbox, and there is none: {problem}", hint)
        self._options = [shutil.which("bwrap") or "bwrap", "--unshare-all"]
        if confinement.network:
            self._options.append("--share-net")
        self._options += ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        self._options += ["--proc", "/proc", "--dev", "/dev"]
        for place in ("/tmp", "/dev/shm"):
            self._options += ["--size", str(confinement.memory << 20), "--tmpfs", place]
        self._options += _visible_files(root, store, confinement.reads)

    def _prefix(self, folder: Path, mounts: Mapping[str, Path]) -> list[str]:
        words = list(self._options)
        for place, path in mounts.items():
            words += ["--ro-bind", str(path), place]
        words += ["--bind", str(folder), WORKSPACE, "--chdir", WORKSPACE]
        return [*words, "--remount-ro", "/", "--remount-ro", "/dev"]

    def _home(self, folder: Path) -> str:
        return "/tmp"


def _visible_files(root: Path, store: Path, reads: Sequence[str]) -> list[str]:
    """bubblewrap's options that show the system's programs, Python and `reads`."""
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
    options = _binds(outer)
    for path in outer:
        for folder in masked:
            if folder.is_relative_to(path.resolve()):
                options += ["--tmpfs", str(path / folder.relative_to(path.resolve()))]
    return options + _binds(inner)


def _binds(paths: Iterable[Path]) -> list[str]:
    return [word for path in paths if path.exists() for word in ("--ro-bind", str(path), str(path))]


@functools.cache
def _problem() -> str | None:
    """Why bubblewrap cannot be used on this machine."""
    if not shutil.which("bwrap"):
        return "bwrap was not found"
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--size", "4096", "--tmpfs", "/tmp"]
    done = run_tool(["bwrap", "--unshare-all", *mounts, "true"])
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or "bwrap fails"
