"""Projects of any size in several shapes. Only the plain one was used for tuning."""

import json
import shutil
from typing import NamedTuple

from projects import HERE, read_rows

SYSTEMS = "".join(
    f'[systems.{name}]\npython = "shaped:answer"\nparams = {{ side = {side}, shape = "SHAPE" }}\n'
    for side, name in enumerate(("baseline", "candidate"))
)
NUMBER = "[scorers.correct]\ntype = 'number'\nextract = 'A:\\s*(.+)'\n"
MORE_SCORERS = "".join(
    f"[scorers.{kind}{n}]\ntype = '{kind}'\nextract = 'A: (.{{1,{n + 5}}})'\n"
    for kind in ("exact", "contains", "fuzzy")
    for n in range(7)
)

PYTHON_JUDGE = "[scorers.judged]\ntype = 'judge'\njudge = { python = 'shaped:judge' }\nrubric = 'correctness'\n"


class Shape(NamedTuple):
    sizes: tuple[int, ...]
    scorers: str = NUMBER
    repeats: int = 1
    fields: object = lambda number, case: {}


SHAPES = {
    "plain": Shape((30, 1319, 13_190, 131_900, 1_000_000)),
    "transcripts": Shape((1319, 13_190)),
    "structured": Shape((13_190, 131_900), NUMBER + "field = 'final.text'\n"),
    "scripts": Shape(
        (13_190, 131_900),
        fields=lambda number, case: {"id": f"問題 {number}", "input": f"{number} {'سؤال 問題 ' * 30}"},
    ),
    "trials": Shape((132, 1319), repeats=100),
    "scorers": Shape((1319, 13_190), NUMBER + MORE_SCORERS),
    "slices": Shape(
        (13_190, 131_900),
        fields=lambda number, case: {"tags": [f"t{number % 401}", f"u{number % 97}"], "steps": number % 500},
    ),
}


def make_shaped(folder, data, name, size):
    """With cases, two systems, and the candidate's answers as a file."""
    shape, cases = SHAPES[name], read_rows(data / "cases.jsonl")
    sides = [
        [row["output"] for row in read_rows(data / f"175b_{each}.jsonl")] for each in ("finetuning", "verification")
    ]
    folder.mkdir(parents=True)
    shutil.copy(HERE / "scripts/shaped.py", folder)
    (folder / "recorded.json").write_text(json.dumps(list(zip(*sides, strict=True))))
    (folder / "evalstore.toml").write_text(SYSTEMS.replace("SHAPE", name) + shape.scorers)
    with open(folder / "cases.jsonl", "w") as file, open(folder / "outputs.jsonl", "w") as outputs:
        for number in range(size):
            case = cases[number % len(cases)]
            case = case | {"id": f"gsm-{number}", "input": f"{number} {case['input']}"} | shape.fields(number, case)
            print(json.dumps(case), file=file)
            print(json.dumps({"id": case["id"], "output": f"{number} {sides[1][number % len(cases)]}"}), file=outputs)
