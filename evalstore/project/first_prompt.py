"""The prompt that `init` writes for a file's columns."""

import json
import re
from string import ascii_uppercase
from typing import Any

from evalstore.cases.guessing import Layout
from evalstore.cases.reshaping import chat_in
from evalstore.formats.paths import structured


def first_prompt(layout: Layout, field: str | list[str], instruction: str, *, lettered: bool) -> dict[str, str]:
    """The prompt's file and its text, where `field` makes the input. A chat needs none, since it is sent as it is."""
    writer = _PromptWriter(layout, field)
    history = layout.history if layout.history and _is_chat_or_empty(layout.columns[layout.history]) else None
    messages = []
    if layout.system:
        messages.append(_message("system", f"{{{{ {writer.variable(layout.system)} or '' }}}}"))
    if layout.chat:
        if not messages and field == layout.chat:
            return {}
        messages.append(f"  - from: {json.dumps(writer.variable(layout.chat))}\n")
    else:
        texts = [layout.history, *layout.texts] if layout.history and not history else layout.texts
        parts = [*map(writer.text, texts), writer.choices(lettered=lettered), f"{instruction}\n" if instruction else ""]
        text = "".join(parts).rstrip("\n")
        if not messages and not history:
            return {"prompt.md": f"{text}\n"}
        if history:
            messages.append(f"  - from: {json.dumps(f'{writer.variable(history)} or []')}\n")
        messages.append(_message("user", text))
    return {"prompt.yaml": "messages:\n" + "".join(messages)}


def conversation_prompt(layout: Layout) -> dict[str, str]:
    """For a script: the columns beside it, as a system prompt. A system sees those by their names alone."""
    paragraphs = [f"{{{{ {layout.system} or '' }}}}"] if layout.system else []
    for path in (*layout.texts[:-1], *layout.choices):
        paragraphs.append(f"{{% if {path} %}}{path.replace('_', ' ').capitalize()}: {{{{ {path} }}}}{{% endif %}}")
    return {"system.md": "\n\n".join(paragraphs) + "\n"} if paragraphs else {}


def _is_chat_or_empty(values: list[Any]) -> bool:
    return all(not value or chat_in(value) == value for value in values)


def _message(role: str, content: str) -> str:
    lines = "".join(f"      {line}\n" if line else "\n" for line in content.split("\n"))
    return f"  - role: {role}\n    content: |-\n{lines}"


class _PromptWriter:
    def __init__(self, layout: Layout, field: str | list[str]) -> None:
        self._layout, self._field = layout, field

    def variable(self, path: str) -> str:
        """The expression for one of the input's columns."""
        if path == self._field:
            return "input"
        if isinstance(self._field, list):
            return f"input{_step(path)}"
        steps = path.removeprefix(f"{self._field}.")
        if None in self._layout.columns.get(path, ()) and "[" not in steps:
            *outer, last = (json.dumps(step, ensure_ascii=False) for step in steps.split("."))
            return "input" + "".join(f".get({step}, {{}})" for step in outer) + f".get({last})"
        return "input" + "".join(step if step[0] == "[" else _step(step) for step in re.findall(r"\[.*|[^.\[]+", steps))

    def text(self, path: str) -> str:
        """A paragraph. Where there are several, each but a question or an instruction is under its column's name."""
        layout, variable = self._layout, self.variable(path)
        name = re.sub(r"[\W_]+", " ", path.rpartition(".")[2]).strip().capitalize()
        is_bare = len(layout.texts) == 1 and path in layout.texts
        paragraph = f"{{{{ {variable} }}}}\n\n"
        if not is_bare and name != "Instruction":
            paragraph = f"{name}: {paragraph}"
        if not is_bare and any(structured(value) in (None, "", []) for value in layout.columns[path]):
            return f"{{% if {variable} %}}{paragraph}{{% endif %}}"
        return paragraph

    def choices(self, *, lettered: bool) -> str:
        paths, columns = self._layout.choices, self._layout.columns
        if len(paths) != 1:
            lines = []
            for letter, path in zip(ascii_uppercase, paths, strict=False):
                variable = self.variable(path)
                line = f"{f'{letter}.' if lettered else '-'} {{{{ {variable} }}}}\n"
                is_full = not any(value in (None, "") for value in columns[path])
                lines.append(line if is_full else f"{{% if {variable} not in (none, '') %}}{line}{{% endif %}}")
            return "".join(lines) + "\n" if lines else ""
        variable = self.variable(paths[0])
        first = next(filter(None, columns[paths[0]]), None)
        if isinstance(first, dict) and "text" in first:
            listed, choice = f"{variable}.text", "choice"
        elif isinstance(first, dict):
            listed, choice = f"{variable} | dictsort", "choice[1]"
        elif isinstance(first, list):
            listed, choice = variable, "choice.text" if isinstance(first[0], dict) and "text" in first[0] else "choice"
        else:
            return f"{{{{ {variable} }}}}\n\n"
        if None in columns[paths[0]]:
            listed = f"({listed} if {variable} else [])"
        mark = f'{{{{ "{ascii_uppercase}"[loop.index0] }}}}.' if lettered else "-"
        return f"{{% for choice in {listed} %}}{mark} {{{{ {choice} }}}}\n{{% endfor %}}\n"


def _step(key: str) -> str:
    return f".{key}" if key.isascii() and key.isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
