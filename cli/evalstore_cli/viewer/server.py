"""Serves the pages on 127.0.0.1."""

import asyncio
import errno
import math
import os
import socket
import sys
import threading
import traceback
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web
from msgspec.structs import replace

from evalstore.process.programs import Limits, run_program
from evalstore.render.values.media import IMAGE_TYPES
from evalstore.store.attachments import media_type_of
from evalstore.text import quoted
from evalstore.verify.findings import Verification
from evalstore_cli.terminal import emit
from evalstore_cli.viewer import guards, person
from evalstore_cli.viewer.addresses import Address
from evalstore_cli.viewer.page_templates import TemplateValues, page_templates
from evalstore_cli.viewer.pages.case import case, save_tags
from evalstore_cli.viewer.pages.choosing import first_page, work_while_idle
from evalstore_cli.viewer.pages.compare import compare
from evalstore_cli.viewer.pages.frontier import frontier
from evalstore_cli.viewer.pages.review import review, save_grade
from evalstore_cli.viewer.pages.runs import progress, runs
from evalstore_cli.viewer.problems import TO_THE_RUNS, offers_holdout, ways_on
from evalstore_cli.viewer.snapshot import Snapshot, Snapshots
from evalstore_objects import EvalstoreError, InputError, canonical

T = TypeVar("T")

_USUAL_PORTS = range(7425, 7525)
_PAGES = {"/": runs} | {f"/{page.__name__}": page for page in (progress, compare, case, frontier, review)}
# Each saves a form, and gives the address to go on to.
_FORMS: dict[str, Callable[[Snapshot, Address, dict[str, str]], str]] = {"/case": save_tags, "/review": save_grade}


def serve(snapshots: Snapshots, port: int | None, *, opens_browser: bool, as_json: bool) -> None:
    viewer = _Viewer(snapshots)
    first = first_page(snapshots.now())
    listener = _listen(port)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}{guards.with_token(first)}"
    emit({"url": address}, as_json, [f"viewing at {address}", "stop with Ctrl-C"])
    if opens_browser:
        # A browser that runs in the terminal would not return until it was closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    web.run_app(viewer.application(), sock=listener, print=None, shutdown_timeout=0.2, access_log=None)


def _listen(port: int | None) -> socket.socket:
    for each in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server(("127.0.0.1", each))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise InputError(f"the port {port or _USUAL_PORTS[0]} is in use", "name another with --port")


