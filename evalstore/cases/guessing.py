"""Which columns are likely which, where they have other names. A guess is shown, never acted on unseen."""

import json
import re
from collections.abc import Sequence

from evalstore.text import quoted, some
from evalstore_objects import InputError

_INPUT = re.compile(
    r"(user_?)?(input|question|query|prompt|instruction|problem|turns|messages|frage|pregunta|text|body)s?"
)
_WITH_INPUT = re.compile(r"(choice|option)s?_?\w?|[a-e]|contexts?|passage|chat_history")
# In order of preference: beside a ground truth, an answer is a system's.
_EXPECTED = [
    re.compile(r"(expected|ideal|reference|gold(en)?|correct)(_?(answer|output|response))?|ground_?truths?"),
    re.compile(r"answers?|target|label|antwort|réponse|respuesta|solution|output"),
]
_ID = re.compile(r"(\w+_)?id|nr\.?|no\.?|#")


def guess_fields(columns: Sequence[str]) -> dict[str, str | list[str]]:
    """The likely column for each part of a case, leaving out those that already have the part's name."""
    words = {column: re.sub(r"[\s-]+", "_", column.strip().casefold()) for column in columns}

    def like(pattern: re.Pattern[str]) -> list[str]:
        return [column for column, word in words.items() if pattern.fullmatch(word)]

    asked, expected = like(_INPUT), next(filter(None, map(like, _EXPECTED)), [])
    if not asked and not expected and any(len(word) > 50 or "?" in word or word.isdecimal() for word in words.values()):
        # These are a first row's values, so the file has no header.
        if len(columns) == 1:
            return {"input": "column 1"}
        return {"input": "column 1", "expected": f"column {len(columns)}"}
    ids = like(_ID)[:1]
    rest = [
        column
        for column in columns
        if column not in (*expected, *ids) and words[column] not in ("split", "tags", "critical")
    ]
    # With no label in sight, every column is likely a variable of the prompt.
    inputs = [*asked[:1], *like(_WITH_INPUT)] if asked and (expected or ids) else rest
    guess: dict[str, str | list[str]] = {"id": ids[0]} if ids else {}
    guess["input"] = inputs[0] if len(inputs) == 1 else inputs or "COLUMN"
    if expected:
        guess["expected"] = expected[0]
    return {role: names for role, names in guess.items() if not isinstance(names, str) or words.get(names) != role}


def fields_line(fields: dict[str, str | list[str]]) -> str:
    """The line of evalstore.toml that names these columns."""
    return (
        "fields = { "
        + ", ".join(f"{role} = {json.dumps(names, ensure_ascii=False)}" for role, names in fields.items())
        + " }"
    )


class MissingColumn(InputError):
    """A file lacks a column that is needed. `guess` has the columns that were likely meant."""

    def __init__(self, file: str, name: str, role: str, found: list[str]) -> None:
        self.guess = guess_fields(found)
        problem = (
            f"{file} has no column {quoted(name)} for the {role}; it has {some(list(map(quoted, found)), 12) or 'none'}"
        )
        if self.guess.get("input") == "column 1":
            problem = f"{file} seems to have no header; its first row is {some(list(map(quoted, found)), 12)}"
        line = fields_line(self.guess if role in self.guess else self.guess | {role: "COLUMN"})
        super().__init__(problem, f"if this is right, paste it under [cases] in evalstore.toml:\n{line}")
