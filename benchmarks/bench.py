"""Times whole processes in turn, and prints the ratios."""

import argparse
import os
import platform
import sys
import tempfile
from functools import partial
from pathlib import Path

from agents import solve_tasks
from commands import every_command
from conversations import hold_conversations, loop_with_tools, memory_of_conversations
from curtailing import other_rules, overhead, real_pairs, sampling_systems
from deciding import decide, look_at_large_runs, show_a_large_output
from judging import judged_run, python_judge
from keeping import beside_git, many_runs
from logs import compare_logs
from models import ask_a_judge, ask_a_model
from production import import_traces
from racing import REPOSITORY
from shapes import SHAPES
from storing import compare_runs, import_and_score, one_more_run, rescore, run_and_save, start_up
from tracing import memory_of_traces, trace_an_app
from viewing import view_pages

JOBS = {
    "run": [partial(run_and_save, size=size, goal=goal) for size, goal in ((1319, 4), (13_190, 6), (131_900, 10))],
    "rescore": [rescore],
    "compare": [compare_runs],
    "start": [start_up],
    **{shape: [partial(every_command, shape=shape)] for shape in SHAPES},
    "disk": [lambda folder, data, rounds: one_more_run(folder, data)],
    "import": [partial(import_and_score, size=1_000_000, varied=varied) for varied in (True, False)],
    "gate": [partial(decide, size=size, critical=share) for size in (1319, 100_000) for share in (0, 0.01)],
    "decide": [real_pairs, other_rules, sampling_systems, overhead],
    "large": [look_at_large_runs, show_a_large_output],
    "view": [view_pages],
    "agent": [solve_tasks],
    "git": [partial(beside_git, share=share) for share in (1, 0.01)],
    "many": [many_runs],
    "otlp": [partial(import_traces, sizes=(10_000, 100_000))],
    "logs": [compare_logs],
    "chat": [
        *(partial(hold_conversations, size=10 * each, delay=0.05, connections=each) for each in (64, 256)),
        partial(memory_of_conversations, sizes=(5000, 50_000)),
    ],
    "tools": [partial(loop_with_tools, size=10 * each, delay=0.05, connections=each) for each in (64, 256)],
    "traces": [partial(trace_an_app, size=13_190), partial(memory_of_traces, sizes=(5000, 50_000))],
    "judged": [partial(judged_run, size=13_190)],
    "graders": [partial(python_judge, size=131_900)],
    "judge": [partial(ask_a_judge, size=size, delay=delay) for size, delay in ((1319, 0.05), (13190, 0))],
    "model": [partial(ask_a_model, size=size, delay=delay) for size, delay in ((1319, 0.05), (13190, 0))],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    data = Path(os.environ.get("EVALSTORE_REFERENCE_DATA") or REPOSITORY.parent / "shared/data").resolve() / "gsm8k"
    if not data.is_dir():
        sys.exit("set EVALSTORE_REFERENCE_DATA to a folder with gsm8k/ in it (see docs/development.md)")
    os.environ.pop("EVALSTORE_DIR", None)
    os.environ.update(LOGFIRE_SEND_TO_LOGFIRE="false", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores; median and range of {options.rounds} rounds")
    for job in (job for name in options.jobs for job in JOBS[name]):
        with tempfile.TemporaryDirectory() as folder:
            job(Path(folder), data, rounds=options.rounds)


if __name__ == "__main__":
    main()
