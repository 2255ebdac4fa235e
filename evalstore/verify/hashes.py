"""The quick check: does each object that is there give its hash?"""

import os
from concurrent.futures import ThreadPoolExecutor

from evalstore.store.store import Store
from evalstore.verify.findings import Findings, Verification


def check_hashes(store: Store) -> Verification:
    findings, names = Findings(), store.objects.hashes()
    count = os.cpu_count() or 1
    with ThreadPoolExecutor(count) as threads:
        parts = threads.map(
            lambda at: [name for name in names[at::count] if not store.objects.is_whole(name)], range(count)
        )
    for name in sorted(name for part in parts for name in part):
        findings.fault(name, "its content does not match its hash", "see what it affects with `evalstore verify`")
    findings.count("objects", *names)
    findings.skip("all but the hashes", "a quick check finds no missing object, and rebuilds nothing")
    return findings.result()
