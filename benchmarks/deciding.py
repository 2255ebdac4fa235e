"""Times `gate` and `repeats` against `diff`, and `diff` and `show` at two sizes."""

import json
import shutil
import statistics
import subprocess
import time

from projects import make_pair, make_project, read_rows
from racing import EVALSTORE, timed

GATE = "\n[gate]\nmin = { correct = 0.5 }\nmargin = { correct = 0.03 }\n"
COMMANDS = {
    "diff": ["diff", "baseline", "candidate"],
    "gate": ["gate", "baseline", "candidate"],
    "repeats": ["repeats", "candidate"],
}


def decide(folder, data, size, critical, rounds):
    print(f"\nDecide on two runs of {size:,} cases, {critical:.0%} of them critical (goal: as long as scoring both)")
    for ref, answers in (("baseline", "175b_finetuning"), ("candidate", "175b_verification")):
        make_project(folder, data, size, answers)
        cases = [
            case | {"critical": number % 100 < critical * 100}
            for number, case in enumerate(read_rows(folder / "cases.jsonl"))
        ]
        (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        subprocess.run([EVALSTORE, "import", "outputs.jsonl", "--as", ref], cwd=folder, check=True, capture_output=True)
    with open(folder / "evalstore.toml", "a") as config:
        config.write(GATE)
    times = {name: [] for name in COMMANDS}
    for _ in range(rounds * 3):
        for name, words in COMMANDS.items():
            shutil.rmtree(folder / ".evalstore/cache/memo", ignore_errors=True)
            started = time.perf_counter()
            done = subprocess.run([EVALSTORE, *words, "--split", "all"], cwd=folder, capture_output=True)
            times[name].append(time.perf_counter() - started)
            assert done.returncode == (name == "gate" and critical > 0), done
    for name, found in times.items():
        ratio = statistics.median(found) / statistics.median(times["diff"])
        print(f"  {name:10}{statistics.median(found):6.2f} s  ({min(found):.2f} to {max(found):.2f})  {ratio:.2f}x")


def look_at_large_runs(folder, data, rounds):
    print("\ndiff and show on 1,319 and on 1,000,000 scored cases (goal: within 3x, and 4x for the first diff)")
    steps = {"diff, the first": ["diff"], "diff, again": ["diff"], "show": ["show", "gsm-0000100"]}
    times = {name: {} for name in steps}
    for size in (1319, 1_000_000):
        make_pair(project := folder / str(size), data, size)
        for _ in range(rounds * 3):
            # As the imports left it, so that only the comparison's own figures are new.
            before = set(project.glob(".evalstore/cache/memo/*"))
            for name, words in steps.items():
                times[name].setdefault(size, []).append(timed(project, [EVALSTORE, *words])[0])
            for entry in set(project.glob(".evalstore/cache/memo/*")) - before:
                entry.unlink()
    for name, by_size in times.items():
        small, large = map(statistics.median, by_size.values())
        cells = (f"{statistics.median(each):.3f} s ({min(each):.3f} to {max(each):.3f})" for each in by_size.values())
        print(f"  ratio: {name} takes {' and '.join(cells)}, {large / small:.1f}x")


def show_a_large_output(folder, data, rounds):
    print("\nshow of one case among 200 outputs of 2 MB (goal: under 100 MiB)")
    cases = (json.dumps({"id": number, "input": str(number), "expected": "7"}) for number in range(200))
    (folder / "cases.jsonl").write_text("\n".join(cases))
    (folder / "app.py").write_text(
        "import random\ndef answer(x): return random.Random(x).randbytes(900_000).hex(' ', 4)"
    )
    (folder / "evalstore.toml").write_text("[systems.app]\npython = 'app:answer'\n[scorers.has]\ntype = 'contains'\n")
    timed(folder, [EVALSTORE, "run"])
    seconds, peaks, _ = zip(*(timed(folder, [EVALSTORE, "show", "7"]) for _ in range(rounds)), strict=True)
    print(f"  {statistics.median(seconds):.2f} s, {max(peaks):.0f} MiB")
