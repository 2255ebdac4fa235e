"""Stands in for a coding agent: it knows a few mends by heart, and prints what it does as JSON lines."""

import json
import os
from pathlib import Path

MENDS = [("// len", "/ len"), ("range(1, n)", "range(1, n + 1)"), ('split(" ")', "split()")]


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}))


file = Path("solution.py")
emit("tool_call", name="read", input=file.name)
emit("tool_result", output=(source := file.read_text()))
for old, new in MENDS[: json.loads(os.environ["EVALSTORE_PARAMS"])["knows"]]:
    if old in source:
        emit("tool_call", name="edit", input={"old": old, "new": new})
        file.write_text(source.replace(old, new))
emit("message", text="I have done what I can.")
