"""What a remote or a bundle holds: its names, and where each object lies."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, Protocol, TypeAlias

import msgspec

from evalstore.runs.notes import DECISION, SHAPES, kind_in
from evalstore_objects import DamagedObject, Hash, InputError, canonical
from evalstore_objects.frames import packed
from evalstore_objects.objects import MAX_OBJECT_BYTES
from evalstore_objects.packs import unpacked
from evalstore_refs import RefName

MAX_CATALOG_BYTES = 256 << 20
# A catalog has the oldest format that knows its kinds of note. A new kind needs a new format, or else an older reader
# would call the remote damaged, where it should ask for an upgrade.
FORMAT = 2
_NOTES_OF_FORMAT_1 = frozenset({"look", "verdicts", "judgements", "labels", "overrulings", "sweep", "signature"})
_Hash: TypeAlias = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
# An object's hash, the length of its frame, and the object that it is a difference from.
Packed: TypeAlias = tuple[_Hash, Annotated[int, msgspec.Meta(gt=0, le=MAX_OBJECT_BYTES)], _Hash | None]


class PackPosition(NamedTuple):
    pack: str
    start: int
    end: int
    base: Hash | None


class Catalog(msgspec.Struct, kw_only=True):
    """A ref has each value that was pushed, oldest first, and pins are in that order too.

    A note has its hash and its reason.
    """

    format: int = 1
    packs: dict[_Hash, list[Packed]] = {}
    refs: dict[str, Annotated[list[_Hash], msgspec.Meta(min_length=1)]] = {}
    runs: dict[str, _Hash] = {}
    pins: dict[str, _Hash] = {}
    # Carries the order of `pins`, whose keys are sorted when they are written.
    pin_order: list[str] = []
    reports: dict[_Hash, _Hash] = {}
    notes: dict[str, list[tuple[_Hash, str]]] = {}

    def add(self, later: "Catalog") -> None:
        """What is bound stays bound."""
        self.packs |= later.packs
        for own, theirs in ((self.runs, later.runs), (self.pins, later.pins), (self.reports, later.reports)):
            own.update((name, target) for name, target in theirs.items() if name not in own)
        self.refs |= {name: self.refs.get(name, []) + values for name, values in later.refs.items()}
        self.notes |= {name: self.notes.get(name, []) + values for name, values in later.notes.items()}

    def places(self) -> dict[Hash, PackPosition]:
        found = {}
        for pack, entries in self.packs.items():
            start = 0
            for name, length, base in entries:
                found[name] = PackPosition(pack, start, start + length, base)
                start += length
        return found

    def encoded(self) -> bytes:
        kinds = {kind_in(reason) for notes in self.notes.values() for _, reason in notes}
        version = self.format if kinds <= _NOTES_OF_FORMAT_1 else FORMAT
        return packed(canonical.encode(msgspec.structs.replace(self, format=version, pin_order=list(self.pins))))


class _Versioned(msgspec.Struct):
    format: int


def read_catalog(frame: bytes, subject: str) -> Catalog:
    plain = unpacked(subject, frame)
    try:
        if (version := msgspec.json.decode(plain, type=_Versioned).format) > FORMAT:
            raise InputError(
                f"{subject} has format {version}, newer than this evalstore's format {FORMAT}", "upgrade evalstore"
            )
        catalog = msgspec.json.decode(plain, type=Catalog)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise DamagedObject(subject, f"its catalog cannot be read: {error}") from None
    if not all(
        RefName.allows(name) for names in (catalog.refs, catalog.runs, catalog.pins, catalog.notes) for name in names
    ):
        raise DamagedObject(subject, "its catalog has a name that no store allows")
    if any(
        kind_in(reason) not in (*SHAPES, DECISION, "signature", "past-look") or len(reason) > 64
        for notes in catalog.notes.values()
        for _, reason in notes
    ):
        raise DamagedObject(subject, "its catalog has a note of an unknown kind")
    catalog.pins = {name: catalog.pins[name] for name in (*catalog.pin_order, *catalog.pins) if name in catalog.pins}
    return catalog


class PackSource(Protocol):
    name: str
    catalog: Catalog

    def read(self, pack: str, start: int, end: int) -> bytes: ...


def merged(catalogs: Iterable[Catalog]) -> Catalog:
    whole = Catalog()
    for catalog in catalogs:
        whole.add(catalog)
    return whole
