"""Runs a program in bubblewrap, where it sees its folder, the system's programs and little else."""

import functools
import os
import shutil
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.process.mounts import Private, mount_options
from evalstore.process.programs import Ended, Limits, run_program, run_tool
from evalstore.process.quota import Quota, QuotaWatch
from evalstore_objects import InputError

WORKSPACE = "/workspace"
_MAX_OUTPUT_BYTES = 16 << 20
PATH = os.pathsep.join((os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"))
_MAX_FILE_BYTES = 2 << 30
# Processes are counted only now and then. For all users but root, the kernel caps a burst, in which threads count too.
_TASKS_FOR_EACH_PROCESS = 8
_LEAST_TASKS = 4096
# The shell stays as the first process: when it ends, the kernel ends every other before anyone can see it end.
# bash calls the limit on processes -u, and dash -p.
_LIMITED = (
    'ulimit -c 0; ulimit -d "$1" && ulimit -f "$2" || exit 126; '
    '[ -z "$3" ] || { ulimit -u "$3" || ulimit -p "$3"; } 2> /dev/null; shift 3; "$@"; exit $?'
)
_NO_SANDBOX = "or, to run it with all of your own rights, set sandbox = false"
_NAMESPACES_HINT = (
    "bubblewrap needs user namespaces. On Ubuntu 24.04 or later, allow them with "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, start the container with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`; "
    "elsewhere, see that the sysctl user.max_user_namespaces is above 0"
)


class Access(NamedTuple):
    """What a sandboxed program may reach. `reads` start at `root`."""

    network: bool
    root: Path
    reads: Sequence[str]
    private: Private


class Unconfined:
    """Runs programs with the user's own rights, for `sandbox = false`. Only the quota holds."""

    is_confined = False

    def __init__(self, quota: Quota) -> None:
        self._quota = quota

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
        writable: Mapping[str, Path] = {},
    ) -> Ended:
        """Runs it in `folder`, with no variable of ours but those in `env`. `mounts` are shown read-only.

        The folder's parent is this program's alone, and all in it counts toward the quota.
        """
        quota, watch = self._quota, QuotaWatch(self._quota, folder.parent)
        # Outside the sandbox, the kernel would count all of the user's other programs too.
        tasks = max(_LEAST_TASKS, _TASKS_FOR_EACH_PROCESS * quota.processes) if self.is_confined else ""
        limited = ["/bin/sh", "-c", _LIMITED, "sh", *map(str, (quota.memory << 10, _MAX_FILE_BYTES // 512, tasks))]
        ended = run_program(
            [*self._prefix(folder, mounts, writable), *limited, *argv],
            cwd=folder,
            env={"PATH": PATH, "HOME": self._home(folder), "LANG": "C.UTF-8", **env},
            stdin=stdin,
            limits=Limits(timeout, _MAX_OUTPUT_BYTES, watch=watch.while_running),
            stop=stop,
        )
        return ended._replace(limit=ended.limit or watch.at_end())

    def _prefix(self, folder: Path, mounts: Mapping[str, Path], writable: Mapping[str, Path]) -> list[str]:
        return []

    def _home(self, folder: Path) -> str:
        return str(folder.parent)


class Bubblewrap(Unconfined):
    """Runs programs in the sandbox. Making one raises InputError, in the name of `owner`, where there is none."""

    is_confined = True

    def __init__(self, quota: Quota, access: Access, owner: str) -> None:
        super().__init__(quota)
        if problem := _problem():
            cause, hint = problem
            raise InputError(f"{owner} needs a sandbox, and there is none: {cause}", f"{hint}; {_NO_SANDBOX}")
        self._options = [shutil.which("bwrap") or "bwrap", "--unshare-all"]
        if access.network:
            self._options.append("--share-net")
        self._options += ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        self._options += mount_options(access.root, access.reads, access.private, min(quota.memory, quota.disk) << 20)

    def _prefix(self, folder: Path, mounts: Mapping[str, Path], writable: Mapping[str, Path]) -> list[str]:
        words = list(self._options)
        for place, path in mounts.items():
            words += ["--ro-bind", str(path), place]
        for place, path in {**writable, WORKSPACE: folder}.items():
            words += ["--bind", str(path), place]
        return [*words, "--chdir", WORKSPACE, "--remount-ro", "/", "--remount-ro", "/dev"]

    def _home(self, folder: Path) -> str:
        return "/tmp"


@functools.cache
def _problem() -> tuple[str, str] | None:
    """Why bubblewrap cannot be used on this machine, and what to do."""
    if not shutil.which("bwrap"):
        return "bwrap was not found", "install bubblewrap"
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--size", "4096", "--tmpfs", "/tmp"]
    done = run_tool(["bwrap", "--unshare-all", *mounts, "true"])
    if done.returncode == 0:
        return None
    cause = done.stderr.decode(errors="replace").strip() or "bwrap fails"
    return cause, "upgrade bubblewrap to 0.7 or later" if "Unknown option" in cause else _NAMESPACES_HINT
