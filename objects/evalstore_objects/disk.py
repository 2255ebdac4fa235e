"""Writes that a kill or a power cut leaves either whole or absent."""

import os
from pathlib import Path

TEMPORARY_PREFIX = ".tmp-"


def replace_file(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Atomic. The new name is durable only after `sync_folder`, which a batch of writes calls once."""
    temporary = path.with_name(TEMPORARY_PREFIX + os.urandom(8).hex())
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def save_file(path: Path, data: bytes) -> None:
    """Atomic and durable."""
    make_folder(path.parent)
    replace_file(path, data)
    sync_folder(path.parent)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and journals its renames itself.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
