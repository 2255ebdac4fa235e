"""Run, score, save, rescore, compare and import, beside the peers."""

import shutil
import statistics
import sys

from projects import make_pair, make_project
from racing import EVALSTORE, peer, race, run, timed

API = "import evalstore; print(evalstore.Project().{}.measures['correct'].{})"


def run_and_save(folder, data, size, goal, rounds):
    print(f"\nRun, score and save {size:,} cases")
    make_project(folder, data, size)
    ours = {
        "evalstore run": [[EVALSTORE, "run", "replay", "--split", "all", "--json"]],
        "evalstore run, async function": [[EVALSTORE, "run", "replay_async", "--split", "all", "--json"]],
        "evalstore.evaluate": [[sys.executable, "api_run.py"]],
    }
    peers = {
        f"pydantic-evals, concurrency {limit or 'any'}": [[peer("pydantic-evals"), "peer_run.py", str(limit)]]
        for limit in (0, 8)
    }
    peers["lm-eval"], peaks = [[peer("lm-eval"), "peer_lm_eval_run.py", "samples.jsonl"]], {}
    seconds = race(folder, ours | peers | {"bare script": [[sys.executable, "bare_run.py"]]}, rounds, peaks=peaks)
    fastest, leanest = (min(peers, key=figures.get) for figures in (seconds, peaks))
    for name in ours:
        speed, memory = seconds[fastest] / seconds[name], peaks[name] / peaks[leanest]
        print(
            f"  ratio: {name} is {speed:.1f}x as fast as {fastest} (goal {goal}x), in {memory:.2f} of the least memory"
        )


def rescore(folder, data, rounds):
    print("\nScore 13,190 saved outputs again")
    make_project(folder, data, 13_190)
    run(folder, [EVALSTORE, "run", "replay", "--split", "all", "--json"], [peer("pydantic-evals"), "peer_run.py", "0"])
    shutil.copy(folder / "peer-report.json", folder / "saved.json")
    ours = {
        "evalstore score": [[EVALSTORE, "score", "replay", "--split", "all", "--json"]],
        "Project.score": [[sys.executable, "-c", API.format("score('replay', split='all')", "passed")]],
    }
    peers = {
        f"pydantic-evals, concurrency {n or 'any'}": [[peer("pydantic-evals"), "peer_run.py", str(n), "saved.json"]]
        for n in (0, 8)
    }
    # The cases are read again too, as they are after any change to a scorer.
    seconds = race(folder, ours | peers, rounds, emptied=".evalstore/cache")
    for name in ours:
        print(f"  ratio: {name} is {min(map(seconds.get, peers)) / seconds[name]:.1f}x as fast (goal 10x)")


def compare_runs(folder, data, rounds):
    print("\nCompare two scored runs of 131,900 cases, for the first time")
    for ref, answers in (("baseline", "175b_finetuning"), ("candidate", "175b_verification")):
        make_project(folder, data, 131_900, answers)
        ours = [EVALSTORE, "run", "replay", "--as", ref, "--split", "all", "--json"]
        run(folder, ours, [peer("lm-eval"), "peer_lm_eval_run.py", f"{ref}.jsonl"])
    ours = {
        "evalstore diff": [[EVALSTORE, "diff", "--split", "all", "--json"]],
        "Project.diff": [[sys.executable, "-c", API.format("diff(split='all')", "better.__len__()")]],
    }
    theirs = {"lm-eval's files": [[sys.executable, "peer_compare.py", "baseline.jsonl", "candidate.jsonl"]]}
    seconds = race(folder, ours | theirs, rounds, emptied=".evalstore/cache/memo")
    for name in ours:
        print(f"  ratio: {name} is {max(map(seconds.get, theirs)) / seconds[name]:.1f}x as fast (goal 5x)")


def start_up(folder, data, rounds):
    print("\nStart-up, against importing the libraries that a command needs (goal: within 1.5x)")
    make_pair(folder, data, 1319)
    libraries = "typer, msgspec, blake3, zstandard, tomllib, json, pathlib"
    for command, needed in (("--help", "typer"), ("status", libraries), ("log", libraries)):
        both = [EVALSTORE, command], [sys.executable, "-c", f"import {needed}"]
        own, floor = zip(*([timed(folder, each)[0] * 1000 for each in both] for _ in range(rounds * 10)), strict=True)
        ratio = statistics.median(own) / statistics.median(floor)
        print(
            f"  ratio: {command} takes {statistics.median(own):.0f} ms ({min(own):.0f} to {max(own):.0f}), {ratio:.2f}x"
        )


def disk_use(*paths):
    files = [inner.stat() for path in paths for inner in (path, *path.rglob("*")) if inner.is_file()]
    return sum(file.st_size for file in files), sum(file.st_blocks * 512 for file in files)


def one_more_run(folder, data):
    print("\nDisk for one more run of 1,319 cases, with other answers")
    command = [EVALSTORE, "run", "replay", "--split", "all", "--json"]
    make_project(folder, data, 1319, "175b_finetuning")
    run(folder, command)
    before = disk_use(folder / ".evalstore")
    make_project(folder, data, 1319)
    run(folder, command, [peer("pydantic-evals"), "peer_run.py", "0"])
    sizes = zip(before, disk_use(folder / ".evalstore"), disk_use(folder / "peer-report.json"), strict=True)
    for unit, (earlier, now, theirs) in zip(("file sizes", "disk blocks"), sizes, strict=True):
        ours = now - earlier
        print(
            f"  ratio: by {unit}, {ours / 1e3:.0f} kB against {theirs / 1e3:.0f} kB is 1/{theirs / ours:.1f} (goal 1/6)"
        )


def import_and_score(folder, data, size, rounds, *, varied):
    print(f"\nImport and score {size:,} outputs, {'varied' if varied else 'repeated'} text (goal: under 1,024 MiB)")
    make_project(folder, data, size, varied=varied)
    ours = [
        [EVALSTORE, "import", "outputs.jsonl", "--as", "big"],
        [EVALSTORE, "score", "big", "--split", "all", "--json"],
    ]
    seconds = race(
        folder, {"evalstore import, score": ours, "bare script": [[sys.executable, "bare_import.py"]]}, rounds
    )
    ratio = seconds["evalstore import, score"] / seconds["bare script"]
    print(f"  ratio: evalstore takes {ratio:.2f}x the bare script's time (goal 2x)")
