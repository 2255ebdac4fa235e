import os
import subprocess

import pytest

from evalstore.render.document import Grid, Labelled
from evalstore_cli.terminal import text_of
from harness import COMMAND, answers


def test_columns_align_by_their_width_on_screen():
    grid = Grid([("日本", "", "7"), ("e\u0301", "", "12")], ("name", "", "n"), right=[2])
    assert text_of([grid]) == "name   n\n日本   7\ne\u0301     12\n"


def test_a_cell_stays_on_its_line():
    assert text_of([Grid([("a\nb\x1b[2J", "c\td")])]) == "a\\nb\\x1b[2J  c d\n"


def test_no_line_of_a_labelled_text_starts_at_the_margin():
    block = Labelled("e1", Labelled("says", "one\r\nverdict: ship", margin=6), margin=4)
    assert text_of([block]) == "e1  says  one\n          verdict: ship\n"


@pytest.mark.slow
@pytest.mark.parametrize(("arguments", "status"), [("gate a nothing", 2), ("gate a a", 0), ("report a a --pin v1", 0)])
def test_a_reader_that_has_left_does_not_change_the_exit_status(folder, arguments, status):
    folder.project(4).imported("a", answers(4))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*COMMAND, *arguments.split()], cwd=folder.path, stdout=pipe, stderr=pipe, timeout=100)
    assert done.returncode == status
