import os
import sys

import pytest

from evalstore.process import forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def always_fork(monkeypatch):
    monkeypatch.setattr(forks, "_cores", lambda trials: 1 if forks._is_a_fork else 2)


def test_results_come_in_order_from_other_processes():
    found = forks.in_parallel([lambda n=n: (n, os.getpid(), "x" * 300_000) for n in range(5)], 1)
    assert [n for n, _, _ in found] == list(range(5))
    assert len({os.getpid(), *(process for _, process, _ in found)}) == 6


def test_the_work_of_a_fork_that_dies_or_raises_is_done_again():
    parent = os.getpid()
    assert forks.in_parallel([lambda: os.getpid() == parent or os._exit(9), lambda: 2], 1) == [True, 2]
    with pytest.raises(ZeroDivisionError):
        forks.in_parallel([lambda: 1, lambda: 1 / 0], 1)


def test_a_fork_whose_result_is_not_wanted_is_ended():
    reading, writing = os.pipe()
    with forks.meanwhile(lambda: os.read(os.pipe()[0], 1), 1):
        os.close(writing)
    # The fork held the pipe's other end.
    assert os.read(reading, 1) == b""
    os.close(reading)
