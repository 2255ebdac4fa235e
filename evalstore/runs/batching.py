"""Whether a command asks in batches. One that goes on after a stop does as it did before, unless told otherwise."""

from collections.abc import Sequence

from evalstore.runner.control import Control
from evalstore.runs.ledgers import Ledger
from evalstore.store.store import Store
from evalstore_objects import InputError


def with_batches(store: Store, ledgers: Sequence[Ledger], control: Control, batch: bool | None) -> Control:
    """The control, with the executor of batches if the command is to use them."""

    def remember() -> None:
        for ledger in ledgers:
            ledger.set_batched(batch is not False)

    if batch is False:
        remember()
    if not batch and not any(ledger.is_batched for ledger in ledgers):
        return control
    if control.max_cost is not None:
        raise InputError(
            "a limit on cost cannot be enforced in a batch: all its calls are paid for before any cost is known",
            "leave out --max-cost and see an estimate with --dry-run, or use --no-batch",
        )
    from evalstore.runner.batches import BatchExecutor  # Brings aiohttp, which is slow to import.

    return control._replace(executor=BatchExecutor(store.journals / "batches", control.notify, remember))
