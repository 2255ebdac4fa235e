"""What a server's refusal means: try again, give up on this case, or stop the run."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, NamedTuple

from evalstore.text import as_text, excerpt
from evalstore_objects import canonical

MAX_DELAY_SECONDS = 600
MAX_DETAIL = 8000
CHECK_KEY = "check the key"

# Servers disagree on the status for these, so their words decide.
_NO_QUOTA = re.compile(
    r"insufficient_quota|spend_limit|usage_limit_exceeded|credit.balance|specified (?:workspace )?API usage limits"
    r"|billing_(?:error|hard_limit)|\w+PerDay\w*|budget_exceeded",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key|API key not valid|pass a valid API key", re.IGNORECASE)
_BAD_SETTINGS = re.compile(
    r"model_not_found|invalid.model|not a valid model|unknown model|unsupported_(?:parameter|value)|unknown_parameter",
    re.IGNORECASE,
)
_THIS_CASE = re.compile(
    r"content_filter|content.policy|invalid_prompt|flagged|context.(?:length|window|size)|too (?:long|large)",
    re.IGNORECASE,
)
_DELAY_IN_BODY = re.compile(
    r'(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )(?:(\d+)h)?(?:(\d+)m(?!s))?(\d+(?:\.\d+)?) ?(ms|s)',
    re.IGNORECASE,
)


class FailedAttempt(NamedTuple):
    """A request that gave no answer.

    Its `kind` is `retry` for a passing fault, `wait` for a rate limit, `case` for one about this case's content,
    `request` for one that may be about every case's, and `halt` for one that is, with its `remedy`.
    """

    kind: Literal["retry", "wait", "case", "request", "halt"]
    message: str
    detail: str | None = None
    delay: float | None = None
    remedy: str | None = None


def read_error_status(status: int, headers: Mapping[str, str], body: str, *, is_model: bool) -> FailedAttempt:
    """What an error reply means. `body` must be free of secrets, as cutting it short could leave half of one."""
    said, body = _message(body), body[:MAX_DETAIL]
    failed = FailedAttempt("request", f"HTTP {status}: {said}" if said else f"HTTP {status}", body or None)
    if remedy := _remedy(status, body, is_model=is_model):
        return failed._replace(kind="halt", remedy=remedy)
    if status == 413 or (status < 500 and _THIS_CASE.search(body)):
        return failed._replace(kind="case")
    if (status not in (408, 409, 429) and status < 500) or headers.get("x-should-retry") == "false":
        return failed
    delay = _delay(headers, body)
    if delay and delay > MAX_DELAY_SECONDS:
        return failed._replace(kind="halt", remedy=f"wait the {delay / 60:,.0f} minutes that the server asks for")
    return failed._replace(kind="wait" if status in (429, 529) else "retry", delay=delay)


def _remedy(status: int, body: str, *, is_model: bool) -> str | None:
    """What to do about a fault that would hit every case, or None for any other fault.

    A service's own words may be about anything, so only its status counts.
    """
    words = body if is_model and status < 500 else ""
    if status < 400:
        return "use the URL that it redirects to; redirects are not followed, so that no key goes astray"
    if status == 402 or _NO_QUOTA.search(words):
        return "add credit, raise the limit, or wait until the quota is renewed"
    if status in (401, 407) or _BAD_KEY.search(words) or (status == 403 and is_model and not _THIS_CASE.search(body)):
        return CHECK_KEY
    if (is_model and status in (404, 405)) or _BAD_SETTINGS.search(words):
        return "check the model, its params and base_url"
    return None


def _message(body: str) -> str:
    try:
        found: Any = canonical.decode(body.encode())
    except (ValueError, RecursionError):
        return excerpt(body, 300)
    found = found[0] if isinstance(found, list) and found else found
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return excerpt(as_text(found), 600)


def _delay(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds that the server asks us to wait, in a header or in words."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    if date := parsedate_tz(headers.get("retry-after", "")):
        return max(0, mktime_tz(date) - time.time())
    delays = (
        float(hours or 0) * 3600 + float(minutes or 0) * 60 + float(amount) / (1000 if unit == "ms" else 1)
        for hours, minutes, amount, unit in _DELAY_IN_BODY.findall(body)
    )
    return max(delays, default=None)
