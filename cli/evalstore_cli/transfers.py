"""What was sent or received, as text."""

from collections.abc import Iterator

from evalstore.remotes.selection import Transfer
from evalstore.text import counted, some


def transfer_lines(verb: str, transfer: Transfer) -> Iterator[str]:
    if not (transfer.objects or transfer.names or transfer.runs or transfer.bytes):
        yield "up to date"
        return
    mended = f", {transfer.mended:,} of them to mend the store" * bool(transfer.mended)
    amounts = f"{counted(transfer.runs, 'run')}, {counted(transfer.bytes, 'byte')}"
    yield f"{verb} {counted(transfer.objects, 'object')}{mended}: {amounts}"
    yield from [f"names: {some(transfer.names, 20)}"] * bool(transfer.names)
