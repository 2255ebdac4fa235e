"""Finds the final answer in a reply, for the scorers that compare it with a label.

`final_answer` goes through the places where an answer is stated, from the last to the first, and each scorer says what
it can read there.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from evalstore.text import lazy_pattern

T = TypeVar("T")

# How much of a line is read after an announcement.
_REACH = 600
# A model that is caught in a loop may state thousands.
_MOST_STATEMENTS = 100

# The word for "answer". Each is looked for with `str.find`, which is many times faster than one pattern for all.
_ASCII_WORDS = ("answer", "antwo", "respuesta", "sposta", "jawaban", "cevap", "boxed", "\\fbox", "####")
_OTHER_WORDS = (
    *("réponse", "odpowiedź", "đáp án", "ответ", "відповідь", "απάντηση", "إجابة", "جواب", "پاسخ", "תשובה", "उत्तर"),
    *("উত্তর", "คำตอบ", "答", "正解", "故选", "应选", "故選", "以选", "此选", "답"),
)
# These announce a choice, but less surely.
_NOUNS = ("option", "choice")
_ALL_WORDS = _ASCII_WORDS + _OTHER_WORDS
_ANSWER = "|".join(("antwo(?:rt|ord)", "答[案え]", *_ASCII_WORDS[:-3], *_OTHER_WORDS, *_NOUNS))
_QUALIFIER = (
    "correct[aeo]?|corr?ett?a|finale?|here|therefore|then|choice|option|letter|الصحيحة?|النهائية?|đúng|הנכונה"
    r"|(?:to|for) (?:th\w+|your) (?:question|problem)|that best [\w ]{1,40}?"
)
_IS = "is|(?:would|should|must|will|seems to|appears to) be|remains|ist|lautet|est|es|é|è|adalah|to|là|هي|هو|היא|है"
_ADVERB = "therefore|thus|then|indeed|actually|clearly|(?:most )?likely|probably|also|donc"
_ANNOUNCEMENT = lazy_pattern(
    rf"""####(?!#)|[故应以此][选選][择擇]?|(?:{_ANSWER})(?: (?:{_QUALIFIER}))?[*_"']{{0,3}}"""
    rf"(?: (?:{_IS})(?![^\W\d_])(?:,? (?:{_ADVERB}),?)?|(?:应该|应当|应)?[是为為は选]、?|[은는]| ?คือ"
    r"|[ \u00a0\u202f]?(?P<colon>[:：=])| [—–]| -(?= )|(?P<heading> *(?=\r?\n)))",
    re.IGNORECASE,
)
# What stands before the announcement of an answer that is not the reply's own.
_DISOWNING = lazy_pattern(
    r"\b(?:wrong|incorrect|tempting|other|another|common|naive|previous|earlier|initial|original|first|alternative"
    r"|second[- ]best|next best|(?:least|less) likely|(?:if|whether|unless|suppose|assume|assuming"
    r"|(?:might|may|could) (?:think|say|guess)|(?:not|\w+n['’]t) (?:think|mean|say))(?: that)? the(?: \w+)?) $"
    r"|错误的?$",
    re.IGNORECASE,
)
_SUPPOSING = lazy_pattern(r"(?:\b(?:if|unless|without|otherwise|had)\b|如果|假如)[^.。\n]*\Z", re.IGNORECASE)
_BOX_BEFORE = lazy_pattern(r"\\boxed\{((?:[^{}]|\{[^{}]*\})+)\}(?:\$|\\\))? ?(?:,|and|or|, and) ?(?:\$|\\\()?\\\Z")
_BOX = lazy_pattern(r"(?:boxed|\\fbox)\s*(?:\{|(?P<bare>[^\s${]+))")
_BRACE = lazy_pattern(r"\\.|[{}]")
_FIRST_STEP = lazy_pattern(r"1[.)]\** [^\n]+\n(?:[^\n]*\n){0,20}?[ *]*2[.)]\** |Step 1\b")
_LONE_ITEM = lazy_pattern(r"1[.)] (?=[^\n]*\d)")
_OPENING = lazy_pattern(r"(?:[\s:：]|\*\*|\.\.\.|…)+")
# After an admission of a mistake, any later answer replaces the stated one. After other cues, only a plain one does.
_CORRECTION_CUE = lazy_pattern(
    r"\b(?:(?P<admission>I (?:made an? (?:mistake|error)|was wrong|mis(?:calculated|read|counted))|my (?:mistake|bad)"
    r"|that(?:['’]s| is| was) (?:wrong|incorrect|not right)|correction:|scratch that|wait,? no[,.!]|no,? wait)"
    r"|wait|actually|sorry|oops|I meant?|on (?:second thoughts?|reflection)|no[,!])|等等|更正|訂正|不对，",
    re.IGNORECASE,
)
_CORRECTION = lazy_pattern(
    r"(?:\b(?:it['’]s|it is|(?:it|that) (?:should|must) be|make (?:that|it)|I meant?|go with|actually|correction|sorry"
    r"|wait|no|on (?:second thoughts?|reflection))\b|应该是|应为|更正|訂正)[,:：，—–! ]*(?:actually )?",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    """`text` is what a box holds, or else the rest of the line. `end` is its place in the reply.

    An "opening" is an "Answer:" that starts a longer reply, where the working often follows it in place of the answer.
    A "correction" counts only if it is an answer and nothing more, and so does a "mark", which may be a heading.
    """

    kind: Literal["box", "announcement", "opening", "correction", "mark"]
    text: str
    end: int


def final_answer(
    text: str,
    read_stated: Callable[[Statement], T | None],
    read_unstated: Callable[[str], T],
    *,
    is_choice: bool = False,
) -> T:
    """The last answer that is stated, or its correction. Without one, what `read_unstated` makes of the whole text."""
    for statement in _of_a_choice(text) if is_choice else statements(text):
        if (answer := read_stated(statement)) is not None:
            cue = _CORRECTION_CUE.search(text, statement.end)
            return _corrected(answer, text[cue.start() :], read_stated, read_unstated) if cue else answer
    return read_unstated(text)


@lru_cache(256)
def stated_or_whole(text: str) -> str:
    """For an answer that is a few words, such as a class: what is boxed or announced, up to the end of its clause."""
    return final_answer(text, _stated_words, str)


def _stated_words(statement: Statement) -> str | None:
    if statement.kind in ("correction", "mark"):
        return None
    words = re.split(r"\.\s|。|,? (?:because|since) ", re.sub(r"\\text\w*", "", statement.text), maxsplit=1)[0]
    return words if 0 < len(words.split()) <= 5 else None


def closing_statement(answer: str) -> re.Pattern[str]:
    """A shortcut. Most replies end by stating their answer plainly, and nothing before that can outrank it.

    `answer` is a pattern with one group. The result is to be matched from `closing_start`.
    """
    lead = r"(?:(?:So|Thus|Therefore|Hence),? t|T)he (?:final |correct )?answer is:?|(?:Final )?[Aa]nswer:|A:|####"
    return lazy_pattern(rf" *(?:Final Answer: )?(?:{lead}) {answer}\.?\s*\Z")


def closing_start(text: str) -> int:
    """Where the last sentence starts."""
    end = len(text) - 3
    line = text.rfind("\n", 0, end) + 1
    return text.rfind(". ", line, end) + 1 or line


def _of_a_choice(text: str) -> Iterator[Statement]:
    yield from statements(text)
    yield from statements(text, _NOUNS)


def _corrected(
    answer: T, rest: str, read_stated: Callable[[Statement], T | None], read_unstated: Callable[[str], T]
) -> T:
    admissions = [cue.end() for cue in _CORRECTION_CUE.finditer(rest) if cue["admission"]]
    for found in reversed(list(_CORRECTION.finditer(rest))):
        if (corrected := read_stated(Statement("correction", _line_at(rest, found.end()), found.end()))) is not None:
            return corrected
    return (read_unstated(rest[admissions[-1] :]) or answer) if admissions else answer


def statements(text: str, words: tuple[str, ...] = ()) -> Iterator[Statement]:
    """The boxes and announcements in a text, the last first. Those that follow an "if" come after all others."""
    # This is the one letter whose lower case is longer than itself.
    lower = text.lower() if text.isascii() else text.replace("İ", "I").lower()
    words = words or (_ASCII_WORDS if text.isascii() else _ALL_WORDS)
    places = []
    for word in words:
        if word in lower:
            at = lower.find(word)
            while at >= 0:
                places.append(at)
                at = lower.find(word, at + len(word))
    if not places:
        return
    supposed = []
    for at in sorted(places, reverse=True)[:_MOST_STATEMENTS]:
        if found := _statement_at(text, at):
            if len(places) > 1 and found.kind != "box" and _SUPPOSING.search(text, max(0, at - 120), at):
                supposed.append(found)
            else:
                yield found
    yield from supposed


def _statement_at(text: str, at: int) -> Statement | None:
    if box := _BOX.match(text, at):
        return _boxed(text, box) if "\\" in text[max(at - 1, 0) : at + 1] else None
    if at and text.startswith("<answer>", at - 1):
        inside, closing, _ = text[at + 7 : at + 7 + _REACH].partition("</answer>")
        return Statement("announcement", inside.strip(), at + 7 + len(inside)) if closing else None
    found = _ANNOUNCEMENT.match(text, at, at + 100)
    # "answer = 7" is a line of a program.
    if not found or found[0] == "answer =":
        return None
    before = text[max(0, at - 40) : at].rpartition("\n")[2]
    is_heading = found["heading"] is not None
    if _DISOWNING.search(before) or (is_heading and before.lower().strip("#*_ ") not in ("", "final", "correct")):
        return None
    start = opening.end() if (opening := _OPENING.match(text, found.end())) else found.end()
    # Numbered steps are the working, and a list's mark is no part of an answer.
    if _FIRST_STEP.match(text, start):
        return None
    if "\n" in text[found.end() : start]:
        if text.startswith("- ", start):
            start += 2
        elif item := _LONE_ITEM.match(text, start):
            start = item.end()
    line = _line_at(text, start)
    if found[0] == "####":
        return Statement("mark", line, start)
    if at < 5 and found["colon"]:
        rest = text[start + len(line) :]
        if ". " in line or (rest.strip() and not rest.startswith(("\n\n", "\n\r\n"))):
            return Statement("opening", line, start)
    return Statement("announcement", line, start)


def _boxed(text: str, box: re.Match[str]) -> Statement | None:
    if box["bare"]:
        return Statement("box", box["bare"].rstrip(".,"), box.end())
    depth = 1
    for brace in _BRACE.finditer(text, box.end(), box.end() + 4 * _REACH):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            inside = text[box.end() : brace.start()].strip()
            # Boxes that are listed together are one answer, with several parts.
            start = box.start()
            while other := _BOX_BEFORE.search(text, max(0, start - 200), start):
                if other[1] == inside or len(inside) > _REACH:
                    break
                inside, start = f"{other[1]}, {inside}", other.start() + 1
            return Statement("box", inside, brace.end()) if inside else None
    return None


def _line_at(text: str, start: int) -> str:
    """Displayed mathematics counts as one line."""
    rest = text[start : start + _REACH]
    for opening, closing in (("\\[", "\\]"), ("$$", "$$")):
        if rest.startswith(opening) and (end := rest.find(closing, 2)) > 0:
            return " ".join(rest[: end + 2].split())
    return rest.partition("\n")[0]
