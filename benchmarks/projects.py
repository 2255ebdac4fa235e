"""GSM8K as a project of any size."""

import json
import random
import shutil
import subprocess
from pathlib import Path

from racing import EVALSTORE

HERE = Path(__file__).resolve().parent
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
            if size < 200_000:
                replies[case["input"]] = mark + row["output"]
    (folder / "answers.json").write_text(json.dumps(replies))


def make_pair(folder, data, size):
    """With two of GSM8K's runs imported and scored, as baseline and candidate."""
    for ref, answers in (("baseline", "175b_finetuning"), ("candidate", "175b_verification")):
        make_project(folder, data, size, answers)
        subprocess.run([EVALSTORE, "import", "outputs.jsonl", "--as", ref], cwd=folder, check=True, capture_output=True)
