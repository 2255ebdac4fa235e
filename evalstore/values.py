"""What may be stored: JSON values, within limits that are far above real use."""

import re
from typing import Any, TypeAlias

import msgspec

from evalstore_objects import canonical

MAX_VALUE_BYTES = 64 << 20
MAX_DEPTH = 100
TOO_DEEP = f"a value is nested more than {MAX_DEPTH} levels deep"
_FENCE = re.compile(r"```(?:json[c5]?)?", re.IGNORECASE)
_CONTAINERS = frozenset((dict, list))


def too_deep(values: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        if _CONTAINERS.isdisjoint(map(type, values)):
            return False
        containers = (
            value.values() if type(value) is dict else value for value in values if type(value) in _CONTAINERS
        )
        values = [inner for container in containers for inner in container]
    return not _CONTAINERS.isdisjoint(map(type, values))


def to_json(value: Any, *, keep_order: bool = False) -> Any:
    """A Python object as the JSON value that it will read back as. Raises TypeError or ValueError."""
    if type(value) is str:
        return value
    try:
        plain = msgspec.to_builtins(
            value, str_keys=True, enc_hook=_unwrap, order=None if keep_order else "deterministic"
        )
        plain = canonical.decode(canonical.encode_in_order(plain) if keep_order else canonical.encode(plain))
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if too_deep([plain]):
        raise ValueError(TOO_DEEP)
    return plain


def _unwrap(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # numpy
        return value.tolist()
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"a {type(value).__name__} is not text or JSON")


def pick(value: Any, path: str) -> Any:
    """The part at a path such as `choices.0.text` or `$.choices[0].text`. Raises LookupError."""
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(value, list) and step.removeprefix("-").isdecimal():
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise LookupError(step)
    return value


def json_in(value: Any) -> Any:
    """A structured value as it is; for text, the strict JSON that it is, or that its last code fence holds.

    Raises ValueError.
    """
    if not isinstance(value, str):
        return value
    try:
        return _strict_json(value)
    except ValueError:
        fenced = _FENCE.split(value)[1:-1:2]
        if not fenced:
            raise
    return _strict_json(fenced[-1])


def _strict_json(text: str) -> Any:
    try:
        value = msgspec.json.decode(text.encode(errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error).removeprefix("JSON is malformed: ")) from None
    if too_deep([value]):
        raise ValueError(TOO_DEEP)
    return value


Row: TypeAlias = dict[str, Any]
