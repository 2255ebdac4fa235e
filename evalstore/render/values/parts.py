"""What a value is laid out in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

# A `remark` is in our words. An `aside` holds ids, times and the like, which differ between any two trials.
# A `fold` holds unchanged parts that are far from any change.
LeafKind: TypeAlias = Literal["text", "code", "patch", "image", "file", "remark"]
GroupKind: TypeAlias = Literal[
    "field", "item", "turn", "reasoning", "call", "result", "document", "step", "aside", "fold"
]

_TITLES = {"call": "calls", "result": "result", "reasoning": "reasoning", "document": "document"}


class Stretch(NamedTuple):
    """Some of a text. What is `folded` is unchanged and far from any change; a `cut` says how much is left out."""

    kind: Literal["same", "removed", "added", "folded", "cut"]
    text: str


class Part(Struct, frozen=True):
    """A `text`, or a group of `inner` parts under a `label`."""

    kind: LeafKind | GroupKind
    label: str = ""
    inner: Sequence[Part] = ()
    text: str = ""
    # Shown beside the label, and never compared: a call's id, a document's score, a step's time and cost.
    notes: Sequence[str] = ()
    # An image or a file is in `data`, as a data URL, or in the store under `hash`.
    data: str = ""
    hash: str = ""
    # Where a step starts and how long it lasts, as shares of its trace.
    timing: tuple[float, float] | None = None
    has_failed: bool = False
    # After a comparison: "within" if some of it differs, or else the side that alone has it.
    change: Literal["within", "removed", "added"] | None = None
    # Where there are any, they are shown in place of the text.
    stretches: Sequence[Stretch] = ()
    # Two transcripts first part here.
    is_parting: bool = False

    @property
    def title(self) -> str:
        """What stands before the label."""
        return _TITLES.get(self.kind, "")

    @property
    def is_brief(self) -> bool:
        """A field that fits on one line with its name."""
        if self.kind != "field" or len(self.inner) != 1:
            return False
        only = self.inner[0]
        return only.kind in ("text", "code") and not only.label and len(only.text) <= 80 and "\n" not in only.text

    @property
    def is_open(self) -> bool:
        """A step that is worth reading before it is clicked."""
        return self.kind == "step" and any(
            part.has_failed or part.is_parting or (part is not self and part.kind == "step") for part in walk([self])
        )


def walk(parts: Iterable[Part]) -> Iterator[Part]:
    """Each part, and then those inside it."""
    for part in parts:
        yield part
        yield from walk(part.inner)


def remark(text: str) -> Part:
    return Part("remark", text=text)
