"""Sandboxed Jinja templates over a case's input. The input is only ever a value, never a template."""

import json
import re
from collections.abc import Callable
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalstore.systems.calls import Question
from evalstore.text import as_text, quoted, some
from evalstore_objects import InputError

_ONE_EXPRESSION = re.compile(r"\s*\{\{((?:(?!\}\}).)*)\}\}\s*", re.DOTALL)


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field named `items` or `values` is the field, not the dict's method.
        return obj[attribute] if type(obj) is dict and attribute in obj else super().getattr(obj, attribute)


def _defined(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        str(value)  # Raises, with its name.
    if callable(value):
        raise jinja2.UndefinedError(f"there is no field {getattr(value, '__name__', value)!r}")
    return value


class Template:
    """With `typed`, a source that is one `{{ … }}` and nothing else gives that value, of whatever type."""

    def __init__(self, source: str, place: str, *, typed: bool = False, escape: Callable[[str], str] = str) -> None:
        self._place = place
        sandbox = _Sandbox(undefined=jinja2.StrictUndefined, finalize=lambda value: escape(as_text(_defined(value))))
        sandbox.globals = {"range": sandbox.globals["range"], "namespace": sandbox.globals["namespace"]}
        # Jinja's own is made for HTML, and spells out < and every letter outside ASCII.
        sandbox.filters["tojson"] = lambda value, indent=None: json.dumps(
            _defined(value), ensure_ascii=False, indent=indent
        )
        self._render: Callable[[dict[str, Any]], Any]
        try:
            tree = sandbox.parse(source)
            self.variables = meta.find_undeclared_variables(tree)
            if typed and (whole := _ONE_EXPRESSION.fullmatch(source)):
                self._render = sandbox.compile_expression(whole[1].strip("-"), undefined_to_none=False)
            else:
                self._render = sandbox.from_string(tree).render
        except jinja2.TemplateSyntaxError as error:
            hint = "put text that has braces of its own between {% raw %} and {% endraw %}"
            raise InputError(f"{place}, line {error.lineno}: {error.message}", hint) from None
        if list(meta.find_referenced_templates(tree)):
            raise InputError(f"{place}: a template cannot include another", "put the text in this file")

    def render(self, question: Question, variables: dict[str, Any]) -> Any:
        try:
            return _defined(self._render(variables))
        except Exception as error:
            hint = f"a system sees only the input, so the variables are {some(list(variables), 12)}"
            raise InputError(
                f"{self._place} cannot be filled in for the case {quoted(question.case)}: {error}",
                hint if isinstance(error, jinja2.UndefinedError) else None,
            ) from None


def variables_for(given: Any) -> dict[str, Any]:
    """`input`, and each of its fields by name."""
    return given | {"input": given} if type(given) is dict else {"input": given}
