"""Times every command, through the CLI and the Python API, at each size and in each shape."""

import json
import shlex
import shutil
import statistics
import subprocess
import sys
from typing import NamedTuple

from racing import EVALSTORE, timed
from shapes import PYTHON_JUDGE, SHAPES, make_shaped

# These are given every split, so that each reads all of the cases.
TAKE_A_SPLIT = {"score", "diff", "gate", "repeats", "power", "frontier", "report", "results", "review", "sweep"}
TAKE_A_SPLIT |= {"judge", "agree", "pairwise"}


class Step(NamedTuple):
    """The steps run in turn on one store. `config` is added to evalstore.toml first."""

    name: str
    words: str
    call: str
    config: str = ""


STEPS = [
    Step("init", "init out/new --example minimal", "evalstore.init('out/new', 'minimal')"),
    Step("cases", "cases", "cases()"),
    Step("run, the first", "run baseline --split all --repeats {k}", "run('baseline', split='all', repeats={k})"),
    Step("run", "run candidate --split all --repeats {k}", "run('candidate', split='all', repeats={k})"),
    Step("run --reuse", "run baseline --reuse baseline --as again", "run('baseline', reuse='baseline', ref='again')"),
    Step("import", "import outputs.jsonl --as imported", "import_run('outputs.jsonl', 'imported')"),
    Step("score", "score candidate", "score('candidate')"),
    Step("diff, the first", "diff", "diff()"),
    Step("diff, again", "diff", "diff()"),
    Step("diff --by", "diff --by steps", "diff(by=['steps'])"),
    Step("diff --outputs", "diff --outputs", "diff(outputs=20)"),
    Step("show", "show {case}", "show({case})"),
    Step("blame", "blame {case}", "blame({case})"),
    Step("status", "status", "status()"),
    Step("log", "log", "log()"),
    Step("ref", "ref", "refs()"),
    Step("cat", "cat candidate", "cat('candidate')"),
    Step("gate", "gate", "gate()"),
    Step("repeats", "repeats", "repeats()"),
    Step("power", "power", "power()"),
    Step("spec", "spec spec.md --template", "spec('spec.md', template=True)"),
    Step("frontier", "frontier baseline candidate", "frontier(['baseline', 'candidate'])"),
    Step("report", "report --out r.md", "report(out='r.md')"),
    Step("report --pin", "report --out r.html --pin v1", "report(out='r.html', pin='v1')"),
    Step("results", "results candidate --out out/r.csv", "results('candidate').write('out/r.csv')"),
    Step(
        "results --where",
        "results candidate --where failing --out out/r.csv",
        "results('candidate', where='failing').write('out/r.csv')",
    ),
    Step("export", "export candidate --out out/export", "export('candidate', 'out/export')"),
    Step("verify an export", "verify out/export", "verify('out/export')"),
    Step("verify", "verify", "verify()"),
    Step("verify --quick", "verify --quick", "verify(quick=True)"),
    Step("sign", "sign v1 --key key", "sign('v1', 'key')"),
    Step("bundle", "bundle v1 --out out/v1.bundle", "bundle(['v1'], 'out/v1.bundle')"),
    Step("clone", "clone out/v1.bundle out/clone", "clone('out/v1.bundle', 'out/clone')"),
    Step("push", "push out/remote", "push('out/remote')"),
    Step("pull", "pull out/remote", "pull('out/remote')"),
    Step("amend", "amend imported --case {case} --output 7 -m Why", "amend('imported', {{{case}: '7'}}, note='Why')"),
    Step(
        "overrule",
        "overrule imported {case} pass --scorer correct -m Why",
        "overrule('imported', {case}, 'pass', scorer='correct', note='Why')",
    ),
    Step(
        "review",
        "review --scorer correct --sample 100 --out out/s.csv",
        "review_sheet('out/s.csv', scorer='correct', sample=100)",
    ),
    Step("sweep", "sweep baseline --factor params.side=0,1", "sweep('baseline', {{'params.side': [0, 1]}})"),
    Step("forget", "forget again --force", "forget('again', force=True)"),
    Step("gc", "gc", "gc()"),
    Step("rescore", "score candidate", "score('candidate')", "[scorers.has]\ntype = 'contains'\n"),
    Step("judge", "judge candidate", "judge('candidate')", PYTHON_JUDGE),
    Step("score, judged", "score candidate", "score('candidate')"),
    Step("show, judged", "show {case}", "show({case})"),
    Step("agree", "agree correct judged", "agree('correct', 'judged')"),
    Step("pairwise", "pairwise", "pairwise()"),
    Step("feedback", "feedback bug.jsonl", "feedback('bug.jsonl')"),
]


def every_command(folder, data, rounds, shape):
    """Each round is one pass of the steps for each of the two ways in, from an empty store."""
    sizes, found = SHAPES[shape].sizes, {}
    for size in sizes:
        make_shaped(template := folder / "template", data, shape, size)
        (template / "bug.jsonl").write_text('{"input": "0 A bug", "expected": "1"}\n')
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", template / "key"], check=True)
        for way in ("CLI", "API") * (rounds if size < 1_000_000 else 1):
            shutil.copytree(template, folder / "project")
            for name, taken in one_pass(folder / "project", way, SHAPES[shape].repeats):
                found.setdefault((name, way), {}).setdefault(size, []).append(taken)
            shutil.rmtree(folder / "project")
        shutil.rmtree(template)
    print(f"\nEvery command, {shape}: seconds ±half the range; then the last size's MiB, and the worst growth for ten")
    print("times the cases (goals: under 1,024 MiB, at most 12x)")
    print(f"  {'':22}" + "".join(f"{size:>14,}" for size in sizes))
    for (name, way), by_size in sorted(found.items(), key=lambda item: item[0][1] == "API"):
        times = [[seconds for seconds, _ in by_size[size]] for size in sizes]
        medians = list(map(statistics.median, times))
        cells = "".join(
            f"{mid:8.2f} ±{(max(own) - min(own)) / 2:4.2f}" for mid, own in zip(medians, times, strict=True)
        )
        steps = zip(sizes, sizes[1:], medians, medians[1:], strict=False)
        growth = max((after / before * 10 * small / large for small, large, before, after in steps), default=0)
        print(f"  {way} {name:18}{cells}{max(peak for _, peak in by_size[sizes[-1]]):7.0f} MiB{growth:6.1f}x")


def one_pass(folder, way, repeats):
    with open(folder / "cases.jsonl") as cases:
        given = {"k": repeats, "case": repr(json.loads(cases.readline())["id"])}
    for step in STEPS:
        with open(folder / "evalstore.toml", "a") as config:
            config.write(step.config)
        words, call = shlex.split(step.words.format(**given)), step.call.format(**given)
        if words[0] in TAKE_A_SPLIT:
            words += ["--split", "all"]
            call = call.replace(")", ", split='all')", 1).replace("(, ", "(")
        script = f"import evalstore; {'' if step.name == 'init' else 'evalstore.Project().'}{call}"
        command = [EVALSTORE, *words] if way == "CLI" else [sys.executable, "-c", script]
        seconds, peak, _ = timed(folder, command, allowed=(0, 1, 3) if step.name == "gate" and way == "CLI" else (0,))
        yield step.name, (seconds, peak)
