"""Compares expressions in a process of its own, since no thread can be stopped in the middle of `9^{9^{9^9}}`.

A `Worker` runs this file, which imports nothing of evalstore. It takes a line for each pair, and answers with one.
"""

import faulthandler
import json
import logging
import sys
from typing import Any


def _serve() -> None:
    logging.disable()
    try:
        import math_verify
    except Exception as error:
        print(repr(error))
        return

    def parsed(expression: str) -> Any:
        # Only its LaTeX parser is used: the one for plain expressions evaluates them as Python.
        latex = math_verify.LatexExtractionConfig(boxed_match_priority=0)
        boxed = f"\\boxed{{{expression}}}"
        return math_verify.parse(boxed, [latex], extraction_mode="first_match", parsing_timeout=None)

    # The first use loads the grammar, which is no part of any comparison's time.
    math_verify.verify(parsed("x+\\frac12"), parsed("\\sqrt{x}"), timeout_seconds=None)
    print("ready", flush=True)
    for line in sys.stdin:
        wanted, found, timeout = json.loads(line)
        # This watchdog needs neither the interpreter's lock nor a signal.
        faulthandler.dump_traceback_later(timeout, exit=True)
        are_equal = math_verify.verify(parsed(wanted), parsed(found), timeout_seconds=None)
        faulthandler.cancel_dump_traceback_later()
        print(bool(are_equal), flush=True)


if __name__ == "__main__":
    _serve()
