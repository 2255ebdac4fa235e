"""What a server's error reply means, by its status, its headers and the codes in its body."""

import re
import time
from collections.abc import Mapping
from typing import Literal, TypeAlias

from evalstore.systems.faults.attempts import FailedAttempt, Meaning
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.error_codes import ADD_CREDIT, CHECK_KEY, CHECK_SETTINGS, known_error
from evalstore.text import excerpt

# Who replied: a "model" or a "service" to our request, a provider to its "sdk", or "any" server to a user's code.
ErrorSource: TypeAlias = Literal["model", "service", "sdk", "any"]

_MAX_DELAY_SECONDS = 600
_NO_ACCESS = {401: CHECK_KEY, 402: ADD_CREDIT, 407: CHECK_KEY}
# The statuses that every case would meet. A user's code may fetch a file or a page that only one case names.
_REMEDIES: dict[ErrorSource, dict[int, str]] = {
    "model": _NO_ACCESS | {403: CHECK_KEY, 404: CHECK_SETTINGS, 405: CHECK_SETTINGS},
    "service": _NO_ACCESS,
    "sdk": _NO_ACCESS | {403: CHECK_KEY},
    "any": {},
}
# 498 is Groq's for a full flex tier, and 529 Anthropic's for an overload.
_RATE_LIMITS = (429, 498, 529)
_OUTAGES = (408, 409, 421, 424, 425, 499)
# A gateway gave up waiting, and the model may have gone on.
_GATEWAY_TIME_OUTS = (504, 524)
_ABOUT_CONTENT = r"(?i)content.(?:filter|policy)|flagged|context.(?:length|window|size)|too (?:long|large)"
_DURATION = r"(?:(\d+)h)?(?:(\d+)m(?!s))?(\d+(?:\.\d+)?) ?(ms|s)"


def read_error(status: int | None, headers: Mapping[str, str], body: ErrorBody, source: ErrorSource) -> FailedAttempt:
    """`status` is None for an error in a stream or in a reply of 200.

    The body must be free of secrets, as cutting its message short could leave half of one.
    """
    # A server that has begun to answer, and then fails with no known code, is at fault.
    status = status or body.status or 502
    said = excerpt(body.messages[0], 600)
    meaning, remedy = _meaning(status, body, source)
    failed = FailedAttempt(meaning, f"HTTP {status}: {said}" if said else f"HTTP {status}", remedy=remedy)
    if meaning not in ("outage", "rate limit"):
        return failed
    failed = failed._replace(may_be_billed=source == "model" and status in _GATEWAY_TIME_OUTS)
    if headers.get("x-should-retry") == "false":
        return failed._replace(meaning="blocked")
    delay = _delay_in_headers(headers)
    if delay is None:
        delay = _delay_in_body(body, in_words=meaning == "rate limit" and source != "service")
    if delay and delay > _MAX_DELAY_SECONDS:
        if source == "any":
            return failed._replace(meaning="blocked")
        return failed._replace(meaning="halt", remedy=f"wait the {delay / 60:,.0f} minutes that the server asks for")
    return failed._replace(delay=delay)


def _meaning(status: int, body: ErrorBody, source: ErrorSource) -> tuple[Meaning, str | None]:
    if status < 400:
        return "halt", "use the URL that it redirects to; redirects are not followed, so that no key goes astray"
    # A service's own codes and words may be about anything.
    known = known_error(body.codes, body.messages) if source != "service" else None
    if known:
        return known.meaning, known.remedy
    # The words only tell one failure of the system's own from another, so a quoted case can do no harm here.
    if status == 413 or (status in (400, 403, 422) and re.search(_ABOUT_CONTENT, body.messages[0])):
        return "case", None
    if remedy := _REMEDIES[source].get(status):
        return "halt", remedy
    if status in _NO_ACCESS:
        return "blocked", None
    if status in _RATE_LIMITS:
        return "rate limit", None
    if status in _OUTAGES or status >= 500:
        return "outage", None
    return "request", None


def _delay_in_headers(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz  # Slow to import.

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    if date := parsedate_tz(headers.get("retry-after", "")):
        return max(0, mktime_tz(date) - time.time())
    return None


def _delay_in_body(body: ErrorBody, *, in_words: bool) -> float | None:
    found = re.match(_DURATION, body.retry_delay or "")
    if not found and in_words:
        found = re.search(f"(?i)(?:try again|retry) (?:in|after) {_DURATION}", body.messages[0])
    if not found:
        return None
    hours, minutes, amount, unit = found.groups()
    return float(hours or 0) * 3600 + float(minutes or 0) * 60 + float(amount) / (1000 if unit == "ms" else 1)
