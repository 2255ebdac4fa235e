"""Sandboxed Jinja templates over a case's input. The input is only ever a value, never a template."""

import json
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalstore.formats.source import fold
from evalstore.systems.calls import Question
from evalstore.text import ShownList, as_text, quoted, some
from evalstore.values import Row
from evalstore_objects import InputError

_FENCE = "evalstore_fence"
_ONE_EXPRESSION = re.compile(r"\s*\{\{((?:(?!\}\}).)*)\}\}\s*", re.DOTALL)


class _JinjaSandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field named `items` or `values` is the field, not the dict's method.
        return obj[attribute] if type(obj) is dict and attribute in obj else super().getattr(obj, attribute)


def _fenced(value: Any, tag: str) -> str:
    return f"<{tag}>\n{value if type(value) is ShownList else _text_of(value)}\n</{tag}>"


def _text_of(value: Any) -> str:
    return value if type(value) is str else as_text(_defined(value))


def _defined(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        str(value)  # Raises, with its name.
    if callable(value):
        raise jinja2.UndefinedError(f"there is no field {getattr(value, '__name__', value)!r}")
    return value


class Template:
    """A template that fails on an unknown variable. `place` is how messages name it.

    With `typed`, a source that is one `{{ … }}` and nothing else gives that value, of whatever type. Whatever may come
    from one of the `fenced` variables is written between tags.
    """

    def __init__(
        self,
        source: str,
        place: str,
        *,
        typed: bool = False,
        escape: Callable[[str], str] = str,
        fenced: Collection[str] = (),
    ) -> None:
        self._place, self._is_rubric = place, bool(fenced)
        sandbox = _JinjaSandbox(undefined=jinja2.StrictUndefined, finalize=lambda value: escape(_text_of(value)))
        sandbox.globals = {"range": sandbox.globals["range"], "namespace": sandbox.globals["namespace"]}
        # Jinja's own is made for HTML, and spells out < and every letter outside ASCII.
        sandbox.filters["tojson"] = lambda value, indent=None: json.dumps(
            _defined(value), ensure_ascii=False, indent=indent
        )
        self._render: Callable[[dict[str, Any]], Any]
        try:
            tree = sandbox.parse(source)
            self.variables = meta.find_undeclared_variables(tree)
            self._writes_input = any(
                isinstance(part, nodes.Name) and part.name == "input"
                for output in tree.find_all(nodes.Output)
                for part in output.nodes
            )
            if fenced:
                sandbox.filters[_FENCE] = _fenced
                _put_fences(tree, fenced, sandbox)
            if typed and (whole := _ONE_EXPRESSION.fullmatch(source)):
                self._render = sandbox.compile_expression(whole[1].strip("-"), undefined_to_none=False)
            else:
                template = sandbox.from_string(tree)
                # Each rendering copies them, which is slow while they are a ChainMap.
                template.globals = sandbox.globals
                self._render = template.render
        except jinja2.TemplateSyntaxError as error:
            hint = "put text that has braces of its own between {% raw %} and {% endraw %}"
            raise InputError(f"{place}, line {error.lineno}: {error.message}", hint) from None
        if list(meta.find_referenced_templates(tree)):
            raise InputError(f"{place}: a template cannot include another", "put the text in this file")

    def check_unambiguous(self, fields: Collection[str]) -> None:
        """For an input with a field named `input`, as in Alpaca's format. Beside another field, that may be meant."""
        if self._writes_input and not self.variables.isdisjoint({*fields} - {"input"}):
            raise InputError(
                f"{self._place}: {{{{ input }}}} could be the whole input, or its field of that name",
                "write {{ input.input }} for the field, or {{ input | tojson }} for the whole",
            )

    def render(self, question: Question, variables: dict[str, Any], fence: str | None = None) -> Any:
        try:
            return _defined(self._render(variables | {_FENCE: fence} if fence else variables))
        except Exception as error:
            why = "" if self._is_rubric else "a system sees only the input, so "
            hint = f"{why}the variables are {some(list(variables), 12)}"
            raise InputError(
                f"{self._place} cannot be filled in for the case {quoted(question.case)}: {error}",
                hint if isinstance(error, jinja2.UndefinedError) else "correct the template, or the case",
            ) from None


def _put_fences(tree: nodes.Template, names: Collection[str], sandbox: jinja2.Environment) -> None:
    # A loop's variable, or one that is set, may hold a part of them.
    suspect = {*names, *(name.name for name in tree.find_all(nodes.Name) if name.ctx != "load")}
    for output in tree.find_all(nodes.Output):
        for place, part in enumerate(output.nodes):
            if any(name.name in suspect for name in nodes.Output([part]).find_all(nodes.Name)):
                output.nodes[place] = nodes.Filter(part, _FENCE, [nodes.Name(_FENCE, "load")], [], None, None)
    tree.set_lineno(1).set_environment(sandbox)


def variables_for(given: Any) -> dict[str, Any]:
    """`input`, and each of its fields by name."""
    return given | {"input": given} if type(given) is dict else {"input": given}


def case_variables(case: Row) -> dict[str, Any]:
    """The variables of a scorer's template: each field of the input and of the case, also in lower case."""
    variables = variables_for(case["input"])
    variables.update(zip(_folded(*case), case.values(), strict=True))
    return variables | case


@lru_cache(256)
def _folded(*names: str) -> list[str]:
    """Most cases have the same fields."""
    return list(map(fold, names))
