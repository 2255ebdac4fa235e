"""How many calls `decide` saves, and how often its verdict is that of the full runs."""

import csv
import json
import shutil
import statistics
from itertools import permutations

import numpy as np

from racing import EVALSTORE, timed
from replays import Cases, replayed

ORDERS = 10


def models_in(data):
    """Whether each of 25 models answers each of MMLU-Pro's sampled questions, as a side of a replay."""
    with open(data.parent / "mmlu-pro/correct.csv") as file:
        rows = list(csv.reader(file))[1:]
    return np.array([row[1:] for row in rows], int).T[:, None, :, None]


def show(name, results, goal=""):
    calls = np.mean([each.calls[1] for each in results])
    same = np.mean([each.verdict == each.full for each in results])
    print(f"  {name:34}{calls:5.3f} of the calls, the full run's verdict in {same:.1%} of {len(results):,}  {goal}")


def real_pairs(folder, data, rounds, orders=ORDERS):
    print("\ndecide on every pair of 25 models, with 1,000 cases, the baseline stored and --max-repeats 1")
    models = models_in(data)
    pairs = list(permutations(models, 2))
    results = [
        (replayed(cases, baseline, candidate), abs(candidate.mean() - baseline.mean()) <= 0.05 + 1e-9)
        for cases in (Cases(folder, models.shape[2], seed) for seed in range(orders))
        for baseline, candidate in pairs
    ]
    show("all pairs", [result for result, _ in results], "(goals: 0.20, 99%)")
    show("those within 5 points", [result for result, is_near in results if is_near], "(goals: 0.52, 97%)")


def other_rules(folder, data, rounds, orders=ORDERS):
    print("\nThe same, with other measures and rules, on 60 random pairs for each order")
    models, random, found = models_in(data), np.random.default_rng(0), {}
    count = models.shape[2]
    # Cases of like difficulty make clusters whose values really go together.
    clusters = (np.argsort(np.argsort(models.mean(axis=0).ravel(), kind="stable")) // 5).tolist()
    for seed in range(orders):
        cases, clustered = Cases(folder, count, seed), Cases(folder, count, seed, clusters)
        for _ in range(60):
            six = models[random.choice(len(models), 6, replace=False)]
            a, b = six[:2]
            worse = a * (random.random(a.shape) > 0.2)
            # As many cases get better as leave the true difference at the margin.
            at_margin = worse + (1 - a) * (random.random(a.shape) < (0.2 * a.mean() - 0.02) / (1 - a.mean()))
            for name, result in {
                "graded: the mean of three models": replayed(cases, six[:3].mean(axis=0), six[3:].mean(axis=0)),
                "judged: a tenth of verdicts flip": replayed(
                    cases, *(x ^ (random.random(x.shape) < 0.1) for x in (a, b))
                ),
                "clusters of five": replayed(clustered, a, b),
                "three measures at once": replayed(cases, np.concatenate(six[:3]), np.concatenate(six[3:])),
                "a margin of 0.02": replayed(cases, a, b, margin={"m0": 0.02}),
                "a drop as large as the margin": replayed(cases, a, at_margin, margin={"m0": 0.02}),
            }.items():
                found.setdefault(name, []).append(result)
    for name, results in found.items():
        show(name, results)
    ships = np.mean([each.verdict == "ship" for each in found["a drop as large as the margin"]])
    print(f"  such a drop ships {ships:.1%} of the time  (goal: 5%)")


def sampling_systems(folder, data, rounds, orders=ORDERS):
    print("\ndecide on 100 cases, whose chances of passing are drawn from Beta(0.6, 0.25), with up to 10 trials")
    random, found = np.random.default_rng(0), {}
    for cases in (Cases(folder, 100, seed) for seed in range(orders)):
        for _ in range(100):
            chances = random.beta(0.6, 0.25, 100)
            broken = chances.copy()
            broken[random.choice(np.flatnonzero(chances > 0.99), 5, replace=False)] = 0
            spread = chances * (1 - 0.05 / chances.mean())
            for name, own in {"an equal system": chances, "five cases break": broken, "a spread drop": spread}.items():
                sides = [(random.random((1, 100, 10)) < each[:, None]).astype(int) for each in (chances, own)]
                found.setdefault(name, []).append(replayed(cases, *sides, max_rounds=10, is_baseline_stored=False))
    for name, results in found.items():
        ships = np.mean([each.verdict == "ship" for each in results])
        trials = np.mean([each.calls for each in results])
        print(
            f"  {name:20}ships {ships:5.1%} of {len(results):,} times, after {trials:.1f} trials a case for each system"
        )
    print("  (goals: an equal system ships at least 96%, a 5-point drop at most 13%, in at most 6 trials)")


def overhead(folder, data, rounds, size=100_000):
    """The systems differ in a few cases each way, so that the decision needs most of them."""
    print(f"\ndecide against run, for each call, on {size:,} cases and functions that cost nothing (goal: within 1.5x)")
    cases = (json.dumps({"id": number, "input": str(number), "expected": "yes"}) for number in range(size))
    (folder / "cases.jsonl").write_text("\n".join(cases))
    config = "[scorers.correct]\ntype = 'exact'\n"
    for name, wrong in {"baseline": "1", "candidate": "2"}.items():
        (folder / f"{name}.py").write_text(f"def answer(x): return 'no' if x.endswith('{wrong}') else 'yes'")
        config += f"[systems.{name}]\npython = '{name}:answer'\n"
    (folder / "evalstore.toml").write_text(config)
    ratios = []
    for _ in range(rounds):
        shutil.rmtree(folder / ".evalstore", ignore_errors=True)
        ran, *_ = timed(folder, [EVALSTORE, "run", "baseline"])
        seconds, _, printed = timed(folder, [EVALSTORE, "decide", "--json"])
        calls = json.loads(printed)["calls"]
        ratios.append(seconds / calls / (ran / size))
    print(f"  ratio: {statistics.median(ratios):.1f}x; {calls:,} calls in {seconds:.1f} s, and run takes {ran:.1f} s")
