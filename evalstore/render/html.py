"""A report as one HTML file, and the templates' vocabulary, which the viewer shares."""

from collections.abc import Sequence
from typing import Any

import jinja2
from markupsafe import Markup

from evalstore.analysis.diff import Diff
from evalstore.analysis.scored import Scored
from evalstore.cases.fields import HOLDOUT
from evalstore.cases.slices import THIN_SLICE
from evalstore.gate.verdict import Gate
from evalstore.gate.wording import coverage_text
from evalstore.render import gate as gate_wording
from evalstore.render import plots, wording
from evalstore.render import report as facts
from evalstore.stats.figures import figure, interval_text, money
from evalstore.text import as_text, counted, printable, some
from evalstore_objects import Hash

_MOVED_IN_FULL = 500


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
    environment.globals.update(
        words=wording,
        gate_words=gate_wording,
        facts=facts,
        plots=plots,
        figure=figure,
        interval_text=interval_text,
        money=money,
        coverage_text=coverage_text,
        counted=counted,
        some=some,
        as_text=as_text,
        zip=zip,
        map=map,
        HOLDOUT=HOLDOUT,
        THIN_SLICE=THIN_SLICE,
    )
    environment.filters["grouped"] = "{:,}".format
    return environment


def _shown(value: Any) -> Any:
    if isinstance(value, Markup):
        return Markup(printable(value))
    return printable(value.replace("\r\n", "\n")) if isinstance(value, str) else value


def render_html(pair: Scored, gate: Gate, diff: Diff, inputs: Hash) -> str:
    """Nothing here may depend on the machine, the clock, the folder or the names of refs."""
    shown = {name: each.worse[:_MOVED_IN_FULL] + each.better[:_MOVED_IN_FULL] for name, each in diff.measures.items()}
    moved = facts.moved_cases(pair, shown)
    page = templates().get_template("report.html")
    return page.render(pair=pair, gate=gate, diff=diff, inputs=inputs, moved=moved, most=_MOVED_IN_FULL, links=None)
