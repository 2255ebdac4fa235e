"""How much a file may unpack to. Each limit is far above real use."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalstore_objects import InputError

_ALWAYS_ALLOWED = 256 << 20
_MAX_RATIO = 200
MAX_WHOLE_BYTES = 1 << 30


def check_unpacked(size: int, packed: Path, name: str) -> None:
    """Raises InputError if `size` is more than the packed file may unpack to."""
    if size > max(_ALWAYS_ALLOWED, _MAX_RATIO * packed.stat().st_size):
        raise InputError(f"{name} unpacks to over 256 MiB and over {_MAX_RATIO} times its size", "unpack it yourself")


def read_whole(path: Path, name: str) -> bytes:
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise InputError(f"{name} is past the limit of 1 GiB for a format that is read whole", "use JSON Lines")
    return path.read_bytes()


def format_of(path: Path) -> str:
    """A file's ending in lower case, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[Path]:
    """The file itself, or for a .gz, its content in a temporary one."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="evalstore-") as folder:
        plain = Path(folder, path.stem)
        try:
            with gzip.open(path) as packed, open(plain, "wb") as file:
                while block := packed.read(4 << 20):
                    check_unpacked(file.tell() + len(block), path, name)
                    file.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{name} is cut short, or is not gzip: {error}", "copy it again, or unpack it yourself"
            ) from None
        yield plain
