"""The options of `run` and `sweep`."""

from collections.abc import Callable, Sequence
from typing import TypedDict

from evalstore.runner.control import Progress


class RunOptions(TypedDict, total=False):
    ref: str | None
    split: str | None
    repeats: int | None
    limit: int | None
    ids: Sequence[str] | None
    note: str | None
    concurrency: int | None
    timeout: float | None
    resume: bool
    reuse: str | None
    retry_errors: str | None
    at: str | None
    max_cost: float | None
    judge: bool
    # The address of a Dask scheduler.
    cluster: str | None
    # Ask through the providers' batch APIs. With None, a resumed command does as it did before.
    batch: bool | None
    progress: Callable[[Progress], None] | None
    # Gets the notices that are known before the first call.
    notify: Callable[[str], None] | None
