import subprocess
import sys

from markdown_it import MarkdownIt

from evalstore.render.document import Bullets, Extent, Grid, Heading, Paragraph, Strong, id_list
from evalstore.render.markdown import markdown_of


def test_text_is_no_markup_in_any_markdown_block():
    text = "<b>*x*</b> [a](b) `c` | _d_\n# e"
    blocks = [text, Heading(text), Bullets([text]), Paragraph([text, " ", Strong(text)]), Grid([[text]], [text])]
    html = MarkdownIt().enable("table").render(markdown_of(blocks))
    assert html.count("&lt;b&gt;*x*&lt;/b&gt; [a](b) `c` | _d_ # e") == 7


def test_a_long_list_points_to_all_only_where_there_is_that_option():
    ids = list("abcdefgh")
    assert id_list(ids, Extent.ALL) == "a b c d e f g h"
    assert id_list(ids, Extent.FEW) == "a b c d e f and 2 more (--all)"
    assert id_list(ids, Extent.FEW_WITHOUT_OPTION) == "a b c d e f and 2 more"


def test_the_notebook_writer_loads_no_description_until_one_is_shown():
    code = "import sys, evalstore.render.notebook; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if name.startswith("evalstore.render.")] == ["evalstore.render.notebook"]
