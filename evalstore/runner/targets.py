"""Whom the runner asks, and how a reply of theirs becomes a trial's result."""

import math
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from evalstore.secrets.redaction import Redactor
from evalstore.systems.calls import Caller, CaseError, Question, Response, TrialResult
from evalstore.systems.modules import describe_error, describe_traceback
from evalstore.systems.pricing import Pricer
from evalstore.systems.transcripts.parsing import events_of
from evalstore.systems.transcripts.usage import add_usage
from evalstore.values import to_json
from evalstore_objects import canonical


class Target(NamedTuple):
    """A system or a grader, ready to be asked. Tracebacks name files from `root`."""

    caller: Caller
    root: Path
    redactor: Redactor
    concurrency: int
    timeout: float
    pricer: Pricer | None = None

    def response(self, output: Any) -> Response:
        """What a call returned, checked and priced. An output that cannot be stored gives an error."""
        try:
            if type(output) not in (Response, TrialResult):
                return Response(to_json(output))
            response: Response = output
            if isinstance(output, TrialResult) and output.ending:
                return output  # Each of a conversation's turns has been through this.
            if response.events and self.caller.cost_source == "price":
                return response  # Each call of a tool loop has its price, and a tool's may be to another model.
            if not self.caller.is_remote and not (self.caller.checks_events and response.events):
                response = msgspec.convert(to_json(output), type(output))
                response.events = response.events and events_of(response.events)
                if response.events and self.pricer:
                    add_usage(response, self.pricer)
            if self.pricer:
                response.cost = self.pricer.cost(response)
            return response
        except Exception as error:
            return TrialResult(error=f"the output cannot be stored: {error}")


def program_target(call: Callable[[Question, threading.Event], Any], root: Path, redactor: Redactor) -> Target:
    """For a grader that runs a program for each question, and ends it at its time-out or when the event is set."""
    stopping = threading.Event()
    caller = Caller(lambda question: call(question, stopping), is_async=False)
    caller.keeps_time, caller.stopping = True, stopping
    return Target(caller, root, redactor, os.cpu_count() or 1, math.inf)


def failure_result(failure: BaseException, root: Path) -> TrialResult:
    if isinstance(failure, CaseError):
        if "[secret:" in (failure.result.traceback or ""):
            failure.result.redacted = True
        return failure.result
    return TrialResult(error=describe_error(failure), traceback=describe_traceback(failure, root))


def without_secrets(result: TrialResult, redactor: Redactor) -> TrialResult:
    """The same result, or where it holds a secret, a flagged copy with a marker in its place."""
    own = {name: getattr(result, name) for name in TrialResult.__struct_fields__}
    clean = {name: redactor.redact(value) for name, value in own.items()}
    if canonical.same(clean, own):
        return result
    return msgspec.structs.replace(result, **clean | {"redacted": True})
