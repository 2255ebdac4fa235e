"""Run, score, save and import."""

import sys

from projects import make_project
from racing import EVALSTORE, peer, race, run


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
    seconds = race(folder, ours | peers | {"bare script": [[sys.executable, "bare_run.py"]]}, rounds)
    fastest_peer = min(seconds[name] for name in peers)
    for name in ours:
        print(f"  ratio: {name} is {fastest_peer / seconds[name]:.1f}x as fast as pydantic-evals (goal {goal}x)")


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
