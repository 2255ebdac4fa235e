"""Which columns are likely which. Only a column that is known for an input is taken as one: any other may be a label."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from msgspec import Struct

from evalstore.cases import column_names as names
from evalstore.cases.column_names import is_named, label_rank, rank
from evalstore.cases.conditions import ASSERTIONS
from evalstore.cases.reshaping import chat_in
from evalstore.formats.paths import parts_at, structured
from evalstore.formats.source import fold
from evalstore.text import as_text, quoted, some
from evalstore.values import Row
from evalstore_objects import Columns, InputError

_MAX_DEPTH = 3
_MAX_KEYS = 40
_OWN_MEANING = re.compile(r"split|tags|critical|must_\w+")


class Layout(Struct, kw_only=True):
    """The paths of the parts of a case. `columns` has the values at every path."""

    columns: Columns
    id: str | None = None
    # A chat that ends with the user's turn, or else the `texts` that make up a message, with the question last.
    chat: str | None = None
    texts: list[str] = []
    system: str | None = None
    history: str | None = None
    # One list of choices, or a column for each.
    choices: list[str] = []
    label: str | None = None
    # The columns that are no part of the input, with the likeliest labels first.
    others: list[str] = []
    is_input_named: bool = True

    @property
    def inputs(self) -> list[str]:
        return [path for path in (self.system, self.history, self.chat, *self.texts, *self.choices) if path]

    @property
    def input_field(self) -> str | list[str]:
        """Where the inputs are all of one object, it is that object."""
        inputs = self.inputs or ["COLUMN"]
        outer = inputs[0].rpartition(".")[0]
        if outer in self.columns and set(inputs) == set(_children(outer, self.columns)):
            return outer if not any(isinstance(value, str) for value in self.columns[outer]) else inputs
        return inputs[0] if len(inputs) == 1 else inputs

    def fields(self) -> dict[str, str | list[str]]:
        """Without the parts whose columns have the part's own name."""
        parts = {"id": self.id, "input": self.input_field, "expected": self.label}
        return {role: path for role, path in parts.items() if path and (isinstance(path, list) or fold(path) != role)}


def guess_layout(rows: Sequence[Row]) -> Layout:
    spellings = {fold(name): name for row in reversed(rows) for name in row}
    order = dict.fromkeys(fold(name) for row in rows for name in row)
    folded = [{fold(name): value for name, value in row.items()} for row in rows]
    columns = dict(each for name in order for each in _flat(spellings[name], [row.get(name) for row in folded]))
    leaves = [path for path in columns if not _children(path, columns) and not is_named(path, _OWN_MEANING)]
    layout = Layout(columns=columns)
    layout.id = next((path for path in leaves if fold(path) == "id"), None) or _id_among(leaves, columns)
    free = [path for path in leaves if path != layout.id]
    _find_inputs(layout, free)
    used = {path.partition("[")[0] for path in layout.inputs} | set(layout.inputs)
    _find_label(layout, [path for path in free if path not in used])
    return layout


