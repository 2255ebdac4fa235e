"""The name that a person gave, which their browser keeps for every later start of the viewer."""

from urllib.parse import quote, unquote

from aiohttp import web

_COOKIE = "evalstore-author"
_A_YEAR = 365 * 24 * 3600


def kept_name(request: web.Request) -> str | None:
    return unquote(request.cookies.get(_COOKIE, "")) or None


async def keep_name(request: web.Request, response: web.StreamResponse) -> None:
    """The one in the address, unless another site's link led to it."""
    name = request.query.get("author", "").strip()
    if name and response.status < 400 and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"):
        cookie = (
            f"{_COOKIE}={quote(name, safe='', errors='replace')}; Path=/; Max-Age={_A_YEAR}; HttpOnly; SameSite=Lax"
        )
        response.headers.add("Set-Cookie", cookie)
