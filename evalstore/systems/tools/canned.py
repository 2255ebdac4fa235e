"""The results of tools that a case's input holds."""

from collections.abc import Collection
from typing import Any

import msgspec

from evalstore.systems.calls import Question
from evalstore.systems.providers.tool_use import ToolRequest
from evalstore.text import quoted, suggestion
from evalstore.values import json_or_text
from evalstore_objects import InputError

_FORMS = 'give it {"TOOL": RESULT}, or a list of {"name", "arguments", "result"}, or {} for none'


class CannedResult(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """It answers each call of the tool `name` that has at least these `arguments`."""

    name: str
    result: Any
    arguments: dict[str, Any] = {}

    def answers(self, call: ToolRequest, checked: dict[str, Any]) -> bool:
        """An argument counts as it was sent, or as the function would get it: "7" is 7 for an `int`."""
        return call.name == self.name and all(
            key in call.arguments and value in (call.arguments[key], checked.get(key, call.arguments[key]))
            for key, value in self.arguments.items()
        )


def canned_results(question: Question, field: str, tools: Collection[str]) -> list[CannedResult]:
    """Raises InputError unless the input's `field` holds results, and only of these `tools`."""
    place = f"the case {quoted(question.case)}"
    if not isinstance(question.input, dict) or field not in question.input:
        raise InputError(f"{place} has no {quoted(field)} in its input, which tool_results names", _FORMS)
    # A spreadsheet's cell holds JSON as text.
    given = json_or_text(question.input[field] or {})
    try:
        if isinstance(given, dict):
            results = [CannedResult(name, result) for name, result in given.items()]
        else:
            results = msgspec.convert(given, list[CannedResult])
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: its {quoted(field)} holds no results of tools: {error}", _FORMS) from None
    for each in results:
        if each.name not in tools:
            problem = f"{place} has a result for {quoted(each.name)}, which is not one of the system's tools"
            raise InputError(problem, suggestion(each.name, tools, "tools"))
    return results