def _flat(path: str, values: list[Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """A column that is not empty, and then the parts of its objects."""
    given = [structured(value) for value in values if value is not None and value != ""]
    if not given:
        return
    yield path, values
    if depth < _MAX_DEPTH and all(isinstance(value, dict) for value in given) and not is_named(path, names.CHOICES):
        keys = list(dict.fromkeys(key for value in given for key in value))
        if label_rank(path) is not None:
            # A label that is an object is the label whole, unless it only wraps an answer.
            keys = [key for key in keys if is_named(key, names.ANSWER)][:1]
        if len(keys) <= _MAX_KEYS and not any(re.search(r"[.\[\]]|^\s*$", key) for key in keys):
            for key in keys:
                yield from _flat(f"{path}.{key}", parts_at(values, fold(key)), depth + 1)


def _children(path: str, columns: Columns) -> list[str]:
    return [other for other in columns if other.rpartition(".")[0] == path and other[-1] != "."]


def _given(values: list[Any]) -> list[Any]:
    return [value for value in values if value is not None and value != ""]


def _id_among(paths: list[str], columns: Columns) -> str | None:
    for path in paths:
        values = columns[path]
        is_counter = path == "column 1" and len(paths) > 2 and all(as_text(value).isdecimal() for value in values)
        is_plain = all(type(value) in (str, int) and value != "" for value in values)
        if (is_named(path, names.ID) or is_counter) and is_plain and len(set(values)) == len(values):
            return path
    return None


def _label_rank(path: str, columns: Columns) -> int | None:
    """A part of a label, such as `outputs.answer`, ranks as the better of the two names."""
    outer = path.rpartition(".")[0]
    ranks = [label_rank(path), _label_rank(outer, columns) if outer in columns else None]
    return min((each for each in ranks if each is not None), default=None)


def _may_be_answer(path: str, columns: Columns) -> bool:
    """By its name, or because each case's assertions look for its value."""
    if _label_rank(path, columns) is not None or is_named(path, names.LOGGED):
        return True
    checks = zip(columns[path], columns.get(ASSERTIONS, ()), strict=False)
    sought = [
        any(as_text(value) == as_text(each.get("value")) for each in own if isinstance(each, dict))
        for value, own in checks
        if value is not None and isinstance(own, list)
    ]
    return 2 * sum(sought) > len(sought)


def _find_inputs(layout: Layout, free: list[str]) -> None:
    columns = layout.columns

    def named(pattern: re.Pattern[str]) -> list[str]:
        return [path for path in safe if is_named(path, pattern)]

    lettered = names.choice_columns(free) or _unnamed_choices(free, columns)
    safe = [path for path in free if path not in lettered and not _may_be_answer(path, columns)]
    layout.system = next(iter(named(names.SYSTEM)), None)
    layout.history = next((path for path in named(names.HISTORY) if _has_turns(columns[path])), None)
    layout.choices = [_as_list(path, columns) for path in named(names.CHOICES)[:1]] or lettered
    asked = sorted((place, at) for at, path in enumerate(safe) if (place := rank(path, names.QUESTION)) is not None)
    chats = [path for path in (safe if asked else free) if all(map(chat_in, _given(columns[path])))]
    if chats := [path for path in chats if path != layout.history or not asked]:
        ends_in_reply = any((chat_in(value) or [{}])[-1].get("role") == "assistant" for value in columns[chats[0]])
        layout.chat = f"{chats[0]}[:-1]" if ends_in_reply else _as_list(chats[0], columns)
        layout.history, layout.choices = None, []
        return
    # What a file itself calls its inputs.
    declared = [path for path in safe if "." in path and is_named(path.rpartition(".")[0], names.INPUTS)]
    rest = [path for path in safe if path not in {each.partition("[")[0] for each in layout.inputs}]
    question = safe[asked[0][1]] if asked else None
    if declared and question not in declared:
        question = _likeliest_question([path for path in declared if path in rest], columns)
    elif not question:
        layout.is_input_named = False
        # A lone variable is the input, even if the assertions look for it in the answer.
        question = _likeliest_question(rest or [path for path in free if _label_rank(path, columns) is None], columns)
    background = [path for path in named(names.BACKGROUND) if "." not in path] + declared
    if question and names.words(question) == "body":
        background += named(re.compile("subject|title"))
    if question and names.words(question) == "input":
        background += named(names.QUESTION[1])
    elif question:
        background += [path for path in named(re.compile("text")) if not _holds(columns[path], columns[question])]
    layout.texts = [path for path in rest if path in background and path != question] + ([question] if question else [])


def _holds(outer: list[Any], inner: list[Any]) -> bool:
    """A text that holds the question is a whole exchange, with its answer."""
    return any(as_text(part) in as_text(whole) for whole, part in zip(outer, inner, strict=True) if part)


def _has_turns(values: list[Any]) -> bool:
    return any(map(structured, values))


def _as_list(path: str, columns: Columns) -> str:
    """The path that gives a list, also from a cell that spells one."""
    given = _given(columns[path])
    if all(type(value) is str and isinstance(structured(value), list) for value in given):
        columns[f"{path}[:]"] = parts_at(columns[path], "[:]")
        return f"{path}[:]"
    return path


def _unnamed_choices(paths: list[str], columns: Columns) -> list[str]:
    """In a file with no header: the columns between the question and a last one that has their letters."""
    choices = paths[1:-1]
    if len(choices) < 2 or not all(re.fullmatch(r"column \d+", path) for path in paths):
        return []
    return choices if set(map(as_text, columns[paths[-1]])) <= set(ascii_uppercase[: len(choices)]) else []


def _likeliest_question(paths: list[str], columns: Columns) -> str | None:
    def signs(path: str) -> tuple[bool, ...]:
        texts = list(map(as_text, _given(columns[path])))
        counts = (
            sum("?" in text or "？" in text for text in texts),
            len(set(texts)),
            sum(" " in text for text in texts),
        )
        return tuple(2 * count > len(columns[path]) for count in counts)

    return max(paths, key=signs, default=None)


def _find_label(layout: Layout, free: list[str]) -> None:
    columns = layout.columns
    ranks = {path: place for path in free if (place := _label_rank(path, columns)) is not None}
    if layout.chat and layout.chat.endswith("[:-1]"):
        chat = layout.chat.removesuffix("[:-1]")
        columns[reply := f"{chat}[-1].content"] = parts_at(columns[chat], "[-1].content")
        ranks[reply] = label_rank("last_reply") or 0
    if {"test", "entry_point"} <= set(free):  # As in HumanEval, where tests decide and a solution is only an example.
        ranks["test"] = -1
    # A column that says whether an answer was right is no answer.
    for path in [path for path in ranks if names.words(path) in ("correct", "right", "true")]:
        if len(ranks) > 1 and len({as_text(value).lower() for value in _given(columns[path])}) <= 2:
            del ranks[path]
    ranked = sorted(ranks, key=ranks.__getitem__)
    layout.others = ranked + [path for path in free if path not in ranks]
    best = [path for path in ranked if ranks[path] == ranks[ranked[0]]]
    is_log = any(is_named(path, names.SIGN_OF_A_LOG) for path in free)
    if len(best) == 1 and not (is_log and ranks[best[0]] == len(names.LABEL) - 1):
        layout.label = best[0]
    elif len(free) == 1 and re.fullmatch(r"column \d+", free[0]):
        layout.label = free[0]


def lacks_header(rows: Sequence[Row]) -> bool:
    """Whether the names of a table's columns are in truth its first row."""
    header = list(rows[0])
    if any(rank(name, names.QUESTION) is not None for name in header):
        return False
    if sum(label_rank(name) is not None and len(name) > 1 for name in header) and not any(
        map(names.is_sentence, header)
    ):
        return False
    return any(
        names.is_sentence(name) or re.fullmatch(r"-?[\d.,]+", name) or any(row.get(name) == name for row in rows)
        for name in header
    )


def fields_line(fields: Mapping[str, str | list[str]]) -> str:
    """The line of evalstore.toml that names these columns."""
    parts = (f"{role} = {json.dumps(paths, ensure_ascii=False)}" for role, paths in fields.items())
    return f"fields = {{ {', '.join(parts)} }}"


class MissingColumn(InputError):
    """A file lacks a column that is needed. The hint has the columns that were likely meant, going by some `rows`."""

    def __init__(self, file: str, name: str, role: str, rows: Sequence[Row]) -> None:
        found = some([quoted(column) for column in dict.fromkeys(column for row in rows for column in row)], 12)
        problem = f"{file} has no column {quoted(name)} for the {role}; it has {found or 'none'}"
        if lacks_header(rows):
            problem = f"{file} seems to have no header; its first row is {found}"
            cells = [list(rows[0]), *(list(row.values()) for row in rows)]
            rows = [{f"column {number}": cell for number, cell in enumerate(row, 1)} for row in cells]
        guess = guess_layout(rows).fields()
        line = fields_line(guess if role in guess else guess | {role: "COLUMN"})
        super().__init__(problem, f"if this is right, paste it under [cases] in evalstore.toml:\n{line}")
