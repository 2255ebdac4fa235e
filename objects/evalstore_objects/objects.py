"""Immutable objects, each named by the BLAKE3 hash of its kind and its plain bytes."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import msgspec
import zstandard
from blake3 import blake3

from evalstore_objects import canonical
from evalstore_objects.disk import TEMPORARY_PREFIX, make_folder, replace_file, save_file, sync_folder
from evalstore_objects.errors import DamagedObject, InputError, MissingObject
from evalstore_objects.frames import dictionary, difference, plain_form
from evalstore_objects.leases import take_lease
from evalstore_objects.locks import locked

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
Hash: TypeAlias = str

FORMAT = 1
MAX_OBJECT_BYTES = 2 << 30
HASH = re.compile(r"[0-9a-f]{64}")
_FORMAT_LINE = re.compile(rb"evalstore format (\d+)\s*")
_DIFFERENCE = re.compile(rb"from ([0-9a-f]{64})\n")
_DIFFERENCE_START = 70
_TIGHT = 16
_WORTH_TIGHTENING = 16 << 10
# What kept this share of its size, as images and their base64 or hex do, has few repeats for a harder search to find.
_HARDLY_REPEATING = 0.48
_WRITER_THREADS = 4
_MAX_PENDING_BYTES = 32 << 20


def hash_of(kind: str, data: bytes) -> Hash:
    return _hasher(kind).update(data).hexdigest()


def hash_of_file(kind: str, path: Path) -> Hash:
    """`hash_of` a file of any size."""
    hasher = _hasher(kind)
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()


def _hasher(kind: str) -> blake3:
    return blake3(kind.encode() + b"\n")


def _base_in(stored: bytes) -> Hash | None:
    return found[1].decode() if (found := _DIFFERENCE.match(stored)) else None


def _plain(name: Hash, frame: bytes, base: "zstandard.ZstdCompressionDict | None") -> bytes:
    try:
        # zstandard ignores its own cap when a frame declares a size, so the size is checked first.
        if not 0 < zstandard.frame_content_size(frame) <= MAX_OBJECT_BYTES:
            raise DamagedObject(name, "the object declares an impossible size")
        return zstandard.ZstdDecompressor(dict_data=base).decompress(frame, allow_extra_data=False)
    except zstandard.ZstdError:
        raise DamagedObject(name, "the object is cut short or changed: it does not decompress") from None


class ObjectStore:
    """A folder of objects. It is made at the first write, and every read checks the hash."""

    def __init__(self, root: Path, beneath: "ObjectStore | None" = None, *, durable: bool = True) -> None:
        """An object that is not here is read from `beneath`."""
        self.root, self.durable, self._beneath = root, durable, beneath
        self._has_lease = not durable
        self._format_file = root / "format"
        if self.exists():
            self._check_format()

    def exists(self) -> bool:
        return self._format_file.is_file()

    def _check_format(self) -> None:
        match = _FORMAT_LINE.fullmatch(self._format_file.read_bytes())
        if not match:
            raise InputError(
                f"{self._format_file} does not name a store format",
                f"restore it from a backup; a store of this version has the line `evalstore format {FORMAT}`",
            )
        if int(match[1]) > FORMAT:
            raise InputError(
                f"the store {self.root} has format {int(match[1])}, newer than this evalstore's format {FORMAT}",
                "upgrade evalstore; the store was not touched",
            )

    def path(self, name: Hash) -> Path:
        if not HASH.fullmatch(name):
            raise DamagedObject(name, "this is not a hash")
        return self.root.joinpath("objects", name[0], name[1:])

    def read(self, name: Hash) -> tuple[str, bytes]:
        """An object's kind and plain bytes."""
        try:
            stored = self.path(name).read_bytes()
        except FileNotFoundError:
            if self._beneath:
                return self._beneath.read(name)
            raise MissingObject(name) from None
        frame, based_on = stored, None
        if base := _base_in(stored):
            try:
                frame, based_on = (
                    stored[_DIFFERENCE_START:],
                    dictionary(_plain(base, self.path(base).read_bytes(), None)),
                )
            except (FileNotFoundError, DamagedObject):
                # A collector may have written it whole meanwhile, and removed the other.
                if self.base_of(name) != base:
                    return self.read(name)
                raise DamagedObject(name, f"it is stored as a difference from {base[:12]}, which is damaged") from None
        plain = _plain(name, frame, based_on)
        if blake3(plain).hexdigest() != name:
            raise DamagedObject(name, "the object was changed: its content does not match its hash")
        kind, _, data = plain.partition(b"\n")
        return kind.decode(errors="replace"), data

    def get(self, name: Hash, kind: str) -> bytes:
        found, data = self.read(name)
        if found != kind:
            raise DamagedObject(name, f"the object is of kind {found!r}, where {kind!r} belongs")
        return data

    def load(self, name: Hash, kind: str, shape: type[T]) -> T:
        try:
            return canonical.decode_as(self.get(name, kind), shape)
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise DamagedObject(name, f"the object is not a valid {kind}: {error}") from None

    def is_whole(self, name: Hash) -> bool:
        try:
            self.read(name)
        except DamagedObject:
            return False
        return True

    def hash_of_files(self, names: Iterable[Hash]) -> Hash:
        """Of these objects' files as they are on disk, compressed. A missing one counts as empty."""
        hasher = blake3()
        for name in names:
            with suppress(FileNotFoundError), open(self.path(name), "rb", buffering=0) as file:
                hasher.update(stored := file.read()).update(b"%d" % len(stored))
                if base := _base_in(stored):
                    hasher.update(self.path(base).read_bytes())
        return hasher.hexdigest()

    def base_of(self, name: Hash) -> Hash | None:
        """The object that this one is stored as a difference from. That one is stored whole."""
        with suppress(FileNotFoundError), open(self.path(name), "rb") as file:
            return _base_in(file.read(_DIFFERENCE_START))
        return None

    def rewrite(self, name: Hash, base: Hash | None) -> bool:
        """Stores it whole or, if that is far smaller, as a difference. The caller holds the lock alone, and syncs."""
        path, plain = self.path(name), plain_form(*self.read(name))
        if base is None:
            replace_file(path, zstandard.compress(plain, 3))
            # Before it can become a base itself.
            sync_folder(path.parent)
        elif frame := difference(plain, plain_form(*self.read(base)), path.stat().st_size - 2 * _DIFFERENCE_START):
            replace_file(path, b"from %b\n%b" % (base.encode(), frame))
        else:
            return False
        return True

    def is_loose(self, name: Hash) -> bool:
        """Whether it is worth compressing harder. The frame's checksum marks one that has been."""
        with open(self.path(name), "rb") as file:
            start, size = file.read(_WORTH_TIGHTENING), os.fstat(file.fileno()).st_size
        if size < _WORTH_TIGHTENING or _base_in(start):
            return False
        frame = zstandard.get_frame_parameters(start)
        return not frame.has_checksum and size < _HARDLY_REPEATING * frame.content_size

    def tighten(self, name: Hash) -> None:
        """The caller holds the writers' lock."""
        packer = zstandard.ZstdCompressor(_TIGHT, write_checksum=True)
        replace_file(self.path(name), packer.compress(plain_form(*self.read(name))))

    def hashes(self, prefix: str = "") -> list[Hash]:
        found = self._beneath.hashes(prefix) if self._beneath else []
        for digit in "0123456789abcdef":
            folder = self.root / "objects" / digit
            if digit.startswith(prefix[:1]) and folder.is_dir():
                found += (digit + rest for rest in os.listdir(folder))
        return sorted(name for name in found if name.startswith(prefix) and HASH.fullmatch(name))

    def sync(self) -> None:
        """For objects that are about to be named, and were left by a writer that may not have got as far as this."""
        for folder in (*self.root.glob("objects/?"), *self.root.glob("objects"), self.root):
            sync_folder(folder)

    def create(self) -> None:
        if not self.exists():
            # A folder that holds other files is not ours to hide from git.
            owned = not self.root.is_dir() or all(name.startswith(TEMPORARY_PREFIX) for name in os.listdir(self.root))
            # It holds copies of files that may be less readable than the folder that it is in.
            make_folder(self.root, 0o700)
            if owned:
                save_file(self.root / ".gitignore", b"*\n")
            save_file(self._format_file, b"evalstore format %d\n" % FORMAT)

    @contextmanager
    def writing(self) -> Iterator["ObjectWriter"]:
        """Holds the writers' shared lock. Call `flush` before anything outside the store's objects names one."""
        from concurrent.futures import ThreadPoolExecutor

        self.create()
        with locked(self.root / "lock", shared=True), ThreadPoolExecutor(_WRITER_THREADS) as threads:
            if not self._has_lease:
                self._has_lease = True
                take_lease(self.root, self)
            writer = ObjectWriter(self, threads)
            yield writer
            writer.flush()


