"""OpenAI's and Anthropic's batch APIs as a server's script. What goes in and out is checked by the vendors' types."""

import json
import re
import time
from datetime import UTC, datetime
from email import message_from_bytes
from functools import cache
from urllib.parse import parse_qs, urlsplit

from server import completion, failure
from vendors import Responses, Said

EXPIRED, CANCELLED, LEFT_OUT = "expired", "canceled", "left out"


@cache
def _adapter(shape):
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


class BatchServer:
    """`answer` takes a prompt, and gives a text, a status with an error, or one of the three words above."""

    def __init__(self, server, provider):
        self.provider, self.batches, self.files = provider, [], {}
        self.answer = lambda text: text
        self.is_ended = True
        self.checks_types = False
        # An error for each of OpenAI's next batches to fail with.
        self.errors = []
        # Takes the request that makes a batch, and a function that makes it and gives the reply.
        self.on_create = lambda request, create: create()
        self.on_poll = lambda: None
        server.script = self

    @property
    def sizes(self):
        return [len(batch["requests"]) for batch in self.batches]

    def __call__(self, request):
        url = urlsplit(request.path)
        match url.path.replace("/messages/", "/").split("/")[2:]:
            case ["files"]:
                return self._upload(request)
            case ["files", file, "content"]:
                return self.files[file]
            case ["batches"] if request.body:
                return self.on_create(request, lambda: self._create(request.body))
            case ["batches"]:
                return self._page(parse_qs(url.query))
            case ["batches", batch]:
                self.on_poll()
                return self._state(self.batches[int(batch[1:])])
            case ["batches", batch, "results"]:
                return self.files[f"{batch}-out"]
        return failure(404)

    def add(self, requests, **fields):
        batch = {"id": f"b{len(self.batches)}", "requests": requests, "error": None, **fields}
        if self.errors:
            batch["error"], requests = self.errors.pop(0), []
        files = {"out": bytearray(), "err": bytearray()}
        for name, body in reversed(requests):
            if (outcome := self.answer(body.get("messages", body.get("input"))[-1]["content"])) != LEFT_OUT:
                file, line = getattr(self, f"_{self.provider}_line")(name, body["model"], outcome)
                if "input" in body and isinstance(outcome, str) and line["response"]:
                    line["response"]["body"] = Responses().whole(Said(outcome))
                files[file] += json.dumps(line).encode() + b"\n"
        self.files |= {
            f"{batch['id']}-{name}": bytes(content) for name, content in files.items() if content or name == "out"
        }
        self.batches.append(batch)
        return batch

    def _checked(self, value, module, name):
        if self.checks_types:
            _adapter(getattr(__import__(module, fromlist=[name]), name)).validate_python(value)
        return value

    def _upload(self, request):
        form = message_from_bytes(f"content-type: {request.headers['content-type']}\r\n\r\n".encode() + request.body)
        parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        assert parts["purpose"].get_payload() == "batch" and parts["file"].get_filename().endswith(".jsonl")
        self.files[name := f"file-{len(self.files)}"] = parts["file"].get_payload(decode=True)
        return {"id": name}

    def _create(self, body):
        if self.provider == "openai":
            self._checked(body, "openai.types", "BatchCreateParams")
            lines = [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
            assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
            requests, fields = [(line["custom_id"], line["body"]) for line in lines], body
        else:
            lines = [
                self._checked(each, "anthropic.types.messages.batch_create_params", "Request")
                for each in body["requests"]
            ]
            requests, fields = [(line["custom_id"], line["params"]) for line in lines], {}
        assert len(dict(requests)) == len(requests) and all(re.fullmatch(r"[\w-]{1,64}", name) for name, _ in requests)
        return self._state(self.add(requests, **fields))

    def _page(self, query):
        """One batch a page, newest first."""
        [after] = query.get("after" if self.provider == "openai" else "after_id", [f"b{len(self.batches)}"])
        older = self.batches[: int(after[1:])]
        return {"data": [self._state(batch) for batch in older[-1:]], "has_more": len(older) > 1}

    def _state(self, batch):
        name = batch["id"]
        if self.provider == "anthropic":
            counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
            counts["succeeded" if self.is_ended else "processing"] = len(batch["requests"])
            now = datetime.now(UTC).isoformat()
            state = {"id": name, "type": "message_batch", "created_at": now, "expires_at": now}
            state |= {"processing_status": "ended" if self.is_ended else "in_progress", "request_counts": counts}
            return self._checked(state, "anthropic.types.messages", "MessageBatch")
        state = {key: batch.get(key) for key in ("id", "endpoint", "input_file_id", "completion_window", "metadata")}
        state |= {"object": "batch", "created_at": int(time.time()), "status": "in_progress"}
        if batch["error"]:
            state |= {"status": "failed", "errors": {"object": "list", "data": [batch["error"]]}}
        elif self.is_ended:
            errors = self.files.get(f"{name}-err", b"")
            state["status"] = "expired" if b"batch_expired" in errors else "completed"
            state |= {"output_file_id": f"{name}-out", "error_file_id": f"{name}-err" if errors else None}
        return self._checked(state, "openai.types", "Batch")

    def _openai_line(self, name, model, outcome):
        line = {"id": "r", "custom_id": name, "response": None, "error": None}
        if outcome in (EXPIRED, CANCELLED):
            code = "batch_expired" if outcome == EXPIRED else "batch_cancelled"
            return "err", line | {"error": {"code": code, "message": "not executed"}}
        if isinstance(outcome, tuple):
            return "err", line | {"response": {"status_code": outcome[0], "body": {"error": outcome[1]}}}
        body = self._checked(completion(outcome, model=model), "openai.types.chat", "ChatCompletion")
        return "out", line | {"response": {"status_code": 200, "body": body}}

    def _anthropic_line(self, name, model, outcome):
        if outcome in (EXPIRED, CANCELLED):
            result = {"type": outcome}
        elif isinstance(outcome, tuple):
            result = {"type": "errored", "error": {"type": "error", "error": outcome[1]}}
        else:
            message = {"id": "m", "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn"}
            message["content"] = [{"type": "text", "text": outcome}]
            message["usage"] = {"input_tokens": 1000, "output_tokens": 100, "service_tier": "batch"}
            result = {"type": "succeeded", "message": message}
        line = {"custom_id": name, "result": result}
        return "out", self._checked(line, "anthropic.types.messages", "MessageBatchIndividualResponse")
