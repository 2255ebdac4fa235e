"""The viewer's templates, with what they call beyond that which a report's do."""

from typing import Any, TypeAlias

import jinja2

from evalstore.analysis.run_info import run_info
from evalstore.cases.slices import NONE
from evalstore.gate.wording import coverage_text
from evalstore.render.case_view import REDACTED, finding_text, truncation_text
from evalstore.render.changes import change_text
from evalstore.render.frontier import point_cells, success_label
from evalstore.render.html import templates
from evalstore.render.measures import grade_remarks, score_cells
from evalstore.render.repeats import pass_cells
from evalstore.render.runs import SIDES, totals_text
from evalstore.render.sweep import MANY_EFFECTS, effect_cells
from evalstore.render.usage import call_texts, usage_grid
from evalstore.render.values.words import preview
from evalstore.stats.figures import figure, interval_text
from evalstore.text import as_text
from evalstore_cli.viewer import guards
from evalstore_cli.viewer.addresses import url
from evalstore_cli.viewer.case_list import awaits_people, error_counts
from evalstore_cli.viewer.problems import hint_for_page, offers_holdout, ways_on, ways_to_own_split
from evalstore_cli.viewer.short_names import told_apart
from evalstore_cli.viewer.trends import split_of

TemplateValues: TypeAlias = dict[str, Any]

# What the templates call, each by its own name.
_FUNCTIONS = (
    as_text,
    awaits_people,
    call_texts,
    change_text,
    coverage_text,
    effect_cells,
    error_counts,
    figure,
    finding_text,
    grade_remarks,
    hint_for_page,
    offers_holdout,
    split_of,
    ways_on,
    ways_to_own_split,
    interval_text,
    pass_cells,
    point_cells,
    preview,
    run_info,
    score_cells,
    success_label,
    told_apart,
    totals_text,
    truncation_text,
    url,
    usage_grid,
)


def page_templates() -> jinja2.Environment:
    environment = templates([jinja2.PackageLoader("evalstore_cli.viewer")])
    environment.globals.update({function.__name__: function for function in _FUNCTIONS})
    environment.globals.update(
        map=map,
        zip=zip,
        token=guards.FORM_TOKEN,
        MANY_EFFECTS=MANY_EFFECTS,
        NONE=NONE,
        REDACTED=REDACTED,
        SIDES=SIDES,
    )
    return environment
