"""What was sent to a remote or a bundle, or received from one."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from evalstore.render.document import Block, next_line, next_step
from evalstore.text import counted, some


class TransferLike(Protocol):
    """What is read of a `Transfer`, which a later package defines."""

    @property
    def objects(self) -> int: ...
    @property
    def mended(self) -> int: ...
    @property
    def runs(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def names(self) -> Sequence[str]: ...


def describe_push(transfer: TransferLike) -> Iterator[Block]:
    return _amounts("sent", transfer)


def describe_pull(transfer: TransferLike) -> Iterator[Block]:
    return _amounts("received", transfer)


def describe_clone(transfer: TransferLike, folder: str) -> Iterator[Block]:
    yield from _amounts(f"made {folder}, and received", transfer)
    yield next_line(f"cd {shlex.quote(folder)} && evalstore diff")


def describe_bundle(transfer: TransferLike, path: Path) -> Iterator[Block]:
    yield from _amounts("wrote", transfer)
    yield next_step("verify", str(path))


def _amounts(verb: str, transfer: TransferLike) -> Iterator[Block]:
    if not (transfer.objects or transfer.names or transfer.runs or transfer.bytes):
        yield "up to date"
        return
    objects = counted(transfer.objects, "object")
    if transfer.mended:
        objects += f", {transfer.mended:,} of them to repair the store"
    yield f"{verb} {objects}: {counted(transfer.runs, 'run')}, {counted(transfer.bytes, 'byte')}"
    if transfer.names:
        yield f"names: {some(transfer.names, 20)}"