class ObjectWriter:
    """Hashes at once, and compresses and writes on other threads."""

    def __init__(self, store: ObjectStore, threads: "Executor") -> None:
        self._store = store
        self._threads = threads
        self._seen: set[Hash] = set()
        self._pending: deque[tuple[Future[None], int]] = deque()
        self._pending_bytes = 0
        self._unsynced: set[Path] = set()

    def put(self, kind: str, data: bytes) -> Hash:
        plain = plain_form(kind, data)
        if len(plain) > MAX_OBJECT_BYTES:
            raise InputError(
                f"a {kind} of {len(plain):,} bytes is past the limit of 2 GiB for one object",
                "split the cases into smaller sets",
            )
        name = blake3(plain).hexdigest()
        if name not in self._seen:
            self._seen.add(name)
            self._pending.append((self._threads.submit(self._write, name, plain), len(plain)))
            self._pending_bytes += len(plain)
            while self._pending_bytes > _MAX_PENDING_BYTES:
                self._wait_for_oldest()
        return name

    def save(self, kind: str, value: Any) -> Hash:
        return self.put(kind, canonical.encode(value))

    def flush(self) -> None:
        """When this returns, all that was put is on disk for good."""
        while self._pending:
            self._wait_for_oldest()
        while self._unsynced:
            sync_folder(self._unsynced.pop())

    def _wait_for_oldest(self) -> None:
        write, size = self._pending.popleft()
        self._pending_bytes -= size
        write.result()

    def _write(self, name: Hash, plain: bytes) -> None:
        path = self._store.path(name)
        # A file that is there may be damaged, and then this write mends it.
        if not self._store.is_whole(name):
            make_folder(path.parent)
            replace_file(path, zstandard.compress(plain, 3), sync=self._store.durable)
        elif self._store.durable:
            # A collector spares what is newer than this process's lease.
            with suppress(PermissionError):
                os.utime(path)
        # Synced even so: the writer that put it there may not have got that far.
        self._unsynced.update((path.parent, path.parent.parent) if self._store.durable else ())
