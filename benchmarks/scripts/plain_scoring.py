"""The scoring rule of the peer and of the bare scripts: the text after the last "A:", less its commas."""

import re

ANSWER = re.compile(r"A:\s*(.+)")


def is_correct(output, expected):
    found = ANSWER.findall(output)
    return bool(found) and found[-1].replace(",", "") == expected.replace(",", "")
