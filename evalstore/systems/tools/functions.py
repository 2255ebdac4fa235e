"""A Python function as a tool: its signature and docstring make the schema, and check a model's arguments."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from evalstore.systems.system import is_runnable
from evalstore.text import quoted
from evalstore_objects import InputError

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


class FunctionTool:
    def __init__(self, function: Callable[..., Any], name: str | None, owner: str) -> None:
        """With no `name`, it has the function's own."""
        named, fixed = function, set[str]()
        while isinstance(named, partial):
            fixed.update(named.keywords)
            named = named.func
        if is_runnable(named) or inspect.isclass(named):
            raise InputError(f"{owner}: the tool {name or type(named).__name__} is not a function", "wrap it in one")
        self.function, self.name = function, name or getattr(named, "__name__", type(named).__name__)
        self._place = f"{owner}: the tool {quoted(self.name)}"
        if not _NAME.fullmatch(self.name):
            raise InputError(f"{self._place} has a name that no model can call", "use up to 64 of a-z, 0-9, _ and -")
        try:
            declared = inspect.signature(function).parameters.values()
        except ValueError:
            raise InputError(f"{self._place} has no signature", "wrap it in a function of your own") from None
        # What a partial has fixed is not the model's to choose.
        self._declared = {
            each.name: each
            for each in declared
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name not in fixed
        }
        self._takes_others = any(each.kind is each.VAR_KEYWORD for each in declared)
        self._fixed = fixed
        self._types = {name: self._type_of(each, named) for name, each in self._declared.items()}
        self._required = [name for name, each in self._declared.items() if each.default is each.empty]
        import docstring_parser  # Slow to import.

        docstring = docstring_parser.parse(inspect.getdoc(named) or "")
        self.description = "\n\n".join(filter(None, (docstring.short_description, docstring.long_description)))
        self.parameters = self._schema({each.arg_name: each.description for each in docstring.params})
        self.is_async = inspect.iscoroutinefunction(named) or inspect.iscoroutinefunction(type(named).__call__)

    def _type_of(self, parameter: inspect.Parameter, function: Any) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        module = sys.modules.get(function.__module__)
        names = getattr(inspect.unwrap(function), "__globals__", vars(module) if module else {})
        try:
            # One at a time, so that the return type need not be importable.
            holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
            hint = get_type_hints(holder, names, include_extras=True)["it"]
        except (NameError, TypeError, SyntaxError, AttributeError) as error:
            problem = f"{self._place}: the type of {parameter.name} cannot be read: {error}"
            raise InputError(problem, "import or define it at the top of the module") from None
        return hint | None if parameter.default is None else hint

    def _schema(self, descriptions: dict[str, str | None]) -> dict[str, Any]:
        """Defaults are left out, since one may be a key."""
        properties, definitions = {}, dict[str, Any]()
        for name, hint in self._types.items():
            try:
                schema = msgspec.json.schema(hint, schema_hook=_pydantic_schema)
            except TypeError:
                problem = f"{self._place}: {name} has the type {hint}, which JSON cannot hold"
                raise InputError(problem, "use plain types, dataclasses, TypedDicts or pydantic models") from None
            for part in list(_tables_in(schema)):
                definitions |= part.pop("$defs", {})
                # Gemini refuses a choice of values that has no type.
                kinds = set(map(type, part["enum"])) if isinstance(part.get("enum"), list) else set()
                if len(kinds) == 1 and (kind := _JSON_TYPES.get(kinds.pop())):
                    part.setdefault("type", kind)
            if description := _description_in(hint) or descriptions.get(name):
                schema["description"] = description
            properties[name] = schema
        whole = {"type": "object", "properties": properties, "required": self._required}
        return whole | {"$defs": definitions} if definitions else whole

    def bound(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        """The call with a model's arguments, each as its declared type. Raises ValueError for any that are wrong."""
        others = arguments.keys() - self._declared.keys()
        if unknown := sorted(others & self._fixed if self._takes_others else others):
            raise ValueError(f"{self.name} has no argument {unknown[0]}; it has {', '.join(self._declared) or 'none'}")
        if missing := [name for name in self._required if name not in arguments]:
            raise ValueError(f"{self.name} needs {', '.join(missing)}")
        values = {}
        for name, value in arguments.items():
            try:
                values[name] = msgspec.convert(value, self._types.get(name, Any), strict=False, dec_hook=_as_pydantic)
            except msgspec.ValidationError as error:
                raise ValueError(f"the argument {name} of {self.name} is wrong: {error}") from None
        places = (each for each in self._declared.values() if each.kind is each.POSITIONAL_ONLY)
        positional = [values.pop(each.name, each.default) for each in places]
        return partial(self.function, *positional, **values)


def _description_in(hint: Any) -> str | None:
    """From `Annotated[int, "text"]`, or from pydantic's `Field` or msgspec's `Meta` in that place."""
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    texts = (note if isinstance(note, str) else getattr(note, "description", None) for note in notes)
    return next(filter(None, texts), None)


def _tables_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tables_in(item)


def _pydantic_schema(kind: Any) -> Any:
    if not hasattr(kind, "model_json_schema"):
        raise NotImplementedError
    return kind.model_json_schema()


def _as_pydantic(kind: Any, value: Any) -> Any:
    return kind.model_validate(value)
