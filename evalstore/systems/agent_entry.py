"""Calls a Python agent inside its sandbox. It is run from its source there, so it imports nothing of evalstore's."""

import asyncio
import functools
import importlib
import inspect
import json
import os
import sys
from typing import Any


def main() -> None:
    job = json.load(sys.stdin)
    sys.path.insert(0, os.environ["EVALSTORE_BUNDLE"])
    module, _, name = job["function"].partition(":")
    function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))

    def emit(event: dict[str, Any]) -> None:
        print(f"\n{json.dumps(event, default=str)}", flush=True)

    offered = job["offered"] | {"emit": emit}
    wanted = [each for each in list(inspect.signature(function).parameters)[1:] if each in offered]
    result = function(job["input"], **{each: offered[each] for each in wanted})
    result = asyncio.run(result) if inspect.iscoroutine(result) else result
    if result is not None:
        emit({"type": "message", "text": result})


if __name__ == "__main__":
    main()
