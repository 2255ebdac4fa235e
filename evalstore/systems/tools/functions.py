"""A Python function as a tool: its signature and docstring make the schema, and check a model's arguments."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from evalstore.systems.python import is_async
from evalstore.text import quoted
from evalstore_objects import InputError

if TYPE_CHECKING:
    from evalstore.systems.tools.pydantic_fields import PydanticField

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PYDANTIC = ("pydantic.fields", "pydantic.types", "annotated_types")
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


class FunctionTool:
    def __init__(self, function: Callable[..., Any], name: str | None, owner: str) -> None:
        """With no `name`, it has the function's own."""
        named, fixed = function, set[str]()
        while isinstance(named, partial):
            fixed.update(named.keywords)
            named = named.func
        if inspect.isclass(named):
            raise InputError(f"{owner}: the tool {name or type(named).__name__} is not a function", "wrap it in one")
        self.function = function
        self.name = checked_name(name or getattr(named, "__name__", type(named).__name__), owner)
        self._place = f"{owner}: the tool {quoted(self.name)}"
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
        self._types: dict[str, Any] = {}
        self._descriptions: dict[str, str | None] = {}
        self._fields: dict[str, PydanticField] = {}
        self._required: list[str] = []
        for each in self._declared.values():
            self._add(each, self._type_of(each, named))
        import docstring_parser  # Slow to import.

        docstring = docstring_parser.parse(inspect.getdoc(named) or "")
        self.description = "\n\n".join(filter(None, (docstring.short_description, docstring.long_description)))
        self.parameters = self._schema({each.arg_name: each.description for each in docstring.params})
        self.is_async = is_async(named)

    def _add(self, parameter: inspect.Parameter, hint: Any) -> None:
        name, default = parameter.name, parameter.default
        description, is_required, may_be_none = _description_in(hint), default is parameter.empty, default is None
        if any(type(note).__module__.startswith(_PYDANTIC) for note in (default, *_notes_in(hint))):
            from evalstore.systems.tools.pydantic_fields import PydanticField  # Slow to import.

            try:
                field = self._fields[name] = PydanticField(hint, default)
            except TypeError:
                raise self._unfit(name, hint) from None
            description = field.description or description
            is_required, may_be_none = field.default is None, field.may_be_none
        self._types[name], self._descriptions[name] = hint | None if may_be_none else hint, description
        if is_required:
            self._required.append(name)

    def _unfit(self, name: str, hint: Any) -> InputError:
        problem = f"{self._place}: {name} has the type {hint}, which JSON cannot hold"
        return InputError(problem, "use plain types, dataclasses, TypedDicts or pydantic models")

    def _type_of(self, parameter: inspect.Parameter, function: Any) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        module = sys.modules.get(function.__module__)
        names = getattr(inspect.unwrap(function), "__globals__", vars(module) if module else {})
        try:
            # One at a time, so that the return type need not be importable.
            holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
            return get_type_hints(holder, names, include_extras=True)["it"]
        except (NameError, TypeError, SyntaxError, AttributeError) as error:
            problem = f"{self._place}: the type of {parameter.name} cannot be read: {error}"
            raise InputError(problem, "import or define it at the top of the module") from None

    def _schema(self, descriptions: dict[str, str | None]) -> dict[str, Any]:
        """Defaults are left out, since one may be a key."""
        properties, definitions = {}, dict[str, Any]()
        for name, hint in self._types.items():
            field = self._fields.get(name)
            try:
                schema = (field and field.schema) or msgspec.json.schema(hint, schema_hook=_pydantic_schema)
            except TypeError:
                raise self._unfit(name, hint) from None
            for part in list(_tables_in(schema)):
                definitions |= part.pop("$defs", {})
                # Gemini refuses a choice of values that has no type.
                kinds = set(map(type, part["enum"])) if isinstance(part.get("enum"), list) else set()
                if len(kinds) == 1 and (kind := _JSON_TYPES.get(kinds.pop())):
                    part.setdefault("type", kind)
            if description := self._descriptions[name] or descriptions.get(name):
                schema["description"] = description
            properties[name] = schema
        whole = {"type": "object", "properties": properties, "required": self._required}
        return whole | {"$defs": definitions} if definitions else whole

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A model's arguments, each as its declared type. Raises ValueError for any that are wrong."""
        others = arguments.keys() - self._declared.keys()
        if unknown := sorted(others & self._fixed if self._takes_others else others):
            raise ValueError(f"{self.name} has no argument {unknown[0]}; it has {', '.join(self._declared) or 'none'}")
        if missing := [name for name in self._required if name not in arguments]:
            raise ValueError(f"{self.name} needs {', '.join(missing)}")
        values = {}
        for name, value in arguments.items():
            try:
                values[name] = self._converted(name, value)
            except (msgspec.ValidationError, ValueError) as error:
                raise ValueError(f"the argument {name} of {self.name} is wrong: {error}") from None
        return values

    def _converted(self, name: str, value: Any) -> Any:
        if (field := self._fields.get(name)) and field.schema:
            return field.checked(value)
        return msgspec.convert(value, self._types.get(name, Any), strict=False, dec_hook=_as_pydantic)

    def bound(self, checked: dict[str, Any]) -> Callable[[], Any]:
        """The call with these arguments. Python itself would pass a `Field`, and not the default that it holds."""
        values = {name: each.default() for name, each in self._fields.items() if each.default and name not in checked}
        values |= checked
        places = (each for each in self._declared.values() if each.kind is each.POSITIONAL_ONLY)
        positional = [values.pop(each.name, each.default) for each in places]
        return partial(self.function, *positional, **values)


def checked_name(name: str, owner: str) -> str:
    if not _NAME.fullmatch(name):
        problem = f"{owner}: the tool {quoted(name)} has a name that no model can call"
        raise InputError(problem, "use up to 64 of a-z, 0-9, _ and -")
    return name


def _notes_in(hint: Any) -> tuple[Any, ...]:
    return get_args(hint)[1:] if get_origin(hint) is Annotated else ()


def _description_in(hint: Any) -> str | None:
    """From `Annotated[int, "text"]`, or from pydantic's `Field` or msgspec's `Meta` in that place."""
    texts = (note if isinstance(note, str) else getattr(note, "description", None) for note in _notes_in(hint))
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
