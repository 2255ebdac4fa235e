"""Compares two Inspect AI logs, beside Inspect's own reader."""

import subprocess
import sys

from racing import EVALSTORE, REPOSITORY, peer, race

SCRIPTS = REPOSITORY / "benchmarks/scripts"


def compare_logs(folder, data, rounds):
    own = {}
    for size in (13_190, 131_900):
        print(f"\nCompare two Inspect logs of {size:,} cases")
        for side in ("baseline", "candidate"):
            real = data.parent / f"logs/gsm8k-100/inspect/{side}.eval"
            subprocess.run(
                [sys.executable, SCRIPTS / "grow_log.py", real, folder / f"{side}.eval", str(size)], check=True
            )
        contenders = {"evalstore diff": [[EVALSTORE, "diff", "baseline.eval", "candidate.eval", "--json"]]}
        if not own:
            contenders["Inspect, read_eval_log"] = [[peer("inspect"), SCRIPTS / "peer_logs.py", "whole"]]
            contenders["Inspect, summaries only"] = [[peer("inspect"), SCRIPTS / "peer_logs.py", "summaries"]]
        peaks = {}
        seconds = race(folder, contenders, rounds, peaks=peaks)
        own[size] = seconds.pop("evalstore diff")
        for name, theirs in seconds.items():
            memory = peaks[name] / peaks["evalstore diff"]
            print(
                f"  ratio: {theirs / own[size]:.1f}x as fast as {name} (goal 3x), "
                f"in 1/{memory:.1f} of the memory (goal 1/3)"
            )
    print(f"  ratio: ten times the file takes {own[131_900] / own[13_190]:.1f} times the time (goal 12)")
