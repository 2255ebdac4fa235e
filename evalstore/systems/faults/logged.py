"""What an error in another tool's log means, where only its text is left."""

import re

from evalstore.systems.calls import FaultKind
from evalstore.systems.faults.programs import read_exception_line
from evalstore.text import lazy_pattern

# As Python prints an exception, or its repr.
_EXCEPTION = lazy_pattern(r"""([\w.]+)(?:: |\(['"]?|$)(.*)""")
# A status or a fault in words, after those with which tools introduce an error that they pass on.
_OUTAGE = lazy_pattern(
    r"\W*(?:(?:(?:type|retry|api|\w*http|\w*status)?error|api|call|calling|request|failed|after \d+ \w+"
    r"|(?:status_)?code|status|http)\W+)*"
    r"(?:(?:408|429|5\d\d)\b|rate.?limit|overloaded|internalservererror|serviceunavailable|api(?:connection|timeout)error"
    r"|connect(?:ion)?.?error|fetch failed|econn(?:reset|refused))",
    re.IGNORECASE,
)


def fault_in(error: str | None) -> FaultKind | None:
    """A fault that leaves a run's trial unknown does so in a log too. Only the start is read: it may quote the case."""
    if not error:
        return None
    opening = error[:200]
    exception = _EXCEPTION.match(opening)
    failed = read_exception_line(*exception.groups()) if exception else None
    return "network" if (failed and failed.fault == "network") or _OUTAGE.match(opening) else None
