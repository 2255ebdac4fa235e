"""Keeps other sites, other users of the machine and agents away from the store."""

import os
import secrets
from asyncio import BaseTransport
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache

from aiohttp import web

POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# For what is served from the store as it is, and may have come from anyone.
STORED_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
# A request needs the first, which only the printed address holds. A form needs the second too, which each page holds.
ACCESS_TOKEN, FORM_TOKEN = secrets.token_hex(24), secrets.token_hex(24)
_ESTABLISHED = "01"


@web.middleware
async def guard(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    # Any port will do, so that it can be forwarded.
    name, _, port = host.partition(":")
    if name not in ("127.0.0.1", "localhost") or not (port or "0").isdecimal():
        raise web.HTTPForbidden(text="The viewer answers only at 127.0.0.1 and localhost.")
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if origin not in (None, f"http://{host}") or (is_foreign and not is_link):
        raise web.HTTPForbidden(text="The viewer answers no other site.")
    if request.transport and _is_another_users(request.transport):
        raise web.HTTPForbidden(text="The viewer answers only the user who started it.")
    in_header = request.headers.get("Authorization", "").partition(" ")[2]
    offered = (request.query.get("token"), request.cookies.get(_cookie_name(request)), in_header)
    if not any(_is(token, ACCESS_TOKEN) for token in offered):
        raise web.HTTPForbidden(text="The viewer needs its token. Open the address that `evalstore view` printed.")
    if request.method not in ("GET", "HEAD") and not _is((await request.post()).get("token"), FORM_TOKEN):
        raise web.HTTPForbidden(text="Nothing was saved: the page is not this viewer's. Go back and reload it.")
    return await handler(request)


async def form_token(request: web.Request) -> web.Response:
    """For a page that has been open since before this start. It tells no more than any new page would."""
    return web.Response(text=FORM_TOKEN)


def with_token(address: str) -> str:
    return f"{address}{'&' if '?' in address else '?'}token={ACCESS_TOKEN}"


def _is(given: object, token: str) -> bool:
    return isinstance(given, str) and secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _cookie_name(request: web.Request) -> str:
    """A browser shares its cookies among a host's ports, and several viewers may be running."""
    return f"evalstore-{request.headers.get('Host', '').partition(':')[2]}"


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.setdefault("Content-Security-Policy", POLICY)
    if response.status != 403 and _is(request.query.get("token"), ACCESS_TOKEN):
        cookie = f"{_cookie_name(request)}={ACCESS_TOKEN}; Path=/; HttpOnly; SameSite=Lax"
        response.headers.add("Set-Cookie", cookie)
        # For a script that keeps no cookies. Every redirect is to a page of the viewer's own.
        if place := response.headers.get("Location"):
            response.headers["Location"] = with_token(place)
    response.headers.update(
        {
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            # Back must not show a page as it was before something was saved.
            "Cache-Control": "no-cache" if request.path.startswith("/static/") else "no-store",
        }
    )


@lru_cache(64)
def _is_another_users(transport: BaseTransport) -> bool:
    """Linux lets them read the token in a browser's arguments, but also tells who owns a connection's other end."""
    ends = [f"{transport.get_extra_info(end)[1]:04X}" for end in ("peername", "sockname")]
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table) as lines:
            for _, local, remote, state, _, _, _, owner, *_ in map(str.split, lines):
                if [local[-4:], remote[-4:]] == ends and state == _ESTABLISHED:
                    return int(owner) not in (0, os.getuid())
    return False
