"""All that a page shows is in its URL, so any of them can be shared."""

from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import parse_qs, urlencode

import msgspec

from evalstore_cli.viewer.case_list import Filter
from evalstore_objects import InputError

_LISTS = ("run", "by", "ticked", "trial")


class Address(msgspec.Struct, frozen=True, omit_defaults=True):
    run: list[str] = []
    split: str | None = None
    by: list[str] = []
    measure: str | None = None
    field: str | None = None
    slice: str | None = None
    show: str = "all"
    q: str = ""
    page: int = 1
    id: str | None = None
    ref: str | None = None
    axis: str | None = None
    require: str = ""
    sweep: str | None = None
    scorer: str | None = None
    sample: int | None = None
    author: str | None = None
    item: str | None = None
    # Runs that were picked from the list, in no order.
    ticked: list[str] = []
    # Review lists the person's own grades.
    mine: bool = False
    where: str = ""
    # The name that the browser keeps, which is in no link.
    person: str | None = None
    # The two trials that a case's page compares.
    trial: list[str] = []

    def __post_init__(self) -> None:
        if self.page < 1 or (self.sample is not None and self.sample < 1):
            raise ValueError("page and sample start at 1")

    @classmethod
    def parse(cls, query: str) -> Self:
        try:
            given = parse_qs(query, errors="surrogatepass")
            plain = {key: values if key in _LISTS else values[-1] for key, values in given.items()}
            # A form has a box for conditions, and a list to add one from.
            plain["where"] = " ".join(given.get("where", ())).strip()
            return msgspec.convert(plain, cls, strict=False)
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"the address cannot be read: {error}", "it may have been cut short or mistyped") from None

    def visited_by(self, person: str | None) -> Self:
        author = (self.author or "").strip() or None
        return msgspec.structs.replace(self, person=person, author=None if author == person else author)

    @property
    def name(self) -> str | None:
        """The author of what is saved. With None, it is git's user."""
        return self.author or self.person

    @property
    def filter(self) -> Filter:
        within = (self.field, self.slice) if self.field and self.slice else None
        return Filter(self.show, self.measure, within, self.q, self.where)

    def pairs(self, **changes: Any) -> list[tuple[str, Any]]:
        """A change to None takes a part away."""
        parts: Mapping[str, Any] = msgspec.to_builtins(self) | changes | {"person": None}
        return [
            (key, each)
            for key, value in parts.items()
            for each in (value if isinstance(value, list) else [value])
            if each is not None
        ]

    def to(self, path: str, **changes: Any) -> str:
        return f"{path}?{urlencode(self.pairs(**changes), errors='surrogatepass')}".removesuffix("?")

    def cases(self, show: str | None = None, measure: str | None = None, slice: tuple[str, str] | None = None) -> str:
        """The cases behind a number."""
        field, label = slice or (None, None)
        fresh = Address(self.run, self.split, self.by)
        return fresh.to("/compare", measure=measure, field=field, slice=label, show=show) + "#cases"

    def case(self, case: str) -> str:
        return self.to("/case", id=case, page=None, trial=None)


def url(path: str, **parts: Any) -> str:
    return Address().to(path, **parts)