class _Viewer:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        # A project's scorers change the process's modules and environment while they run.
        self._worker = ThreadPoolExecutor(1)
        self._verified: tuple[Snapshot, asyncio.Task[dict[str, Any]]] | None = None
        self._templates = page_templates()

    def application(self) -> web.Application:
        app = web.Application(
            middlewares=[guards.guard, self._no_dead_end],
            handler_args={"max_line_size": 1 << 16, "max_field_size": 1 << 16},
        )
        app.on_response_prepare.extend([guards.add_headers, person.keep_name])
        app.cleanup_ctx.append(self._while_serving)
        for path, page in _PAGES.items():
            app.router.add_get(path, self._handler(partial(self._page, page)))
        for path, make in (("/pin", self._pin), ("/file", self._file), ("/page.css", self._shared_style)):
            app.router.add_get(path, self._handler(make))
        for path in _FORMS:
            app.router.add_post(path, self._save)
        app.router.add_get("/token", guards.form_token)
        app.router.add_get("/verify", self._verify)
        app.router.add_static("/static", Path(__file__).with_name("static"))
        return app

    async def _while_serving(self, app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._work_while_idle())
        yield
        task.cancel()

    async def _work_while_idle(self) -> None:
        steps = work_while_idle(self._snapshots)
        while await self._in_turn(partial(next, steps, False)):
            pass

    def _handler(self, make: Callable[[Address], web.Response]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            def for_person(address: Address) -> web.Response:
                return make(address.visited_by(person.kept_name(request)))

            return await self._in_turn(
                partial(self._or_problem, for_person, request.path, request.rel_url.raw_query_string)
            )

        return handle

    def _in_turn(self, work: Callable[[], T]) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._worker, work)

    def _or_problem(self, make: Callable[[Address], web.Response], path: str, query: str) -> web.Response:
        address = Address()
        try:
            return make(address := Address.parse(query))
        except (EvalstoreError, OSError) as error:
            problem = error if isinstance(error, EvalstoreError) else EvalstoreError(str(error))
        now = None
        with suppress(EvalstoreError, OSError):
            now = self._snapshots.now()
        ways = ways_on(now, path, address)
        # Whoever has not yet chosen the holdout has asked for nothing wrong.
        status = 200 if offers_holdout(ways) else 400 if isinstance(problem, InputError) else 500
        return self._html("problem", {"problem": problem, "ways": ways}, status)

    @web.middleware
    async def _no_dead_end(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            return await handler(request)
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            problem, status = EvalstoreError(f"the viewer has no page {quoted(request.path)}"), error.status
        except web.HTTPException:
            raise
        except Exception as error:
            traceback.print_exc()
            problem, status = EvalstoreError(f"the viewer failed: {error!r}", "its terminal has the details"), 500
        return self._html("problem", {"problem": problem, "ways": [TO_THE_RUNS]}, status)

    def _html(self, name: str, shown: TemplateValues, status: int = 200) -> web.Response:
        text = self._templates.get_template(f"{name}.html").render(shown, page=name)
        return web.Response(text=text, status=status, content_type="text/html")

    def _page(self, page: Callable[[Snapshot, Address], TemplateValues], address: Address) -> web.Response:
        now = self._snapshots.now()
        return self._html(page.__name__, {"now": now, "links": address, **page(now, address)})

    async def _save(self, request: web.Request) -> web.Response:
        form = {key: str(value) for key, value in (await request.post()).items()}

        def save(address: Address) -> str:
            # It is saved under the name that its page showed, even if another tab has changed that since.
            shown = replace(address, author=form.get("author", address.author)).visited_by(address.person)
            return _FORMS[request.path](self._snapshots.now(), shown, form)

        def for_script(address: Address) -> web.Response:
            try:
                return web.json_response({"next": save(address)})
            except (EvalstoreError, OSError) as error:
                return web.json_response({"problem": f"Not saved: {error}"})

        def for_form(address: Address) -> web.Response:
            raise web.HTTPSeeOther(save(address))

        return await self._handler(for_script if request.headers.get("Accept") == "application/json" else for_form)(
            request
        )

    def _shared_style(self, address: Address) -> web.Response:
        return web.Response(text=self._templates.get_template("page.css").render(), content_type="text/css")

    def _pin(self, address: Address) -> web.Response:
        text = self._snapshots.now().pinned(address.id or "")
        return _stored(text, "text/html" if text.startswith(b"<") else "text/plain", "utf-8")

    def _file(self, address: Address) -> web.Response:
        content, kind = self._snapshots.now().attached(address.id or ""), media_type_of(address.q)
        return _stored(content, kind if kind in IMAGE_TYPES else "application/octet-stream")

    async def _verify(self, request: web.Request) -> web.Response:
        now = await self._in_turn(self._snapshots.now)
        if not self._verified or self._verified[0] is not now or "again" in request.query:
            self._verified = now, asyncio.create_task(_verification(now.project.root))
        return self._html("verified", await asyncio.shield(self._verified[1]))


def _stored(content: bytes, kind: str, charset: str | None = None) -> web.Response:
    headers = {"Content-Security-Policy": guards.STORED_POLICY}
    return web.Response(body=content, content_type=kind, charset=charset, headers=headers)


async def _verification(root: Path) -> dict[str, Any]:
    """In a process of its own, so that no page waits while a large store is read."""
    command = (sys.executable, "-P", "-m", "evalstore_cli", "verify", "--json")
    limits, stop, time = Limits(seconds=math.inf, output_bytes=sys.maxsize), threading.Event(), datetime.now(UTC)
    try:
        ended = await asyncio.to_thread(
            run_program, command, cwd=root, env=os.environ, stdin=b"", limits=limits, stop=stop
        )
    finally:
        stop.set()
    result = canonical.decode_as(ended.stdout, Verification) if ended.stdout else None
    return {"result": result, "complaint": ended.stderr.decode(errors="replace"), "time": time}
