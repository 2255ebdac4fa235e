"""Imports a day's traces, to see that time and memory keep in step with the file."""

import json
import re

from racing import EVALSTORE, REPOSITORY, timed

TRACES = REPOSITORY / "tests/data/logs/otlp/traces.jsonl"


def write_traces(path, spans):
    """Copies of real traces under new ids. Each trace's spans are spread over the whole file."""
    lines = TRACES.read_text("utf-8").splitlines()
    copies = spans // sum(line.count('"spanId"') for line in lines) + 1
    with open(path, "w", encoding="utf-8") as file:
        for line in lines:
            for copy in range(copies):
                print(re.sub(r'(?<="traceId":")\w{8}', f"{copy:08x}", line), file=file)


def import_traces(folder, data, rounds, sizes):
    seconds = []
    for spans in sizes:
        (own := folder / f"spans-{spans}").mkdir()
        write_traces(path := own / "traces.jsonl", spans)
        took, peak, printed = timed(own, [EVALSTORE, "import", path, "--json"])
        seconds.append(took)
        size, cases = path.stat().st_size >> 20, json.loads(printed)["cases"]
        print(f"\nImport {spans:,} spans ({size} MiB, {cases:,} cases): {took:.1f} s, {peak:.0f} MiB")
    print(f"  ratio: {sizes[-1] // sizes[0]} times the spans take {seconds[-1] / seconds[0]:.1f} times the time")
