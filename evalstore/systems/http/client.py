"""Sends a request for each question, and tries again where that can help."""

import io
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import IO, Any, TypeAlias

import aiohttp
from yarl import URL

from evalstore.secrets.environment import expand
from evalstore.secrets.redaction import Redactor
from evalstore.systems.calls import Caller, Halt, Question, Response, TrialResult
from evalstore.systems.faults.attempts import Attempts, FailedAttempt, Retries
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.faults.error_codes import CHECK_KEY
from evalstore.systems.faults.replies import ErrorSource, read_error
from evalstore.systems.http.event_stream import StreamedReply
from evalstore.systems.http.throttle import Throttle
from evalstore.systems.system import System
from evalstore.values import MAX_VALUE_BYTES
from evalstore.version import VERSION
from evalstore_objects import InputError, canonical

# A rate limit often lasts a minute, which takes three more doublings of the wait.
_RETRIES = Retries(outage=4, rate_limit=7)
_MAX_DETAIL = 8000
_CONNECT_SECONDS = 20
# For a file that is sent or fetched: in all, and with nothing arriving.
_TRANSFER_SECONDS, _IDLE_SECONDS = 3600, 300
_MAX_READY_BYTES = 32 << 20
_BASE64 = re.compile(r'((?:base64,|"data":")[A-Za-z0-9+/]{24})[A-Za-z0-9+/=]{40,}')

ReadReply: TypeAlias = Callable[[bytes, Mapping[str, str]], Response | FailedAttempt]


