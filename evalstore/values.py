"""What may be stored: JSON values, within limits that are far above real use."""

from typing import Any

import msgspec

from evalstore_objects import canonical

MAX_VALUE_BYTES = 64 << 20
MAX_DEPTH = 100
TOO_DEEP = f"a value is nested more than {MAX_DEPTH} levels deep"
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


def to_json(value: Any) -> Any:
    """A Python object as the JSON value that it will read back as. Raises TypeError or ValueError."""
    if type(value) is str:
        return value
    try:
        plain = msgspec.to_builtins(value, str_keys=True, enc_hook=_unwrap, order="deterministic")
        plain = canonical.decode(canonical.encode(plain))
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
