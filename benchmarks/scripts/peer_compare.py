"""Compares two of lm-eval's files of samples, which it has no command for."""

import json
import sys


def scores(path):
    with open(path, "rb") as file:
        return {row["doc_id"]: row["correct"] for row in map(json.loads, file)}


before, after = map(scores, sys.argv[1:])
print(sum(after[case] > before[case] for case in before))
