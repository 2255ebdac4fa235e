"""Writes a report as one HTML file, and sets up the templates, which the viewer shares."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import jinja2
from markupsafe import Markup

from evalstore.analysis.diff import Diff
from evalstore.analysis.scored import Scored
from evalstore.cases.fields import HOLDOUT
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.verdict import Gate
from evalstore.render import plots
from evalstore.render.changes import change_texts
from evalstore.render.diff import run_doubts
from evalstore.render.diff_tables import diff_cells
from evalstore.render.earlier_rows import moved_cases, plain_figure
from evalstore.render.gate import (
    NOT_THE_HOLDOUT,
    RULE_MARKS,
    VERDICTS,
    blockers_grid,
    criteria_grid,
    group_grid,
    holdout_text,
)
from evalstore.render.html_cases import BOUND_TEXT, moved_sections
from evalstore.render.measures import confusion_grid, plain_figures
from evalstore.render.report import case_facts, cost_grid, measure_remarks, method_text, scorer_facts
from evalstore.render.runs import in_split, settings_grid
from evalstore.render.slices import EARLIER_MANY_SLICES, MANY_SLICES
from evalstore.render.tags import ONLY_COUNTS, annotation_rows, notes_grid, paired_tag_grid
from evalstore.render.values.layout import json_text, parts_of
from evalstore.render.values.parts import Part
from evalstore.render.values.patches import patch_lines
from evalstore.render.values.shortening import shortened
from evalstore.render.values.traces import transcript_parts
from evalstore.render.values.words import words_of
from evalstore.text import counted, excerpt, printable
from evalstore_objects import Hash

_MOST_LISTED = 500
_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# In a value on one line: a field's text, from its first such letter to its last, with the marks that end it.
_RIGHT_TO_LEFT_FIELD = re.compile(rf"(?<=: )({_RIGHT_TO_LEFT}(?:(?! · ).)*{_RIGHT_TO_LEFT}[^\w\s]*)")

# What the templates call, each by its own name.
_FUNCTIONS = (
    annotation_rows,
    blockers_grid,
    case_facts,
    change_texts,
    confusion_grid,
    cost_grid,
    counted,
    criteria_grid,
    diff_cells,
    excerpt,
    group_grid,
    holdout_text,
    in_split,
    json_text,
    measure_remarks,
    method_text,
    notes_grid,
    paired_tag_grid,
    parts_of,
    patch_lines,
    plain_figures,
    run_doubts,
    scorer_facts,
    settings_grid,
    shortened,
    transcript_parts,
    words_of,
)
# What the first layout has in their place, or besides.
_EARLIER_NAMES = {
    "MANY_SLICES": EARLIER_MANY_SLICES,
    "cost_grid": partial(cost_grid, is_earlier=True),
    "plain_figure": plain_figure,
}


def templates(others: Sequence[jinja2.BaseLoader] = ()) -> jinja2.Environment:
    """Whatever a template prints is escaped, and has its control characters spelled out."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*others, jinja2.PackageLoader("evalstore.render")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update({function.__name__: function for function in _FUNCTIONS})
    environment.globals.update(
        plots=plots,
        HOLDOUT=HOLDOUT,
        MANY_SLICES=MANY_SLICES,
        NOT_THE_HOLDOUT=NOT_THE_HOLDOUT,
        ONLY_COUNTS=ONLY_COUNTS,
        Part=Part,
        RULE_MARKS=RULE_MARKS,
        THIN_SLICE=THIN_SLICE,
        VERDICTS=VERDICTS,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.filters["isolated"] = _isolated
    return environment


def _isolated(line: str) -> Markup:
    """After a Latin name, the clauses of an Arabic or Hebrew field would be laid out from left to right."""
    pieces = _RIGHT_TO_LEFT_FIELD.split(line)
    return Markup().join(Markup("<bdi>{}</bdi>").format(piece) if at % 2 else piece for at, piece in enumerate(pieces))


def _shown(value: Any) -> Any:
    if isinstance(value, Markup):
        return Markup(printable(value))
    return printable(value.replace("\r\n", "\n")) if isinstance(value, str) else value


def render_html(pair: Scored, gate: Gate, diff: Diff, inputs: Hash, *, is_earlier: bool) -> str:
    """Nothing here may depend on the machine, the clock, the folder or the names of refs."""
    environment, about = templates(), {"pair": pair, "gate": gate, "diff": diff, "inputs": inputs, "links": None}
    if is_earlier:
        shown = {name: each.worse[:_MOST_LISTED] + each.better[:_MOST_LISTED] for name, each in diff.measures.items()}
        page = environment.get_template("earlier/report.html")
        return page.render(about | _EARLIER_NAMES, moved=moved_cases(pair, shown), most=_MOST_LISTED)
    moved = moved_sections(pair, diff, environment.get_template("moved.html").module)
    return environment.get_template("report.html").render(about, moved=moved, most=_MOST_LISTED, bound=BOUND_TEXT)
