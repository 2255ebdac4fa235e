"""Opens the zip archives that Inspect AI writes."""

import sys
from pathlib import Path

from evalstore.formats.limits import MAX_WHOLE_BYTES, check_unpacked
from evalstore_objects import InputError

if sys.version_info >= (3, 14):
    import zipfile
else:  # Older versions cannot read members in zstd.
    from backports.zstd import zipfile


def open_archive(path: Path, name: str) -> "zipfile.ZipFile":
    """Raises InputError for an archive that is damaged, or that unpacks to too much."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(
            f"{name} is cut short, or is not an .eval log", "copy it again, once its run has ended"
        ) from None
    sizes = [member.file_size for member in archive.infolist()]
    check_unpacked(sum(sizes), path, name)
    if max(sizes, default=0) > MAX_WHOLE_BYTES:
        raise InputError(f"{name} has a sample that is past the limit of 1 GiB", "import its outputs as a table")
    return archive
