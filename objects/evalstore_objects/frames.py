"""zstd frames: of an object's plain form, alone or as its difference from another's."""

import zstandard


def packed(plain: bytes, base: bytes | None = None) -> bytes:
    """With a `base`, it holds only how it differs from that."""
    if base is None:
        return zstandard.ZstdCompressor(write_checksum=True).compress(plain)
    window = min(27, max(10, (len(base) + len(plain)).bit_length()))
    settings = zstandard.ZstdCompressionParameters.from_level(
        3, window_log=window, hash_log=min(window, 24), chain_log=min(window, 24), write_content_size=True
    )
    return zstandard.ZstdCompressor(dict_data=dictionary(base), compression_params=settings).compress(plain)


def dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def difference(plain: bytes, base: bytes, whole_size: int) -> bytes | None:
    """None unless it saves enough to be worth a second read, and a second object to depend on."""
    frame = packed(plain, base)
    return frame if len(frame) < whole_size / 2 else None


def plain_form(kind: str, data: bytes) -> bytes:
    return b"%b\n%b" % (kind.encode(), data)
