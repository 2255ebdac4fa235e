"""What an exception in a user's code means. Libraries are known by their classes' names, so none is imported."""

import errno
from collections.abc import Collection, Iterable, Iterator, Mapping
from traceback import walk_tb
from typing import Any

from evalstore.systems.faults.attempts import FailedAttempt, Meaning
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.error_codes import known_error
from evalstore.systems.faults.replies import ErrorSource, read_error

_SDKS = ("openai", "anthropic", "google.genai", "litellm", "groq", "mistralai", "cohere", "ollama", "claude_agent_sdk")
# A name with a package is that package's only. The first that fits is taken. Common subclasses are listed too, since a
# printed traceback names no bases.
_CLASSES: dict[Meaning, str] = {
    "time-out": "TimeoutError APITimeoutError ModelTimeoutError ModelTimeoutException TimeoutException ReadTimeout "
    "ReadTimeoutError requests.Timeout litellm.Timeout",
    "rate limit": "RateLimitError ModelRateLimitError TooManyRequestsError OverloadedError",
    "outage": "ConnectionError ConnectionRefusedError ConnectionResetError RemoteDisconnected gaierror SSLEOFError "
    "IncompleteRead APIConnectionError InternalServerError ServiceUnavailableError BadGatewayError "
    "ModelAPIError ModelConnectionError IncompleteStreamError "
    "NetworkError ConnectError ConnectTimeout RemoteProtocolError ProxyError httpx.ReadError httpx2.ReadError "
    "ChunkedEncodingError MaxRetryError urllib3.ProtocolError "
    "ClientConnectionError ClientConnectorError ClientOSError ClientPayloadError ServerDisconnectedError "
    "botocore.HTTPClientError ServiceUnavailableException InternalServerException ModelNotReadyException "
    "google.TransportError",
    "blocked": "ModelPermissionDeniedError",
}
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_GRPC_STATUSES = {"RESOURCE_EXHAUSTED": 429, "UNAVAILABLE": 503, "DEADLINE_EXCEEDED": 504, "UNAUTHENTICATED": 401}
_MOST_CAUSES = 50


def read_exception(error: BaseException) -> FailedAttempt | None:
    """What it, or any exception that led to it, says of a server. None where the code failed by itself."""
    chain = list(_chain(error))
    # A reply tells more than a class: a RateLimitError may be for want of credit.
    replies = list(map(_read_reply, chain))
    for failed in replies:
        if failed and failed.meaning != "request":
            return failed
    for each, rejection in zip(chain, replies, strict=True):
        failed = read_class_names(_class_names(each))
        # A server that rejected the request was up. pydantic-ai has one base class for both.
        if failed and not (rejection and failed.meaning == "outage"):
            return failed
        if isinstance(each, OSError) and each.errno in _NO_ROUTE:
            return FailedAttempt("outage", "")
    return None


def read_class_names(names: Collection[str]) -> FailedAttempt | None:
    """What an exception means whose class and bases have these names."""
    if known := known_error(names):
        return FailedAttempt(known.meaning, "", remedy=known.remedy)
    for meaning, classes in _CLASSES.items():
        if any(name in names for name in classes.split()):
            return FailedAttempt(meaning, "", may_be_billed=meaning == "time-out")
    return None


def source_of_class(module: str) -> ErrorSource:
    return "sdk" if is_in(module, _SDKS) else "any"


def _chain(error: BaseException) -> Iterator[BaseException]:
    """Outermost first. A cause that `from None` hides is a cause all the same."""
    found = [error]
    for each in found:
        yield each
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for cause in (each.__cause__, each.__context__, *members):
            if cause is not None and len(found) < _MOST_CAUSES and not any(cause is seen for seen in found):
                found.append(cause)


def _class_names(error: BaseException) -> set[str]:
    bases = type(error).__mro__
    return {name for base in bases for name in (base.__name__, f"{base.__module__.partition('.')[0]}.{base.__name__}")}


def _read_reply(error: BaseException) -> FailedAttempt | None:
    """For an exception that carries a server's error reply."""
    if _is_langchains_copy_of_an_error(error):
        return read_error(None, {}, ErrorBody(error.args[0]), "sdk")
    is_sdk = any(source_of_class(base.__module__) == "sdk" for base in type(error).__mro__)
    reply, names = _attribute(error, "response"), _class_names(error)
    status = _status(error, reply, names)
    # An error in a stream has a body, and the stream's own status or none.
    is_in_stream = is_sdk and isinstance(_attribute(error, "body"), dict) and "APIResponseValidationError" not in names
    if status is None and not is_in_stream and "botocore.EventStreamError" not in names:
        return None
    texts = (
        _attribute(error, "body"),
        reply if isinstance(reply, dict) else _attribute(reply, "text"),
        *(_attribute(error, name) for name in ("details", "result", "error", "message")),
    )
    body = ErrorBody(next((text for text in texts if text and isinstance(text, str | dict)), ""))
    body.codes |= names
    headers = _attribute(reply, "headers") or _attribute(error, "headers")
    return read_error(status, _lower_case(headers), body, "sdk" if is_sdk else "any")


def _is_langchains_copy_of_an_error(error: BaseException) -> bool:
    """ChatOpenAI raises the `error` in a reply of 200 as a ValueError."""
    if type(error) is not ValueError or not error.args or not isinstance(error.args[0], dict):
        return False
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    return bool(modules) and modules[-1].startswith("langchain_")


def _status(error: BaseException, reply: Any, names: set[str]) -> int | None:
    found = [_attribute(error, "status_code"), _attribute(error, "api_error_status"), _attribute(reply, "status_code")]
    if isinstance(reply, dict) and "botocore.ClientError" in names:
        found.append(reply.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    # Elsewhere these two names may mean anything.
    if names & {"google.APIError", "google.GoogleAPICallError", "urllib.HTTPError"}:
        found.append(_attribute(error, "code"))
    if "aiohttp.ClientResponseError" in names:
        found.append(_attribute(error, "status"))
    if "grpc.RpcError" in names and (code := _attribute(error, "code")):
        found.append(_GRPC_STATUSES.get(code().name))
    return next((int(status) for status in found if isinstance(status, int) and 400 <= status < 600), None)


def _attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name, None)
    except Exception:  # A property may raise, as for a body that was never read.
        return None


def _lower_case(headers: Any) -> Mapping[str, str]:
    items = _attribute(headers, "items")
    return {str(name).lower(): str(value) for name, value in items()} if items else {}


def is_in(module: str, packages: Iterable[str]) -> bool:
    return any(module == package or module.startswith(f"{package}.") for package in packages)
