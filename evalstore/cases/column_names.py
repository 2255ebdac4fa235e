"""What a column's name says of its content, in the words that data sets and teams use."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from evalstore.text import lazy_pattern


def _patterns(*sources: str) -> list[re.Pattern[str]]:
    return list(map(lazy_pattern, sources))


def _asked(names: str) -> str:
    before = "user|customer|human|test|input|original|source"
    return rf"(({before})_?)?({names})s?(_(text|statement|content|message|body|asked))?"


# In order of preference: beside a question, a `query` is often the SQL that answers it.
QUESTION = _patterns(
    "input",
    _asked("question|stem|frage|pregunta|pergunta|domanda|vraag|pytanie|otázka|вопрос|问题|問題|質問|题目|질문"),
    _asked("instruction|prompt|problem|input|turns"),
    _asked("query|q|request|goal|task|utterance|message|eingabe|anfrage|запрос|输入|入力|입력"),
    _asked("text|body|sentence|ctx|claim|hypothesis|article|document|dialogue|review|tweet|ticket|email|src"),
    r"(?!system_)\w+_(question|prompt)|sentence_?1|question_?1",
)
# These are sent along with the question.
CONTEXT = lazy_pattern(
    r"instructions?|contexts?|passages?|premise|(source|target|src|tgt)_lang(uage)?|kontext|contexto"
)
# So are these, where the label is another column. Otherwise they may be what was asked for.
BACKGROUND = lazy_pattern(
    r"text|paragraph|story|article|documents?|hypothesis|sentence_?[12]|question_?[12]"
    r"|(db_|sql_|table_)?schema|sql_context|table|starter_code"
)
LANGUAGE = lazy_pattern(r"lang(uage)?|locale")
SYSTEM = lazy_pattern(r"system(_prompt|_message|_instructions?)?")
HISTORY = lazy_pattern(r"((chat|conversation|message)_)?history")
CHOICES = lazy_pattern(r"((answer|mc|multiple)_)?(choices|options|endings|alternatives|candidates)")
INPUTS = lazy_pattern(r"inputs?|vars|variables|question")
ID = lazy_pattern(r"(\w+_)?id|[uq]u?id|idx|nr|no|")

_TRUE = "expected|ideal|reference|ref|gold|golden|correct|right|true|truths?|groundtruths?|gt|desired|best|final"
_ANSWER = (
    "answers?|ans|antwort|réponse|respuesta|resposta|risposta|antwoord|odpowiedź|odpověď|ответ|答案|回答|正解|답변|정답"
)
_REPLY = "outputs?|responses?|reply|completion|results?"
# In order of preference: beside a ground truth, an answer is a system's; beside an answer, a solution is its working.
LABEL = _patterns(
    "expected",
    rf"({_TRUE}|ground_truths?|target)(_?({_ANSWER}|{_REPLY}|label|value|text|option|choice))?|references|targets",
    rf"(\w+_)?({_TRUE}|ground_truth)_\w+|\w+_({_TRUE})|(erwartete|richtige)\w*|(标准|参考|正确)答案|期望\w*",
    rf"({_ANSWER})(_(key|text|letter))?|cop",
    rf"({_ANSWER})_(idx|index|number)|last_reply",
    r"labels?|label_text|class|intent|sentiment",
    r"(canonical_)?solution|sql|summary|highlights|translation|tgt|chosen",
    _REPLY,
)
ANSWER = lazy_pattern(rf"{_ANSWER}|{_REPLY}|text|value|content")
LOGGED = lazy_pattern(
    rf"(actual|model|generated|predicted|bot|llm|ai|gpt\w*|assistant|system|current)_({_ANSWER}|{_REPLY})"
    r"|actual|predictions?|generation|rejected|asserts?|assertions?|rubric|criteria|explanation|rationale"
    rf"|(\w+_)?(incorrect|wrong)_\w+|\w+_({_ANSWER}|solution)"
)
# Beside one of these, an `output` is what a system gave, and need not be right.
SIGN_OF_A_LOG = lazy_pattern(
    r"model(_name)?|latency\w*|timestamp|created(_at)?|rating|score|feedback|thumbs\w*|trace_id|\w*tokens|cost"
)
# These say something about a label, and are not one.
ABOUT = lazy_pattern(
    r"(is|has|num)_\w+|\w+_(type|id|ids|contexts?|docs?|documents?|urls?|sources?|lang|language|scores?|start|time|date"
    r"|count|length|format|tools?|passages?|chunks?|evidence)"
)
_MAX_WORDS = 5


def words(path: str) -> str:
    """The last name in a path, as `expected_result` for "Expected Result (EN)" and `expectedResult`."""
    name = re.sub(r"\s*\(.*\)\s*$", "", path).rstrip(". ").rpartition(".")[2]
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_sentence(name: str) -> bool:
    return "?" in name or "？" in name or len(name) > 50 or len(name.split()) >= _MAX_WORDS


def is_named(path: str, pattern: re.Pattern[str]) -> bool:
    return not is_sentence(path.rpartition(".")[2] or path) and bool(pattern.fullmatch(words(path)))


def rank(path: str, patterns: Sequence[re.Pattern[str]]) -> int | None:
    """The place of the first pattern that the name fits."""
    return next((place for place, pattern in enumerate(patterns) if is_named(path, pattern)), None)


def label_rank(path: str) -> int | None:
    return None if is_named(path, ABOUT) else rank(path, LABEL)


def choice_columns(paths: Sequence[str]) -> list[str]:
    """Columns such as A, B, C or `option1`, `option2`, in that order."""
    series: dict[str, dict[str, str]] = {}
    for path in paths:
        if found := re.fullmatch(r"((?:choice|option|opt?|ending|sol|answer)_?|)([a-z]|\d\d?)", words(path)):
            series.setdefault(found[1], {})[found[2]] = path
    for stem, marked in series.items():
        numbers = [[str(number) for number in range(first, first + len(marked))] for first in (0, 1)]
        for marks in (list(ascii_lowercase[: len(marked)]), *(numbers if stem else ())):
            # Two answers are more likely two systems' than a choice.
            if set(marks) == marked.keys() and len(marks) > (2 if stem.startswith("answer") else 1):
                return [marked[mark] for mark in marks]
    return []
