"""The kind `http`: a team's own service."""

import re
from collections.abc import Callable, Mapping
from email.message import Message
from functools import partial
from typing import Any
from urllib.parse import quote

from yarl import URL

from evalstore.secrets.environment import expand
from evalstore.store.attachments import read_attachment, replace_attachments
from evalstore.systems.calls import Question, Response
from evalstore.systems.faults.attempts import FailedAttempt
from evalstore.systems.faults.error_body import ErrorBody
from evalstore.systems.http.client import RemoteCaller, checked_url, detail_of
from evalstore.systems.setup import SystemSetup
from evalstore.systems.templates import Template, variables_for
from evalstore.text import excerpt
from evalstore.values import TOO_DEEP, pick, to_json, too_deep
from evalstore_objects import InputError, canonical

_ORIGIN = re.compile(r"[^/]*//[^/?#]*")


class ServiceCaller(RemoteCaller):
    """Fills each case into the templates of the URL and the body, and takes the output from the reply."""

    cost_source = "nowhere"
    needs_version = True

    def __init__(self, setup: SystemSetup) -> None:
        system, owner = setup.system, setup.owner
        address = expand(system.http or "", owner)
        origin = _ORIGIN.match(address)
        if origin and "{" in origin[0]:
            raise InputError(f"{owner}: a case cannot choose the host", "use templates in the path and query only")
        super().__init__(system, checked_url(address, owner), setup.redactor, owner)
        self.method = system.method or "POST"
        self._objects = setup.objects
        self._templates: list[Template] = []
        rest = address[origin.end() :] if origin else ""
        self._path = self._template(rest, "its URL", escape=partial(quote, safe="", errors="surrogatepass"))
        prompt = setup.prompt_text(system.prompt)
        self._prompt = prompt and Template(prompt, system.prompt or "")
        self._body = self._compiled(self._body_table())
        used = {name for template in (*self._templates, self._prompt) if template for name in template.variables}
        if setup.is_talking and used.isdisjoint(("input", "messages", "message")):
            hint = "write {{ messages }} for the chat so far, or {{ message }} for its last message"
            raise InputError(f"{owner}: neither the URL nor the body uses the chat", hint)
        if not any(template.variables - {"trial", "params", "model"} for template in self._templates):
            raise InputError(f"{owner}: neither the URL nor the body uses the input", "write {{ input }} in one")

    def _template(
        self, source: str, where: str, *, typed: bool = False, escape: Callable[[str], str] = str
    ) -> Template:
        self._templates.append(Template(source, f"{self.owner}: {where}", typed=typed, escape=escape))
        return self._templates[-1]

    def _body_table(self) -> Any:
        body = self.system.body
        if body is None:
            return None if self.method == "GET" else {"input": "{{ prompt }}" if self._prompt else "{{ input }}"}
        if not isinstance(body, str) or body.strip().startswith("{{"):
            return to_json(body)
        try:
            # Read as JSON before anything is filled in, so that no case's text can break out of its place.
            return canonical.decode(body.encode())
        except ValueError:
            hint = 'write it as a table, as in: body = { question = "{{ input }}" }'
            raise InputError(f"{self.owner}: the body is not JSON", hint) from None

    def _compiled(self, body: Any) -> Callable[[Question, dict[str, Any]], Any]:
        """A function that gives this part of the body, filled in from a question and its variables."""
        if isinstance(body, dict):
            fields = {key: self._compiled(value) for key, value in body.items()}
            return lambda question, variables: {key: fill(question, variables) for key, fill in fields.items()}
        if isinstance(body, list):
            items = list(map(self._compiled, body))
            return lambda question, variables: [fill(question, variables) for fill in items]
        if isinstance(body, str) and "{" in body:
            return self._template(body, "its body", typed=True).render
        return lambda question, variables: body

    def request(self, question: Question) -> tuple[URL, Any]:
        turn = question.turn
        given = turn.input if turn else question.input
        given = replace_attachments(given, lambda mark: read_attachment(self._objects, mark).data_url)
        variables = {"trial": question.trial, "params": self.system.params_for(question.trial)} | variables_for(given)
        if turn:
            chat = question.input
            variables.update(input=chat, messages=chat, message=chat[-1]["content"], conversation=turn.conversation)
        if self.system.model:
            variables.setdefault("model", self.system.model)
        if self._prompt:
            variables["prompt"] = self._prompt.render(question, variables)
        url = self.url
        if self._path.variables:
            path = quote(self._path.render(question, variables), safe="%/?&=:@+,;")
            url = URL(f"{url.origin()}{path}", encoded=True)
        return url, self._body(question, variables)

    def response(self, body: bytes, headers: Mapping[str, str]) -> Response | FailedAttempt:
        path, content_type = self.system.output, headers.get("content-type", "")
        try:
            if path is None and "json" not in content_type:
                header = Message()
                header["content-type"] = content_type
                return Response(body.decode(header.get_content_charset("utf-8"), "surrogateescape"))
            document = canonical.decode(body)
        except (ValueError, LookupError, RecursionError):
            return self._unreadable("the reply is not JSON, or not in the encoding that it names", body, headers)
        try:
            output = pick(document, path or "")
        except LookupError:
            return self._unreadable(f"the reply has nothing at {path}", body, headers)
        if too_deep([output]):
            return self._unreadable(TOO_DEEP, body, headers)
        return Response(output)

    def _unreadable(self, problem: str, body: bytes, headers: Mapping[str, str]) -> FailedAttempt:
        """The service's own failure, unless the body has an error whose code is the status of an outage."""
        text = self.text_of(body)
        error = ErrorBody(text)
        if error.is_error and error.status and (failed := self.failure(error.status, headers, text)).fault == "network":
            return failed
        return FailedAttempt("request", f"{problem}: {excerpt(text, 200)}", detail_of(text))
