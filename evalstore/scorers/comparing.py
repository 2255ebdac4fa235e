"""How scorers read the texts and values that they compare."""

import re
from typing import Any

from evalstore.text import as_text, excerpt, lazy_pattern, tidy, without_point_zero


def compile_pattern(pattern: str, option: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the {option} '{excerpt(pattern)}' is not a regular expression: {error}") from None


def is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and not value.strip())


def comparable(value: Any, ignore_case: bool) -> str:
    text = tidy(as_text(value)).replace("\r\n", "\n")
    return text.casefold() if ignore_case else text


def is_same_json(wanted: Any, given: Any, *, may_have_more: bool = False) -> bool:
    """1 is 1.0, but neither `true` nor "1". A given object at any depth `may_have_more` keys."""
    if type(wanted) is dict and type(given) is dict:
        has_keys = wanted.keys() <= given.keys() if may_have_more else wanted.keys() == given.keys()
        return has_keys and all(is_same_json(wanted[key], given[key], may_have_more=may_have_more) for key in wanted)
    if type(wanted) is list and type(given) is list:
        pairs = zip(wanted, given, strict=False)
        return len(wanted) == len(given) and all(is_same_json(*pair, may_have_more=may_have_more) for pair in pairs)
    return bool(wanted == given) and (type(wanted) is bool) == (type(given) is bool)


_LOOK_ALIKES = str.maketrans("‘’ʼ“”„‐‑", "'''\"\"\"--", "\u200b\u00ad\u2060\ufeff")


def phrase_text(text: str, ignore_case: bool) -> str:
    """As phrases are looked for: in any spacing, and with either kind of quotes and hyphens."""
    plain = " ".join((text if text.isascii() else tidy(text).translate(_LOOK_ALIKES)).split())
    return plain.casefold() if ignore_case else plain


_EMPHASISED = lazy_pattern(r"(?<![\w*])(\*{1,3}|`)(?=[^\s*])([^*`\n]+)(?<=\S)\1(?![\w*])")


def without_emphasis(text: str) -> str:
    """Markdown's marks in "a **full** refund" are no part of what a reader sees."""
    return _EMPHASISED.sub(r"\2", text) if "*" in text or "`" in text else text


# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces between words, and Korean none before its particles.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Accents and the vowel signs of Indian scripts belong to a word too, though they are no letters.
_IN_WORD = lazy_pattern(rf"[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff]")
_IN_NUMBER = lazy_pattern(r"(?<=\d)[.,/]\d|(?<=\d[.,/])\d")


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether this part of the text starts and ends outside any word or number."""
    return not any(
        at and ((_IN_WORD.match(text, at) and _IN_WORD.match(text, at - 1)) or _IN_NUMBER.match(text, at))
        for at in (start, end)
    )


_WRAPPING = " \t\r\n()[]{}*_`\"'.:!。！：（）「」“”‘’"


def bare_label(value: Any) -> str:
    """A choice or a class, without its letter case and the brackets, quotes or marks around it."""
    text = tidy(as_text(value)).casefold()
    return text.strip(_WRAPPING) or text


def class_name(value: Any) -> str:
    return without_point_zero(bare_label(value))
