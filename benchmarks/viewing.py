"""Times the viewer's answers at two sizes. No address is asked for twice."""

import json
import statistics
import subprocess
import time
from urllib.parse import quote, urljoin
from urllib.request import ProxyHandler, build_opener

from projects import make_pair, read_rows
from racing import EVALSTORE

MEMO = ".evalstore/cache/memo/*"
SIZES = (1319, 100_000)
ASKED = {
    "a page": [f"/compare?page={page}" for page in range(1, 10)],
    "a filter": [
        f"/compare?show={kind}&field=steps&slice={steps}"
        for kind in ("fails", "moved", "passes")
        for steps in (2, 3, 4)
    ],
    "a condition": [
        f"/compare?where={quote(where)}"
        for where in (
            "failing",
            "worse steps>3",
            "steps=2,3",
            "not passing",
            "baseline.failing",
            "expected=18",
            "error",
        )
    ],
    "a case": [f"/case?id=gsm-{number:07}&show=worse" for number in range(100, 1000, 100)],
    "a condition on a text": [
        f"/compare?where={name}~{word}" for name in ("input", "output") for word in ("egg", "mile", "the")
    ],
    "a search": [
        f"/compare?q={word}" for word in ("egg", "mile", "hour", "book", "cost", "week", "day", "each", "car")
    ],
}


def view_pages(folder, data, rounds):
    print("\nThe viewer (goal: within 3x for a page and a case, and 5x for a filter and another pair or split)")
    times = {}
    for size in SIZES:
        make_pair(folder / str(size), data, size)
        add_older_runs(folder / str(size))
        for _ in range(rounds):
            # No figures of a comparison are left from the round before.
            before = set((folder / str(size)).glob(MEMO))
            for name, seconds in one_visit(folder / str(size)):
                times.setdefault(name, {}).setdefault(size, []).append(seconds * 1000)
            for entry in set((folder / str(size)).glob(MEMO)) - before:
                entry.unlink()
    for name, by_size in times.items():
        small, large = map(statistics.median, by_size.values())
        cells = (f"{statistics.median(each):8.1f} ms ({min(each):.1f} to {max(each):.1f})" for each in by_size.values())
        print(f"  {name:24}{'  '.join(cells)}  {large / small:.1f}x")


def add_older_runs(folder):
    """`other` and `other~1`, with outputs of their own. The viewer reads the first ahead, and the second not."""
    rows = read_rows(folder / "outputs.jsonl")
    for every in (5, 7):
        with open(folder / "other.jsonl", "w") as file:
            for number, row in enumerate(rows):
                output = f"{every}: {row['output']}{'' if number % every else '0'}"
                print(json.dumps(row | {"output": output}), file=file)
        subprocess.run(
            [EVALSTORE, "import", "other.jsonl", "--as", "other"], cwd=folder, check=True, capture_output=True
        )


def one_visit(folder):
    started, opener = time.perf_counter(), build_opener(ProxyHandler({}))
    command = [EVALSTORE, "view", "baseline", "candidate", "--no-browser", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:

        def seconds_for(url):
            started = time.perf_counter()
            opener.open(url).read()
            return time.perf_counter() - started

        try:
            first = json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"]
            yield "starting", time.perf_counter() - started
            yield "the first page", seconds_for(first)
            for name, paths in ASKED.items():
                yield from ((name, seconds_for(urljoin(first, f"{path}&{first.partition('?')[2]}"))) for path in paths)
            for split in ("all", "holdout"):
                yield "another split", seconds_for(f"{first}&split={split}")
            token = first.rpartition("&")[2]
            for name, old, new in (
                ("another pair", "candidate", "baseline"),
                ("another pair", "baseline", "other"),
                ("a pair with an older run", "other~1", "candidate"),
            ):
                yield name, seconds_for(urljoin(first, f"/compare?run={old}&run={new}&{token}"))
        finally:
            process.terminate()
