"""A loopback server that answers as a test scripts it, and keeps what it was asked."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
HANG_UP = object()


class Request(NamedTuple):
    path: str
    headers: dict
    body: Any
    time: float

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


def completion(content, finish="stop", usage=USAGE, model="m", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice], "usage": usage}


def echo(request):
    return completion(request.text if isinstance(request.text, str) else "parts")


def failure(status, message="no", headers=None, **error):
    return status, {"error": {"message": message, **error}}, headers or {}


class Server(ThreadingHTTPServer):
    """`script` takes a request, and gives a body, or a status, a body and headers."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.script = echo
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def first(self, *replies):
        """These replies, and then the usual script."""
        usual, waiting = self.script, list(replies)
        self.script = lambda request: waiting.pop(0) if waiting else usual(request)

    def stop(self):
        self.shutdown()
        self.socket.close()

    def handle_error(self, request, client_address):
        pass  # A client that was killed, or has timed out.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = data if "multipart" in headers.get("content-type", "") else json.loads(data or "null")
        request = Request(self.path, headers, body, time.monotonic())
        self.server.requests.append(request)
        reply = self.server.script(request)
        if reply is HANG_UP:
            return
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST

    def log_message(self, *arguments):
        pass
