"""A judged run beside the peers, and a Python judge's calls beside a system's."""

import fcntl
import json
import os
import socket
import statistics
import struct
import subprocess
import sys
from pathlib import Path

from models import JUDGE, SYSTEM, served
from racing import EVALSTORE, peer, race, timed
from shapes import PYTHON_JUDGE, SHAPES, make_shaped

_SET_FLAGS, _UP = 0x8914, 1


def judged_run(folder, data, size, rounds):
    """DeepEval may call home, so the whole race has a network of its own, with nothing but loopback."""
    command = ["unshare", "--map-root-user", "--net", sys.executable, __file__, folder, data, str(size), str(rounds)]
    subprocess.run(command, env=os.environ | {"DEEPEVAL_TELEMETRY_OPT_OUT": "1"}, check=True)


def _race_judges(folder, data, size, rounds):
    print(f"\nRun, judge and save {size:,} cases, with a judge that answers at once (goal: 10x the faster peer)")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with served(folder, data, size, 0) as (url, _, _):
        (folder / "evalstore.toml").write_text(
            f"[systems.replay]\npython = 'replay:answer'\n{SYSTEM.format(url=url)}{JUDGE}"
        )
        script = "import evalstore; print(evalstore.Project().run('replay', split='all').measures['judged'].passed)"
        ours = {
            "evalstore run": [[EVALSTORE, "run", "replay", "--split", "all", "--json"]],
            "Project.run": [[sys.executable, "-c", script]],
        }
        peers = {
            "DeepEval": [[peer("deepeval"), "peer_judged_deepeval.py", url]],
            "Inspect": [[peer("inspect"), "peer_judged_inspect.py", url]],
        }
        seconds = race(folder, ours | peers, rounds)
    fastest = min(peers, key=seconds.get)
    for name in ours:
        print(f"  ratio: {name} is {seconds[fastest] / seconds[name]:.1f}x as fast as {fastest}")


def python_judge(folder, data, size, rounds):
    print(f"\njudge and pairwise with a Python judge on {size:,} cases, for each call (goal: within 2x of run)")
    taken = {"run": [], "judge": [], "pairwise": []}
    for number in range(rounds):
        make_shaped(project := folder / str(number), data, next(iter(SHAPES)), size)
        with open(project / "evalstore.toml", "a") as config:
            config.write(PYTHON_JUDGE)
        every_case = ["--split", "all", "--json"]
        taken["run"].append((timed(project, [EVALSTORE, "run", "baseline", "--no-judge", *every_case])[0], size))
        timed(project, [EVALSTORE, "run", "candidate", "--no-judge", *every_case])
        seconds, _, printed = timed(project, [EVALSTORE, "judge", "candidate", *every_case])
        taken["judge"].append((seconds, json.loads(printed)["judging"]["judged"]["calls"]))
        seconds, _, printed = timed(project, [EVALSTORE, "pairwise", *every_case])
        taken["pairwise"].append((seconds, json.loads(printed)["judging"]["calls"]))
    per_call = {name: statistics.median(seconds / calls for seconds, calls in own) for name, own in taken.items()}
    for name, [(_, calls), *_] in taken.items():
        ratio = per_call[name] / per_call["run"]
        print(f"  ratio: {name} makes {calls:,} calls in {per_call[name] * calls:.1f} s, {ratio:.1f}x")


if __name__ == "__main__":
    _race_judges(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
