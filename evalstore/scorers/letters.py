"""Which of the lettered choices a text picks."""

import re
import unicodedata
from functools import lru_cache

from evalstore.scorers.final_answer import Statement
from evalstore.text import lazy_pattern

LATIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
# The letters that name choices, in each script's own order.
_ALPHABETS = (
    *(LATIN, "АБВГДЕЖЗИК", "ΑΒΓΔΕΖΗΘΙΚ", "أبجدهوزحطي", "אבגדהוזחטי", "कखगघङ", "กขคงจ"),
    *("アイウエオカキクケコ", "가나다라마", "甲乙丙丁戊", "①②③④⑤⑥⑦⑧⑨⑩"),
)
_SHORT_REPLY = 300
_FULL_WIDTH = str.maketrans(
    {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
    | {"【": "[", "】": "]", "「": '"', "」": '"', "。": ". ", "、": ",", "\u00a0": " "}
)
_WIDE = lazy_pattern("[\u00a0\u3001-\u3011\uff01-\uff5e]+")
_MARKUP = lazy_pattern(
    r"[\\*`${}\"“”\u200b_](?:(?<=\\)(?:(?:text\w*|math\w+|boxed|mbox|left|right)\b|[()\[\] ,;])"
    r"|(?<![\\_])|(?<=_)(?:(?<![^\W_]_)|(?![^\W_])))"
)
_NOUN = r"(?i:(?:the )?(?:option|choice|letter|opción|opção|opzione|вариант) |(?:la|l'option|die) |选项|選項)"
_OR = r"(?: ?[,/&和或]| ?,? (?:or|and|oder|und|ou|et)(?: maybe| possibly| perhaps)? )"
_IS_RULED_OUT = r"(?:is|was|(?:can|must|should) be) (?:\w+ )?(?:ruled out|eliminated|excluded|rejected|discarded)"
_RULING_OUT = (
    r"(?i:\b(?:rul(?:e[sd]?|ing) out|(?:eliminat|exclud)(?:e[sd]?|ing)|(?:reject|discard)(?:s|ed|ing)?|except"
    r"|anything but|neither|nor|never))"
)
_REJECTED = lazy_pattern(
    r"[)\]]?,?(?: but (?:it|that|this))? ?(?:(?:is|was|would be|ist|est|es) (?:also )?"
    r"(?:not\b|too\b|wrong|incorrect|false|tempting|unlikely|out\b|falsch|faux|incorrecta)"
    rf"|{_IS_RULED_OUT}"
    r"|(?:is|does)n['’]t|does not|cannot|can['’]t|fails|不对|不正确|错误|是错)"
)
_NEGATED = lazy_pattern(
    rf"(?:(?i:\b(?:not|cannot|than|instead of|unlike|nicht)|n['’]t|不是|不选|排除)|{_RULING_OUT})"
    r""" ?(?i:options? |choices? |be |(?:choose|pick|say) )?[(\["*]*\Z"""
)
_OTHERS_VIEW = lazy_pattern(
    r"\b(?:(?:some|many|others?)(?: \w+)?(?: (?:might|may|would|could))? (?:say|think|argue|claim|believe|answer)"
    r"""|(?:you|one) (?:might|may) (?:think|expect|guess))(?: that)?(?: it(?: is|['’]s))? [(\["*]*\Z""",
    re.IGNORECASE,
)
_LISTED = r"[(\[]?\w\b[)\]]?"
_ALL_RULED_OUT = lazy_pattern(
    rf"(?:{_RULING_OUT}|\bnot) (?:both )?(?:options |choices )?{_LISTED}(?:, {_LISTED})*,? (?:and|n?or) {_LISTED}"
    r"(?! (?:is|remains)\b)"
)
_NAME_REJECTED = lazy_pattern(rf"""["*]* (?:is (?:wrong|incorrect|not (?:correct|right|the answer))|{_IS_RULED_OUT})""")
_ENDORSING = ("correct", "right", "best", "true", "richtig", "choose", "pick", "select", "go with", " say ")
_REASON = lazy_pattern(r"[)\]]?(?:,| because| since| is (?:correct|right))")
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])\s+|\n")
_CONCLUSION = lazy_pattern(r"\W*(?:therefore|thus|so|hence|in conclusion|overall|所以|因此|综上)", re.IGNORECASE)


def alphabet_of(letter: str) -> str | None:
    """For a label that is one letter, the letters that its fellow choices have."""
    if len(letter) != 1:
        return None
    upper = letter.upper()
    return next((each for each in _ALPHABETS if upper in each), upper if upper.isalpha() else None)


@lru_cache(256)
def letter_reader(letters: str) -> "LetterReader":
    return LetterReader(letters)


