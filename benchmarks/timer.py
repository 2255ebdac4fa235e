"""Runs a command, then prints its seconds, peak MiB and status.

It is a small process of its own, because a child's peak memory starts at its parent's.
"""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
print("", time.perf_counter() - started, peak, os.waitstatus_to_exitcode(status), file=sys.stderr)
