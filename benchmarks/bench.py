"""Times whole processes in turn, and prints the ratios. Every contender must arrive at the same score."""

import argparse
import json
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
EVALSTORE = str(Path(sys.executable).with_name("evalstore"))
CONFIG = """
[systems.replay]
python = "replay:answer"

[systems.replay_async]
python = "replay:answer_async"

[scorers.correct]
type = "number"
extract = 'A:\\s*(.+)'
"""


def read_rows(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def shuffled(text, generator):
    """The words in another order, apart from the line with the answer."""
    head, mark, answer = text.partition("\nA:")
    words = head.split(" ")
    return " ".join(sorted(words, key=lambda word: generator.random())) + mark + answer


def make_project(folder, data, size, answers="175b_verification", *, varied=False):
    """GSM8K, repeated to `size`. Each copy has its own ids, inputs and outputs, so nothing is stored only once.

    Unless it is `varied`, the text repeats within zstd's window, and so costs almost nothing to compress in file order.
    """
    generator = random.Random(2026)
    shutil.copytree(HERE / "scripts", folder, dirs_exist_ok=True)
    (folder / "evalstore.toml").write_text(CONFIG)
    pairs = list(zip(read_rows(data / "cases.jsonl"), read_rows(data / f"{answers}.jsonl"), strict=True))
    replies = {}
    with open(folder / "cases.jsonl", "w") as cases, open(folder / "outputs.jsonl", "w") as outputs:
        for number in range(size):
            copy, place = divmod(number, len(pairs))
            case, row = pairs[place]
            mark = f"[{copy}] " if copy else ""
            if varied:
                case = case | {"input": shuffled(case["input"], generator)}
                row = {"output": shuffled(row["output"], generator)}
            case = case | {"id": f"gsm-{number:07}", "input": mark + case["input"]}
            print(json.dumps(case), file=cases)
            print(json.dumps({"id": case["id"], "output": mark + row["output"]}), file=outputs)
            if size < 100_000:
                replies[case["input"]] = mark + row["output"]
    (folder / "answers.json").write_text(json.dumps(replies))


def run(folder, *commands):
    """Seconds, peak MiB and the number of passes that the last command prints."""
    seconds = peak = 0
    for command in commands:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds += time.perf_counter() - started
        peak = max(peak, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))
        if status:
            sys.exit(f"{command} failed")
    result = json.loads(output)
    return seconds, peak, result if isinstance(result, int) else result["measures"]["correct"]["passed"]


def race(folder, contenders, rounds):
    """Each round takes the contenders in turn, each from an empty store. Gives each one's median seconds."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, commands in contenders.items():
            shutil.rmtree(folder / ".evalstore", ignore_errors=True)
            results[name].append(run(folder, *commands))
    if len({passed for runs in results.values() for *_, passed in runs}) != 1:
        sys.exit(f"the contenders disagree on the score: {results}")
    for name, runs in results.items():
        times, peaks, _ = zip(*runs, strict=True)
        spread = f"({min(times):.2f} to {max(times):.2f})"
        print(f"  {name:34}{statistics.median(times):7.2f} s  {spread}  {max(peaks):5.0f} MiB")
    return {name: statistics.median(seconds for seconds, *_ in runs) for name, runs in results.items()}


def run_and_save(folder, data, peer, size, goal, rounds):
    print(f"\nRun, score and save {size:,} cases")
    make_project(folder, data, size)
    ours = {
        "evalstore run": [[EVALSTORE, "run", "replay", "--split", "all", "--json"]],
        "evalstore run, async function": [[EVALSTORE, "run", "replay_async", "--split", "all", "--json"]],
        "evalstore.evaluate": [[sys.executable, "api_run.py"]],
    }
    peers = {f"pydantic-evals, concurrency {limit or 'any'}": [[peer, "peer_run.py", str(limit)]] for limit in (0, 8)}
    seconds = race(folder, ours | peers | {"bare script": [[sys.executable, "bare_run.py"]]}, rounds)
    fastest_peer = min(seconds[name] for name in peers)
    for name in ours:
        print(f"  ratio: {name} is {fastest_peer / seconds[name]:.1f}x as fast as pydantic-evals (goal {goal}x)")


def disk_use(*paths):
    files = [inner.stat() for path in paths for inner in (path, *path.rglob("*")) if inner.is_file()]
    return sum(file.st_size for file in files), sum(file.st_blocks * 512 for file in files)


def one_more_run(folder, data, peer):
    print("\nDisk for one more run of 1,319 cases, with other answers")
    command = [EVALSTORE, "run", "replay", "--split", "all", "--json"]
    make_project(folder, data, 1319, "175b_finetuning")
    run(folder, command)
    before = disk_use(folder / ".evalstore")
    make_project(folder, data, 1319)
    run(folder, command, [peer, "peer_run.py", "0"])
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, type=os.path.abspath, help="a Python with pydantic-evals")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--outputs", type=int, default=1_000_000, help="the size of the import")
    options = parser.parse_args()
    data = (
        Path(os.environ.get("EVALSTORE_REFERENCE_DATA") or HERE.parent.parent / "shared" / "data").resolve() / "gsm8k"
    )
    if not data.is_dir():
        sys.exit("set EVALSTORE_REFERENCE_DATA to a folder with gsm8k/ in it (see docs/development.md)")
    os.environ.pop("EVALSTORE_DIR", None)
    os.environ["LOGFIRE_SEND_TO_LOGFIRE"] = "false"
    print(
        f"Python {platform.python_version()}, {os.cpu_count()} cores; the median and range of {options.rounds} rounds"
    )
    with tempfile.TemporaryDirectory() as folder:
        run_and_save(Path(folder, "small"), data, options.peer_python, 1319, 3, options.rounds)
        run_and_save(Path(folder, "large"), data, options.peer_python, 13190, 5, options.rounds)
        one_more_run(Path(folder, "disk"), data, options.peer_python)
        for varied in (True, False):
            import_and_score(Path(folder, "import"), data, options.outputs, options.rounds, varied=varied)


if __name__ == "__main__":
    main()
