"""OpenTelemetry's spans in OTLP's JSON: one document, or one on each line as the collector writes them."""

import base64
import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evalstore.formats.encodings import as_utf8, encoding_of
from evalstore.formats.json_rows import parse_json
from evalstore.formats.limits import read_whole, unpacked
from evalstore.text import quoted
from evalstore.values import Row
from evalstore_objects import InputError

_OPENING = re.compile(rb'[^"{]{0,200}\{\s*"(?:resource_?(?:spans|logs|metrics)"|batches".*"scope_?spans")', re.I | re.S)
_HEAD_BYTES = 16 << 10
_HEX = re.compile(r"(?:[0-9a-f]{2})+", re.IGNORECASE)
_HINT = "export the traces again, as OTLP in JSON"


class _ScopeSpans(msgspec.Struct):
    """Each list has its name in OTLP, and the one that protobuf's own printers may give it."""

    scope: Row | None = None
    spans: list[msgspec.Raw] | None = None


class _Resource(msgspec.Struct):
    scopeSpans: list[_ScopeSpans] | None = None
    scope_spans: list[_ScopeSpans] | None = None


class _Request(msgspec.Struct):
    resourceSpans: list[_Resource] | None = None
    resource_spans: list[_Resource] | None = None
    # Tempo's name.
    batches: list[_Resource] | None = None


class _OfTrace(msgspec.Struct):
    traceId: str = ""
    trace_id: str = ""


_decode_requests = msgspec.json.Decoder(_Request | list[_Request]).decode_lines
_decode_trace = msgspec.json.Decoder(_OfTrace).decode


def is_otlp(path: Path) -> bool:
    """By how it opens, since the collector's file may have any name."""
    with suppress(OSError, EOFError), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return bool(_OPENING.match(file.read(_HEAD_BYTES).replace(b"\0", b"")))
    return False


def each_span(path: Path, name: str) -> Iterator[tuple[str, str, int, bytes]]:
    """Each span's trace id, its instrumentation's name, the line where its document starts, and its JSON."""
    with unpacked(path, name) as plain, as_utf8(plain, name, encoding_of(plain)) as text:
        for line, data in _documents(text, name):
            try:
                for scope in _scopes(_requests(data, name, line)):
                    made_by = str((scope.scope or {}).get("name") or "")
                    for span in scope.spans or ():
                        ids = _decode_trace(span)
                        if not (trace := hex_id(ids.traceId or ids.trace_id)):
                            raise ValueError("a span has no traceId")
                        yield trace, made_by, line, bytes(span)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                raise not_otlp(name, line, error) from None


def not_otlp(name: str, line: int, error: Exception) -> InputError:
    return InputError(f"{name}, line {line}: not valid OTLP: {error}", _HINT)


def _documents(path: Path, name: str) -> Iterator[tuple[int, bytes]]:
    with open(path, "rb") as file:
        lines = ((at, line.removeprefix(codecs.BOM_UTF8).strip()) for at, line in enumerate(file, 1))
        filled = ((at, line) for at, line in lines if line)
        first = next(filled, (1, b""))
        if first[1].endswith((b"}", b"]")):
            yield first
            yield from filled
        else:
            yield 1, read_whole(path, name).removeprefix(codecs.BOM_UTF8)


def _requests(data: bytes, name: str, line: int) -> list[_Request | list[_Request]]:
    try:
        return _decode_requests(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # It has a NaN, as Python writes one, or an error that this names the line of.
        try:
            return _decode_requests(msgspec.json.encode(parse_json(data, name, line)))
        except InputError as error:
            raise InputError(
                error.message, f"{_HINT}; if the file is still being written, drop its last line"
            ) from None


def _scopes(documents: list[_Request | list[_Request]]) -> Iterator[_ScopeSpans]:
    for document in documents:
        for request in document if isinstance(document, list) else [document]:
            for resource in request.resourceSpans or request.resource_spans or request.batches or ():
                yield from resource.scopeSpans or resource.scope_spans or ()


def hex_id(text: str) -> str:
    """OTLP writes an id in hex, and protobuf's own JSON in base64, which always ends in "=" for 8 or 16 bytes."""
    if not text or _HEX.fullmatch(text):
        return text.lower()
    try:
        return base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True).hex()
    except ValueError:
        raise ValueError(f"the id {quoted(text)} is neither hex nor base64") from None


def attributes_of(pairs: list[Row] | None) -> Row:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(typed: Row | None) -> Any:
    for kind, value in (typed or {}).items():
        match kind:
            case "intValue" | "int_value":
                return int(value)
            case "arrayValue" | "array_value":
                return list(map(_value, value.get("values") or ()))
            case "kvlistValue" | "kvlist_value":
                return attributes_of(value.get("values"))
        return value
    return None
