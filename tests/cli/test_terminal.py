from evalstore.render.document import Grid, Labelled
from evalstore_cli.terminal import text_of


def test_columns_align_by_their_width_on_screen():
    grid = Grid([("日本", "", "7"), ("e\u0301", "", "12")], ("name", "", "n"), right=[2])
    assert text_of([grid]) == "name   n\n日本   7\ne\u0301     12\n"


def test_a_cell_stays_on_its_line():
    assert text_of([Grid([("a\nb\x1b[2J", "c\td")])]) == "a\\nb\\x1b[2J  c d\n"


def test_no_line_of_a_labelled_text_starts_at_the_margin():
    block = Labelled("e1", Labelled("says", "one\r\nverdict: ship", margin=6), margin=4)
    assert text_of([block]) == "e1  says  one\n          verdict: ship\n"
