"""Text files in any usual encoding. The readers see only UTF-8."""

import codecs
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from evalstore.formats.source import BATCH_BYTES, ENCODING_HINT
from evalstore.text import quoted
from evalstore.values import MAX_VALUE_BYTES
from evalstore_objects import InputError

_USUAL = (
    *("utf-8", "utf-16", "utf-32", "gb18030", "big5hkscs", "cp949", "cp932", "euc_jis_2004", "koi8-r", "cp874"),
    *(f"cp{page}" for page in range(1250, 1259)),
)
_SAMPLE_LINES = 200
# A lone × or ë fits many code pages about equally well, and then the commonest is the likeliest.
_HEAD_START = {"cp1252": 0.01}


def encoding_of(path: Path, given: str | None = None) -> str:
    """The `given` encoding, or else the detected one, by Python's name for it."""
    if given is not None:
        try:
            "".encode(given)
        except (LookupError, ValueError):
            hint = 'use a name such as "utf-8", "cp1252" or "gbk"'
            raise InputError(f"there is no encoding {quoted(given)}", hint) from None
        return codecs.lookup(given).name
    sample = list(islice(_lines_beyond_ascii(path), _SAMPLE_LINES))
    # UTF-8 with a few damaged lines is still UTF-8, and its reader names the first of them.
    if 2 * sum(map(is_utf8, sample)) >= len(sample):
        return "utf-8"
    import chardet  # Slow to import.

    guesses = chardet.detect_all(
        b"".join(sample), ignore_threshold=True, compat_names=False, prefer_superset=True, include_encodings=_USUAL
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))
    return codecs.lookup(best["encoding"] or "utf-8").name


def _lines_beyond_ascii(path: Path) -> Iterator[bytes]:
    """Only these tell encodings apart, and the others would drown them out."""
    with open(path, "rb") as file:
        while block := file.read(BATCH_BYTES) + file.readline(MAX_VALUE_BYTES):
            if not block.isascii():
                yield from (line for line in block.splitlines(keepends=True) if not line.isascii())


def is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def is_unicode(encoding: str) -> bool:
    return encoding.startswith("utf")


@contextmanager
def as_utf8(path: Path, name: str, encoding: str) -> Iterator[Path]:
    """The file itself, or its text in a temporary one."""
    if encoding == "utf-8":
        yield path
        return
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
        plain = Path(folder, path.name)
        with open(path, "rb") as original, open(plain, "wb") as file:
            try:
                while piece := original.readline(BATCH_BYTES):
                    file.write((text := decoder.decode(piece)).encode())
                    line += text.count("\n")
                file.write(decoder.decode(b"", final=True).encode())
            except UnicodeError:
                raise InputError(f"{name}, line {line}: the file is not {encoding} text", ENCODING_HINT) from None
        yield plain