class LetterReader:
    """Its methods give the letters that are picked. More than one is a hedge."""

    def __init__(self, letters: str) -> None:
        one = f"[{re.escape(letters)}]"
        # A letter may touch another script, but not a word of its own.
        word = "[0-9A-Za-zÀ-ÖØ-öø-ɏ]" if letters.isascii() else r"\w"
        # "A" and "I" before a word are English, unless the word shows that they are being used as names.
        english = r"(?!(?<=[AI]) (?!(?:or|and|is|ist|because|since|as|which|with)\b)[a-z])"
        alone = rf"({one}){english}(?!{word}|['’(_^]|[-./]{word}{{2}}|\.{word}| ?[=<>+])"
        # The letter comes first, and what precedes it is looked at after: a search is much faster so.
        lone = rf"{alone}(?<!{word}.)(?<!['’.°\\/^_-].)"
        any_case = rf"(?i:[(\[] ?({one}) ?[)\]]|({one})(?=[)\]:]|[.,](?!\w)|\s*$))"
        self._leading = re.compile(rf"\s*{_NOUN}?(?:{any_case}|[(\[]?{lone}|'({one})')")
        self._alternative = re.compile(
            rf"[)\]]?(?:{_OR} ?{_NOUN}?[(\[]?{alone}(?![)\]]? (?:is|are|was|would|does|has)\b)"
            rf"|[^.()]{{0,40}} or \(({one})\))"
        )
        self._bracketed = re.compile(rf"[(\[](?<!{word}.)({one})[)\]]")
        self._in_parentheses = re.compile(rf"\((?<!{word}.)({one})\)")
        self._lone = re.compile(rf"{lone}(?<!\d .)")
        self._listed = re.compile(rf"^\W*({one})[).:] ?\S", re.MULTILINE)
        self._endorsed = re.compile(
            rf"{lone}[)\]]? ?(?:(?:is|seems|must be) (?:the )?(?:correct|right|best|true)\b|ist richtig|是对的|是?正确)"
            rf"|\b(?:I|we)(?:['’]d|['’]ll| would| will)? (?:choose|pick|select|go with|say) {_NOUN}?[(\[]?{lone}"
        )

    def stated(self, statement: Statement) -> set[str] | None:
        text = _plain(statement.text).strip()
        if leading := self._leading.match(text):
            rest = text[leading.end() :]
            is_plain = not rest.strip(" .)]!") or (statement.kind == "correction" and _REASON.match(rest))
            if statement.kind in ("mark", "correction") and not is_plain:
                return None
            return None if _REJECTED.match(rest) else self._with_alternatives(text, leading)
        if statement.kind in ("mark", "correction"):
            return None
        sentence = _SENTENCE_END.split(text, maxsplit=1)[0]
        named = self._standing(self._bracketed, sentence)
        return named if len(named) == 1 else None

    def unstated(self, reply: str) -> set[str]:
        text = _plain(reply).strip()
        last_line = text.rpartition("\n")[2].strip(" .")
        if (alone := self._leading.match(last_line)) and not last_line[alone.end() :].strip(")]"):
            return self._with_alternatives(last_line, alone)
        may_endorse = not text.isascii() or any(map(text.__contains__, _ENDORSING))
        endorsed = set(map(_letter, self._endorsed.finditer(text))) if may_endorse else set()
        if len(endorsed) == 1 and not re.search(r"\b(?:or|if|whether)\b", _sentence_of(self._endorsed, text)):
            return endorsed
        leading = self._leading.match(text)
        if leading and len(set(self._listed.findall(text))) < 2:
            rest = text[leading.end() :]
            is_set_off = leading[0][-1] in ")]" or rest[:1] in ")]:.,/\n" or rest.startswith((" -", " –", " ("))
            if is_set_off and not _REJECTED.match(rest):
                return self._with_alternatives(text, leading)
        last = _SENTENCE_END.split(text[-_SHORT_REPLY:])[-1]
        if len(text) > _SHORT_REPLY:
            # Long working names forces and areas with letters too, so only its ending can pick one.
            ending = " ".join(_SENTENCE_END.split(text[-_SHORT_REPLY:])[-2:])
            named = self._standing(self._in_parentheses, last) or self._standing(self._in_parentheses, ending)
            is_conclusion = _CONCLUSION.match(last) and "=" not in last and last.endswith(".")
            return named or (self._standing(self._lone, last) if is_conclusion or "option" in last.lower() else set())
        named = self._standing(self._bracketed, text) or self._standing(self._lone, text)
        if len(named) > 1 and _CONCLUSION.match(last):
            return self._standing(self._bracketed, last) or named
        return named

    def _with_alternatives(self, text: str, found: re.Match[str]) -> set[str]:
        picked = {_letter(found)}
        while further := self._alternative.match(text, found.end()):
            picked.add(_letter(found := further))
        return picked

    def _standing(self, pattern: re.Pattern[str], text: str) -> set[str]:
        """The letters that are named, and not only to be turned down."""
        return {
            found[1]
            for found in pattern.finditer(text)
            if not _REJECTED.match(text, found.end())
            and not is_turned_down(text, *found.span())
            and not _is_in_ruled_out_list(text, found.start())
        }


def _is_in_ruled_out_list(text: str, at: int) -> bool:
    near = text[max(0, at - 60) : at + 40]
    if " and " not in near and "or " not in near:
        return False
    return any(each.start() < at < each.end() for each in _ALL_RULED_OUT.finditer(text, max(0, at - 60), at + 40))


def is_turned_down(text: str, start: int, end: int) -> bool:
    """Whether the choice that is named here, by its letter or its text, is denied, ruled out or others' view."""
    return bool(
        _NEGATED.search(text, max(0, start - 24), start)
        or _NAME_REJECTED.match(text, end)
        or _OTHERS_VIEW.search(text, max(0, start - 40), start)
    )


def _sentence_of(pattern: re.Pattern[str], text: str) -> str:
    return next((sentence for sentence in _SENTENCE_END.split(text) if pattern.search(sentence)), "")


def _letter(found: re.Match[str]) -> str:
    return next(filter(None, found.groups())).upper()


def _plain(text: str) -> str:
    if not text.isascii():
        text = _WIDE.sub(lambda found: found[0].translate(_FULL_WIDTH), text)
    return _MARKUP.sub("", text)