class RemoteCaller(Caller):
    """Asks a server. A subclass says how a question becomes a request, and how a reply becomes a response."""

    is_remote = True
    source: ErrorSource = "service"
    method = "POST"
    key_remedy = CHECK_KEY
    # Where replies are streamed, it makes what puts one together.
    new_stream: Callable[[], StreamedReply] | None = None

    def __init__(self, system: System, url: URL, redactor: Redactor, owner: str) -> None:
        super().__init__(self._ask, is_async=True)
        self.system, self.url, self.redactor, self.owner = system, url.with_user(None), redactor, owner
        self.endpoint = str(url)
        self._login = url.user and aiohttp.BasicAuth(url.user, url.password or "", "utf-8").encode()
        self.check = self._make_ready
        self._ready: dict[str, tuple[URL, bytes | None]] = {}
        self._ready_bytes = 0
        self._retries = _RETRIES.unless_set(system.retries)
        self._answered = 0
        self._was_reached = False

    def request(self, question: Question) -> tuple[URL, Any]:
        """The URL for a question, and the JSON body or None."""
        raise NotImplementedError

    def response(self, body: bytes, headers: Mapping[str, str]) -> Response | FailedAttempt:
        """Reads a reply whose status is that of a success."""
        raise NotImplementedError

    def own_headers(self) -> dict[str, str]:
        return {}

    def preview(self, question: Question) -> dict[str, Any]:
        url, body = self.request(question)
        short = canonical.decode(_BASE64.sub(r"\1…", canonical.encode_in_order(body).decode()).encode())
        address = self.redactor.without_credentials(str(url))
        return {"method": self.method, "url": address, "body": self.redactor.redact(short)}

    def prepare(self) -> None:
        headers = {"content-type": "application/json", "user-agent": f"evalstore/{VERSION}"} | self.own_headers()
        if self._login:
            headers["authorization"] = self._login
            self.redactor.add(self._login.split()[-1], "url")
        for name, value in (self.system.headers or {}).items():
            headers[name.lower()] = expand(value, self.owner)
        for name, value in headers.items():
            if not (name + value).isprintable():
                raise InputError(
                    f"{self.owner}: the header {name!r} holds a line break or another control character",
                    "check its value, and any variable in it",
                )
        self._headers = headers
        # Looked up once: aiohttp's `trust_env` does it on a thread for each request, and reads .netrc too.
        proxies = urllib.request.getproxies()
        proxy = proxies.get(self.url.scheme) or proxies.get("all")
        self._proxy = None
        if proxy and not urllib.request.proxy_bypass(f"{self.url.host}:{self.url.port}"):
            self._proxy = checked_url(proxy if "://" in proxy else f"http://{proxy}", "the proxy")
        self._certificates = _certificates() if self.url.scheme == "https" else None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._certificates or True),
            headers=self._headers,
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(total=self.system.timeout, sock_connect=_CONNECT_SECONDS),
            # One case must not carry a session over to the next.
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @cached_property
    def _throttle(self) -> Throttle:
        return Throttle(self.system.concurrency, self.system.requests_per_minute)

    def halt(self) -> None:
        self._throttle.halt()

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    def _encoded(self, question: Question) -> tuple[URL, bytes | None]:
        url, body = self.request(question)
        return url, None if body is None else canonical.encode_in_order(body)

    def _make_ready(self, question: Question) -> None:
        """Every first trial's request is made before the run, to check it. Those that fit are kept."""
        request = self._encoded(question)
        if question.turn:
            return
        self._ready_bytes += len(request[1] or b"") + 200
        if self._ready_bytes < _MAX_READY_BYTES:
            self._ready[question.case] = request

    async def _ask(self, question: Question) -> Response:
        ready = self._ready.pop(question.case, None) if question.trial == 1 else None
        return await self.send(question, *(ready or self._encoded(question)), self.response)

    async def send(
        self, question: Question, url: URL, data: bytes | None, read: ReadReply, earlier: TrialResult | None = None
    ) -> Response:
        """One request, in its turn and with its retries. `earlier` is what the trial has used before it."""
        throttle, answered = self._throttle, self._answered
        attempts: Attempts | None = None
        while True:
            try:
                started = await throttle.enter()
            except Halt as halt:
                if attempts:
                    return attempts.give_up(halt)
                raise
            outcome = await self._attempt(url, data, read)
            latency = time.perf_counter() - started
            if isinstance(outcome, Response):
                throttle.leave(answered=True)
                self._answered += 1
                outcome.latency, outcome.attempts = latency, 1
                return attempts.answered(outcome, latency) if attempts else outcome
            is_rate_limit = outcome.meaning == "rate limit"
            if is_rate_limit:
                throttle.back_off(started, outcome.delay)
            throttle.leave(answered=False)
            attempts = attempts or Attempts(self, question, self._retries, earlier)
            delay = attempts.failed(outcome, latency, is_queued=is_rate_limit and self._answered > answered)
            if delay is None:
                return attempts.give_up()
            answered = self._answered
            await throttle.sleep(delay)

    async def _attempt(self, url: URL, data: bytes | None, read: ReadReply) -> Response | FailedAttempt:
        stream = self.new_stream() if self.new_stream else None
        try:
            async with self._session.request(self.method, url, data=data, allow_redirects=False) as reply:
                self._was_reached = True
                if not stream or reply.status >= 300:
                    body = await reply.content.readany()
                elif not (body := await stream.read(reply.content)):
                    return self._streamed(stream, reply.headers, read)
                if not reply.content.at_eof():
                    body = await _read_rest(reply.content, body)
        except (aiohttp.ClientError, TimeoutError) as error:
            return self._no_reply(error)
        if len(body) > MAX_VALUE_BYTES:
            return self._lost(FailedAttempt("case", "the reply is past the limit of 64 MiB"))
        if reply.status < 300:
            return read(body, reply.headers)
        text = self.text_of(body or reply.headers.get("location", "").encode(errors="replace"))
        return self.failure(reply.status, reply.headers, text)

    def _streamed(self, stream: StreamedReply, headers: Mapping[str, str], read: ReadReply) -> Response | FailedAttempt:
        """What has come before a failure is never an answer, but it may be billed."""
        if stream.whole is not None:
            outcome = read(canonical.encode_in_order(stream.whole), headers)
            if isinstance(outcome, Response):
                outcome.time_to_first_token = stream.time_to_first_token
            return outcome
        if stream.error is None:
            return self._lost(FailedAttempt("outage", self.redactor.redact(stream.problem)))
        failed = self.failure(None, headers, self.text_of(stream.error))
        if stream.time_to_first_token is None:
            return failed
        # The server took the request, whatever it calls its fault now.
        meaning = "outage" if failed.meaning == "request" else failed.meaning
        evidence = failed.evidence and Response(None, finish_reason=failed.evidence.finish_reason)
        return self._lost(failed._replace(meaning=meaning, evidence=evidence))

    async def transfer(self, url: URL, data: bytes | None, media_type: str, file: IO[bytes]) -> FailedAttempt | None:
        """Posts `data`, or else gets `url`, and writes a successful reply to `file`, however long it is."""
        timeout = aiohttp.ClientTimeout(total=_TRANSFER_SECONDS, sock_connect=_CONNECT_SECONDS, sock_read=_IDLE_SECONDS)
        try:
            async with self._session.request(
                "GET" if data is None else "POST",
                url,
                data=None if data is None else io.BytesIO(data),
                headers={"content-type": media_type},
                timeout=timeout,
                allow_redirects=False,
            ) as reply:
                self._was_reached = True
                if reply.status >= 300:
                    return self.failure(reply.status, reply.headers, self.text_of(await _read_rest(reply.content, b"")))
                async for block in reply.content.iter_any():
                    file.write(block)
        except (aiohttp.ClientError, TimeoutError) as error:
            failed = self._no_reply(error)
            return failed._replace(message="it timed out") if failed.meaning == "time-out" else failed
        return None

    def _no_reply(self, error: aiohttp.ClientError | TimeoutError) -> FailedAttempt:
        if isinstance(
            error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError
        ):
            causes = (getattr(error, name, None) for name in ("certificate_error", "os_error", "message"))
            cause = next(filter(None, causes), "no reply")
            route = " through the proxy" if self._proxy else ""
            is_certificate = isinstance(error, aiohttp.ClientSSLError)
            return FailedAttempt(
                "outage" if self._was_reached else "halt",
                f"cannot reach {self.url.origin()}{route}: {cause}",
                remedy="name its certificate in SSL_CERT_FILE" if is_certificate else "check that the server is up",
            )
        if isinstance(error, TimeoutError):
            return self._lost(FailedAttempt("time-out", f"timed out after {self.system.timeout:g} s"))
        return self._lost(FailedAttempt("outage", f"the connection failed: {type(error).__name__}: {error}"))

    def _lost(self, failed: FailedAttempt) -> FailedAttempt:
        """A model's provider bills a request that it got, whether or not the reply arrives."""
        return failed._replace(may_be_billed=self.source == "model")

    def text_of(self, body: bytes) -> str:
        return str(self.redactor.redact(body.decode(errors="replace")))

    def failure(self, status: int | None, headers: Mapping[str, str], text: str) -> FailedAttempt:
        """What an error reply means. `status` is None for an error in a reply of 200."""
        failed = read_error(status, headers, ErrorBody(text), self.source)._replace(detail=detail_of(text))
        if failed.meaning == "filtered":
            # A request that is turned down is not billed.
            return failed._replace(evidence=Response(None, finish_reason="content_filter", cost=0))
        return failed._replace(remedy=self.key_remedy) if failed.remedy == CHECK_KEY else failed


def detail_of(text: str) -> str | None:
    """As much of a reply as is kept with its error."""
    return text[:_MAX_DETAIL] or None


async def _read_rest(content: aiohttp.StreamReader, start: bytes) -> bytes:
    body = bytearray(start)
    while len(body) <= MAX_VALUE_BYTES and (block := await content.readany()):
        body += block
    return bytes(body)


def checked_url(text: str, owner: str) -> URL:
    try:
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except ValueError:
        pass
    raise InputError(f"{owner}: its address is not an http:// or https:// URL", "write it with its scheme and host")


def _certificates() -> ssl.SSLContext:
    """OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR itself."""
    context = ssl.create_default_context()
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        try:
            if path := os.environ.get(name):
                context.load_verify_locations(path)
        except OSError as error:
            raise InputError(
                f"{name} does not name a file of certificates: {error}", "correct the variable, or unset it"
            ) from None
    return context
