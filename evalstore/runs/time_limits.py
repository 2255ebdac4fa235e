"""A system's `timeout` is no part of its identity. So a result is taken over only if it would come under today's."""

from collections.abc import Iterator

from evalstore.runner.journal import ResultLine
from evalstore.runs.record import Run
from evalstore.runs.reuse import results_of
from evalstore.text import lazy_pattern

_TIMED_OUT = lazy_pattern(r"timed out after (\d[\d.e+-]*) s")


def timed_out_sooner(line: ResultLine, timeout: float) -> bool:
    """Whether it was stopped at a shorter limit. Its message has that limit, rounded to six digits."""
    found = _TIMED_OUT.fullmatch(line.error or "")
    return found is not None and float(found[1]) < float(f"{timeout:g}")


def holding_under(timeout: float | None, run: Run, lines: Iterator[ResultLine]) -> Iterator[ResultLine]:
    """A run's `lines`, without time-outs at a shorter limit, and answers that came too late for this one."""
    earlier = run.record.timeout
    if timeout is None or earlier is None or earlier == timeout:
        return lines
    if earlier < timeout:
        return (line for line in lines if not timed_out_sooner(line, timeout))
    return (line for line in lines if line.error is not None or (line.latency or 0) <= timeout)


def holds_under(timeout: float, run: Run) -> bool:
    """Whether all of its results do."""
    if run.record.timeout in (None, timeout):
        return True
    holding = holding_under(timeout, run, results_of(run, with_failures=True))
    return sum(1 for _ in holding) == sum(1 for _ in results_of(run, with_failures=True))
