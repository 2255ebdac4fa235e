"""Objects on their way between stores. What arrives is sized before it is unpacked, and hashed before it is used."""

import zstandard
from blake3 import blake3

from evalstore_objects.errors import DamagedObject
from evalstore_objects.frames import dictionary
from evalstore_objects.objects import MAX_OBJECT_BYTES, Hash

# Past this ratio, a small file could cost much memory, so the other two limits apply.
_USUAL_RATIO = 200
_MAX_DENSE_BYTES = 256 << 20
_MAX_DENSE_VALUES = 5_000_000


def unpacked(subject: str, frame: bytes, base: bytes | None = None) -> bytes:
    try:
        size = zstandard.frame_content_size(frame)
        is_dense = size > _USUAL_RATIO * len(frame) + 2 * len(base or b"")
        if not 0 < size <= (_MAX_DENSE_BYTES if is_dense else MAX_OBJECT_BYTES):
            raise DamagedObject(subject, "it would unpack to more than the limit for its size")
        decompressor = zstandard.ZstdDecompressor(dict_data=dictionary(base) if base else None)
        plain = decompressor.decompress(frame, allow_extra_data=False)
    except zstandard.ZstdError:
        raise DamagedObject(subject, "it is cut short or changed: it does not decompress") from None
    if is_dense and sum(map(plain.count, (b",", b"[", b"{"))) > _MAX_DENSE_VALUES:
        raise DamagedObject(subject, "it holds more values than the limit for its size")
    return plain


def arrived(name: Hash, frame: bytes, base: bytes | None = None) -> tuple[str, bytes]:
    """An object's kind and content."""
    plain = unpacked(name, frame, base)
    kind, newline, data = plain.partition(b"\n")
    if blake3(plain).hexdigest() != name or not (newline and kind.isascii()):
        raise DamagedObject(name, "its content does not match its hash")
    return kind.decode(), data
