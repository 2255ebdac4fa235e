"""Times the viewer's answers at two sizes. No address is asked for twice."""

import json
import statistics
import subprocess
import time
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from projects import make_pair
from racing import EVALSTORE

SIZES = (1319, 100_000)
ASKED = {
    "a page": [f"/compare?page={page}" for page in range(1, 10)],
    "a filter": [
        f"/compare?show={kind}&field=steps&slice={steps}"
        for kind in ("fails", "moved", "passes")
        for steps in (2, 3, 4)
    ],
    "a case": [f"/case?id=gsm-{number:07}&show=worse" for number in range(100, 1000, 100)],
    "a search": [
        f"/compare?q={word}" for word in ("egg", "mile", "hour", "book", "cost", "week", "day", "each", "car")
    ],
}


def view_pages(folder, data, rounds):
    print("\nThe viewer (goal: within 3x from the first size to the second; a search may grow)")
    times = {}
    for size in SIZES:
        make_pair(folder / str(size), data, size)
        for _ in range(rounds):
            for name, seconds in one_visit(folder / str(size)):
                times.setdefault(name, {}).setdefault(size, []).append(seconds * 1000)
    for name, by_size in times.items():
        small, large = map(statistics.median, by_size.values())
        cells = (f"{statistics.median(each):8.1f} ms ({min(each):.1f} to {max(each):.1f})" for each in by_size.values())
        print(f"  {name:16}{'  '.join(cells)}  {large / small:.1f}x")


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
            yield "another split", seconds_for(f"{first}&split=all")
        finally:
            process.terminate()
