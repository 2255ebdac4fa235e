"""A remote: packs of objects, and a numbered log of pushes. Creating the next number is the one atomic step."""

import re

from blake3 import blake3

from evalstore.remotes.catalog import MAX_CATALOG_BYTES, Catalog, merged, read_catalog
from evalstore.remotes.storage import Storage, storage_at
from evalstore_objects import DamagedObject


class Remote:
    """Entry N also holds those before it, back to N less its lowest set bit. So N pushes are read in log N requests."""

    def __init__(self, address: str) -> None:
        self.name = address
        self._place: Storage = storage_at(address)
        self.refresh()

    def refresh(self) -> None:
        sizes = {int(name): size for name, size in self._place.sizes("log").items() if re.fullmatch("[0-9]{10}", name)}
        self.pushes = number = max(sizes, default=0)
        self._entries: dict[int, Catalog] = {}
        while number:
            subject = f"{self.name}, log entry {number}"
            if not 0 < sizes.get(number, 0) <= MAX_CATALOG_BYTES:
                raise DamagedObject(subject, "it is missing, empty or past the limit of 256 MiB")
            self._entries[number] = read_catalog(self._place.read(f"log/{number:010}", 0, sizes[number]), subject)
            number &= number - 1
        self.catalog = merged(self._entries[number] for number in sorted(self._entries))

    def read(self, pack: str, start: int, end: int) -> bytes:
        return self._place.read(f"packs/{pack}", start, end)

    def add_pack(self, content: bytes) -> str:
        name = blake3(content).hexdigest()
        self._place.create(f"packs/{name}", content)
        return name

    def commit(self, change: Catalog) -> int | None:
        """Gives the bytes written, or None where another push came first."""
        number = self.pushes + 1
        covered = (self._entries[each] for each in sorted(self._entries) if each > number & (number - 1))
        content = merged([*covered, change]).encoded()
        return len(content) if self._place.create(f"log/{number:010}", content) else None
