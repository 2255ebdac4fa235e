"""Which columns are likely which. Only a known input column is taken as one: any other may be a label."""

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
_OWN_MEANING = re.compile(r"split|tags|critical|must[ _-].+")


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
    # The last of `texts` lists the user's turns.
    is_script: bool = False

    @property
    def inputs(self) -> list[str]:
        return [path for path in (self.system, self.history, self.chat, *self.texts, *self.choices) if path]

    @property
    def input_field(self) -> str | list[str]:
        """Where the inputs are all of one object, it is that object."""
        inputs = self.inputs or ["COLUMN"]
        for outer in _outer_paths(inputs[0], self.columns):
            inside = {path for path in _leaves(self.columns) if path.startswith(f"{outer}.")}
            if inside == set(inputs) and not any(isinstance(value, str) for value in self.columns[outer]):
                return outer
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
    leaves = [path for path in _leaves(columns) if not _OWN_MEANING.fullmatch(fold(path))]
    layout = Layout(columns=columns)
    layout.id = next((path for path in leaves if fold(path) == "id"), None) or _id_among(leaves, columns)
    free = [path for path in leaves if path != layout.id]
    _find_inputs(layout, free)
    used = {path.partition("[")[0] for path in layout.inputs} | set(layout.inputs)
    _find_label(layout, [path for path in free if path not in used])
    _find_script(layout)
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


def _outer_paths(path: str, columns: Columns) -> list[str]:
    """The objects that a path leads through, from the outside in."""
    return [path[:at] for at, letter in enumerate(path) if letter == "." and path[:at] in columns]


def _leaves(columns: Columns) -> list[str]:
    outer = {each for path in columns for each in _outer_paths(path, columns)}
    return [path for path in columns if path not in outer]


def _is_declared(path: str, columns: Columns) -> bool:
    """Whether it is inside what the file itself calls its inputs."""
    return any(is_named(outer, names.INPUTS) for outer in _outer_paths(path, columns))


def _given(values: list[Any]) -> list[Any]:
    return [value for value in values if value is not None and value != ""]


def _id_among(paths: list[str], columns: Columns) -> str | None:
    for path in (path for path in paths if not _is_declared(path, columns)):
        values = columns[path]
        is_counter = path == "column 1" and len(paths) > 2 and all(as_text(value).isdecimal() for value in values)
        is_plain = all(type(value) in (str, int) and value != "" for value in values)
        if (is_named(path, names.ID) or is_counter) and is_plain and len(set(values)) == len(values):
            return path
    return None


def _label_rank(path: str, columns: Columns) -> int | None:
    """A part of a label, such as `outputs.answer`, ranks as the better of the two names."""
    is_beside_q = fold(path) == "a" and "q" in map(fold, columns) and "b" not in map(fold, columns)
    ranks = map(label_rank, ["answer"] if is_beside_q else [path, *_outer_paths(path, columns)])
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
    if not safe:  # With no question, a and b are no choices.
        safe, lettered = lettered, []
    chats = [path for path in free if all(map(chat_in, _given(columns[path])))]
    ranks = {path: place for path in safe if path not in chats and (place := rank(path, names.QUESTION)) is not None}
    question = min(ranks, key=ranks.__getitem__, default=None)
    layout.system = next(iter(named(names.SYSTEM)), None)
    layout.history = next((path for path in named(names.HISTORY) if any(map(structured, columns[path]))), None)
    for chat in [path for path in chats if path in safe] or ([] if question else chats):
        if question and (chat == layout.history or not _holds(columns[chat], columns[question])):
            layout.history = layout.history or chat
        else:
            ends_in_reply = any((chat_in(value) or [{}])[-1].get("role") == "assistant" for value in columns[chat])
            layout.chat, layout.history = f"{chat}[:-1]" if ends_in_reply else _as_list(chat, columns), None
            return
    layout.choices = [_as_list(path, columns) for path in named(names.CHOICES)[:1]] or lettered
    rest = [path for path in safe if path not in {each.partition("[")[0] for each in layout.inputs}]
    declared = [path for path in rest if _is_declared(path, columns)]
    if declared and question not in declared:
        question = _likeliest_question(declared, columns)
    elif not question:
        layout.is_input_named = False
        # A lone variable is the input, even if the assertions look for it in the answer.
        question = _likeliest_question(rest or [path for path in free if _label_rank(path, columns) is None], columns)
    if question:
        is_labelled = any(_label_rank(path, columns) is not None for path in free)
        beside = _beside(question, [path for path in rest if path != question], columns, is_labelled=is_labelled)
        layout.texts = [*beside, question]


def _beside(question: str, paths: list[str], columns: Columns, *, is_labelled: bool) -> list[str]:
    """The columns that are sent along with the question."""
    patterns = [names.CONTEXT]
    if names.words(question) == "body":
        patterns.append(re.compile("subject|title"))
    if names.words(question) == "input":
        patterns.append(names.QUESTION[1])

    def is_background(path: str) -> bool:
        is_exchange = names.words(path) == "text" and (
            names.words(question) in ("prompt", "input") or _holds(columns[path], columns[question])
        )
        return is_labelled and is_named(path, names.BACKGROUND) and not is_exchange

    def is_asked_in(path: str) -> bool:
        """Where one question comes with several languages, the language is no label for it."""
        if not is_named(path, names.LANGUAGE):
            return False
        asked = list(map(as_text, columns[question]))
        return len(set(zip(asked, map(as_text, columns[path]), strict=True))) >= 2 * len(set(asked))

    return [
        path
        for path in paths
        if _is_declared(path, columns)
        or (
            _outer_paths(path, columns) == _outer_paths(question, columns)
            and (rank(path, patterns) is not None or is_background(path) or is_asked_in(path))
        )
    ]


def _holds(outer: list[Any], inner: list[Any]) -> bool:
    """Whether a text or a chat has the question in it, and so is the whole exchange."""
    for whole, part in zip(outer, inner, strict=True):
        texts = [turn.get("content") for turn in chat_in(whole) or ()] or [whole]
        if part and not any(as_text(part).strip() in as_text(text) for text in texts):
            return False
    return True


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
    unranked = [path for path in free if path not in ranks]
    layout.others = ranked + sorted(unranked, key=lambda path: is_named(path, names.ABOUT))
    best = [path for path in ranked if ranks[path] == ranks[ranked[0]]]
    is_log = any(is_named(path, names.SIGN_OF_A_LOG) for path in free)
    if len(best) == 1 and not (is_log and ranks[best[0]] == len(names.LABEL) - 1):
        layout.label = best[0]
    elif len(free) == 1 and re.fullmatch(r"column \d+", free[0]):
        layout.label = free[0]


def _find_script(layout: Layout) -> None:
    """A list of the user's turns, as MT-Bench has. Where its labels go turn by turn, the last is the output's."""
    if not layout.texts or names.words(layout.texts[-1]) not in ("turns", "user_turns", "messages"):
        return
    scripts = layout.columns[layout.texts[-1]]
    layout.is_script = all(isinstance(value, list) for value in _given(scripts))
    if not layout.is_script or not layout.label:
        return
    labels = layout.columns[layout.label]
    pairs = [(structured(script), structured(label)) for script, label in zip(scripts, labels, strict=True) if label]
    if all(isinstance(label, list) and len(label) == len(script or ()) for script, label in pairs):
        layout.label = f"{layout.label}[-1]"
        layout.columns[layout.label] = parts_at(labels, "[-1]")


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
