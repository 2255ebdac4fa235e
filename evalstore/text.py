"""How values and ids read as text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, cast

from evalstore_objects import canonical

_DIGITS = re.compile(r"[0-9]+")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_FEWEST_TO_SORT_QUICKLY = 500
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class ShownList(list[Any]):
    """Items that a rubric can loop over, and that are written as this text when it shows them whole."""

    def __init__(self, items: list[Any], text: str) -> None:
        super().__init__(items)
        self._text = text

    def __str__(self) -> str:
        return self._text


def as_text(value: Any) -> str:
    """Text as it is, and any other value as its JSON."""
    return value if type(value) is str else canonical.encode(value).decode()


def tidy(text: str) -> str:
    """Without the differences that no reader sees: outer spaces, and how accents are composed."""
    return unicodedata.normalize("NFC", text.strip())


def without_point_zero(text: str) -> str:
    """1.0 as 1. pandas writes whole numbers that way in any column that has a gap or a fraction."""
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal() else text


def printable(text: str) -> str:
    """Spells out what would steer a terminal, reorder a line or fail to encode. Tabs and line feeds stay."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def excerpt(value: Any, width: int = 60) -> str:
    """One line, with both ends of a long text: an answer is usually at one of them."""
    text = as_text(value)
    if len(text) > width:
        text = f"{text[: width // 2].rstrip()} … {text[len(text) - width // 2 + 3 :].lstrip()}"
    return " ".join(text.split())


def shared_start(text: str, other: str) -> str:
    """It halves the search, so that long texts are compared in bulk."""
    low, high = 0, min(len(text), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if text[low:middle] == other[low:middle] else (low, middle - 1)
    return text[:low]


def shared_end(text: str, other: str) -> str:
    return shared_start(text[::-1], other[::-1])[::-1]


def quoted(value: Any) -> str:
    return f'"{excerpt(value)}"' if isinstance(value, str) else excerpt(value)


def natural_key(text: str) -> str:
    """Sorts T-2 before T-10, whatever the locale."""
    return f"{_DIGITS.sub(_length_first, text)}\0{text}"


def _length_first(match: re.Match[str]) -> str:
    digits = match[0].lstrip("0")
    return f"0{chr(min(len(digits), 0xFFFF))}{digits}"


def naturally(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    numbering = _numbering(listed)
    listed.sort(key=None if numbering else natural_key)
    if numbering == "unpadded":
        listed.sort(key=len)
    return listed


def natural_order(texts: Sequence[str]) -> list[int]:
    """Their places."""
    numbering = _numbering(texts)
    places = sorted(range(len(texts)), key=(texts if numbering else list(map(natural_key, texts))).__getitem__)
    if numbering == "unpadded":
        places.sort(key=list(map(len, texts)).__getitem__)
    return places


def _numbering(texts: Sequence[str]) -> Literal["padded", "unpadded"] | None:
    """Many texts sort much faster without a key. That is so for those that differ only in digits at the same places.

    Those that differ only in one number, which has no leading zeros, must then be sorted by length too.
    """
    if len(texts) < _FEWEST_TO_SORT_QUICKLY or "\n" in texts[0]:
        return None
    joined = "\n".join(texts) + "\n"
    shapes = joined.encode(errors="surrogatepass").translate(_DIGITS_AS_ZERO)
    if shapes == shapes[: shapes.index(b"\n") + 1] * len(texts):
        return "padded"
    words = _DIGITS.split(texts[0])
    if len(words) != 2 or joined.count("\n") != len(texts):
        return None
    pattern = "(?:0|[1-9][0-9]*)".join(map(re.escape, words))
    return None if re.search(f"\n(?!{pattern}\n|\\Z)", "\n" + joined) else "unpadded"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 6, separator: str = ", ") -> str:
    rest = len(names) - most
    return separator.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def suggestion(wrong: str, known: Iterable[str], noun: str) -> str:
    """A hint for a name that is not among the known ones."""
    import difflib

    names = list(known)
    if near := difflib.get_close_matches(wrong.lower(), names, 1):
        return f"did you mean {near[0]}?"
    return f"the {noun} are {some(names, 20)}" if names else f"there are no {noun} yet"


def function_name(function: Callable[..., Any]) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"


def as_names(names: Iterable[Any]) -> list[str]:
    """One name is not a list of letters."""
    return [names] if isinstance(names, str) else list(map(str, names))


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a cell from being taken for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(*self._source), name))
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """It is compiled when it is first used, since a command imports many patterns and uses few."""
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))
