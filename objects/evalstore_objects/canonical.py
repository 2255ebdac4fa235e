"""Canonical JSON: one spelling for each value, so that equal values have equal hashes."""

import json
import math
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_encoder = msgspec.json.Encoder(order="sorted")
_decoder = msgspec.json.Decoder()
_encode, _decode = _encoder.encode, _decoder.decode
_NEVER_NAN = frozenset((str, int, bool, type(None)))


def encode(value: Any) -> bytes:
    """Keys sorted, no spaces, and `1` apart from `1.0`. NaN, infinities and lone surrogates survive."""
    try:
        if type(value) is str:
            return _encode(value)
        if isinstance(value, msgspec.Struct):
            value = msgspec.to_builtins(value)
        data = _encode(value)
    except UnicodeEncodeError:
        return _encode_rare(value)
    # msgspec writes NaN as null, so any null might be one.
    if data.find(b"null") >= 0 and _decode(data) != value:
        return _encode_rare(value)
    return data


def encode_in_order(value: Any) -> bytes:
    """With keys in their own order, which a model heeds in a schema."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value)).encode()


def encode_lines(values: list[Any]) -> bytes:
    """`encode` of each value, with a line feed after it. No encoded value holds one."""
    try:
        data = _encoder.encode_lines(values)
        if _NEVER_NAN.issuperset(map(type, values)) or b"null" not in data or _decoder.decode_lines(data) == values:
            return data
    except UnicodeEncodeError:
        pass
    return b"".join([encode(value) + b"\n" for value in values])


def join_lines(lines: list[bytes]) -> bytes:
    """The list of the values that `encode_lines` wrote as these lines."""
    return b"".join([b"[", *lines[:-1], *(last[:-1] for last in lines[-1:]), b"]"]).replace(b"\n", b",")


def _encode_rare(value: Any) -> bytes:
    if isinstance(value, str):
        # Two halves of a pair read back as one character, so they are written as one.
        joined = value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        return json.dumps(joined, ensure_ascii=False).encode("utf-8", "backslashreplace")
    if isinstance(value, dict):
        return b"{" + b",".join(encode(key) + b":" + encode(value[key]) for key in sorted(value)) + b"}"
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(encode, value)) + b"]"
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value).encode()
    return _encode(value)


def pretty(value: Any) -> bytes:
    """The same value, indented for people, with its keys in their own order."""
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=2)
    return text.encode("utf-8", "backslashreplace") + b"\n"


def decode(data: bytes) -> Any:
    """Reads any JSON, with the NaN and lone surrogates that msgspec refuses. Raises ValueError."""
    try:
        return _decode(data)
    except msgspec.DecodeError:
        return json.loads(data.decode())


def decode_as(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError:
        return msgspec.convert(decode(data), shape)


def same(a: Any, b: Any) -> bool:
    """Equality as the hashes see it: `1`, `1.0` and `true` differ, and NaN equals itself."""
    if type(a) is str and a == b:
        return True
    return encode(a) == encode(b)
