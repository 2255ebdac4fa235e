"""Ready-made conditions for the list of cases, so that nobody need know how a filter is written."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from evalstore.analysis.case_index import STATES
from evalstore.analysis.filters import CaseFilter, Condition
from evalstore.analysis.scored import Scored
from evalstore.analysis.tag_counts import TagKind, kinds_in, tag_counts
from evalstore.cases.slices import NONE
from evalstore.runs.record import OUTPUT_COLUMNS
from evalstore.scorers.alignment import align
from evalstore.scorers.measures import per_trial
from evalstore.text import naturally

_MOST_VALUES = 30
_STATE_WORDS = {"failing": "fails", "passing": "passes", "unknown": "is unknown"}
_PAIR_WORDS = {"worse": "got worse", "better": "got better", "baseline.failing": "fails in the baseline"}


class Option(NamedTuple):
    where: str
    text: str


class TagRow(NamedTuple):
    """`cases` has a count for each run, and `failing` the candidate's for each measure."""

    name: str
    where: str
    cases: list[int]
    failing: dict[str, int]


def tag_rows(scored: Scored) -> dict[TagKind, list[TagRow]]:
    """For tags and for classes, the commonest in the candidate first. The failing cases that have none are last."""
    kinds = kinds_in(scored)
    sides = [tag_counts(scored, kinds, side) for side in range(len(scored.runs))]
    found = {}
    for kind in kinds:
        counts = [{each.name: each for each in own[kind]} for own in sides]
        found[kind] = [
            TagRow(
                name,
                f"failing not {_name(scored, 'failure', kind)}" if name == NONE else tagged(scored, kind, name),
                [own[name].cases if name in own else 0 for own in counts],
                counts[-1][name].failing if name in counts[-1] else {},
            )
            for name in sorted(counts[-1] | counts[0], key=NONE.__eq__)
        ]
    return found


def tagged(scored: Scored, kind: str, name: str) -> str:
    return _equal(_name(scored, "failure", kind), name)


def ready_conditions(
    scored: Scored, fields: Sequence[str], tags: dict[TagKind, list[TagRow]]
) -> dict[str, list[Option]]:
    """By heading."""
    words = _STATE_WORDS | (_PAIR_WORDS if len(scored.runs) > 1 else {})
    if scored.runs[-1].repeats > 1:
        words |= {"unstable": "is unstable"}
    measures = scored.applying_names(scored.rows)
    groups = {
        "Measure": [Option(_equal(state, name), f"{name} {text}") for name in measures for state, text in words.items()]
    }
    for kind, rows in tags.items():
        own = (row for row in rows if row.name != NONE and row.cases[-1])
        groups[kind.capitalize()] = [Option(row.where, f"{row.name} ({row.cases[-1]:,})") for row in own]
    groups["Finish reason"] = list(_options(_name(scored, "trial", "finish_reason"), _finish_reasons(scored), ""))
    if any(each.notes for each in scored.annotations[-1].values()):
        groups["Note"] = [Option(_name(scored, "failure", "note"), "has a note")]
    for field, slices in scored.slices(fields).items():
        if len(slices) <= _MOST_VALUES:
            groups[f"Field {field}"] = list(_options(_name(scored, "case", field), slices, f"{field}: "))
    return {heading: options for heading, options in groups.items() if options}


def _options(name: str, values: Iterable[str], prefix: str) -> Iterator[Option]:
    for value in values:
        yield Option(str(Condition(name, is_negated=True)) if value == NONE else _equal(name, value), prefix + value)


def _finish_reasons(scored: Scored) -> list[str]:
    run = scored.runs[-1]
    if "finish_reason" not in run.outputs:
        return []
    reasons = (
        each for chunk in align(run, scored.dataset, ["finish_reason"]) for each in chunk.columns["finish_reason"]
    )
    return naturally(filter(None, set(compress(reasons, per_trial(scored.shared, run.repeats)))))[:_MOST_VALUES]


def _name(scored: Scored, source: str, name: str) -> str:
    """With its source, where a filter could take it for something else."""
    others = {
        "case": scored.dataset.columns,
        "trial": OUTPUT_COLUMNS,
        "failure": ("tag", "class", "note"),
        "scores": (*scored.measures[-1], *STATES),
    }
    is_shared = any(name.lower() in map(str.lower, names) for each, names in others.items() if each != source)
    return f"{source}.{name}" if is_shared else name


def _equal(name: str, value: str) -> str:
    return str(Condition(name, "=", (value,)))


def without_each(where: CaseFilter) -> list[tuple[str, str]]:
    """Each condition, and the filter that is left without it."""
    own = dict.fromkeys(where.conditions)
    return [(str(each), " ".join(str(other) for other in own if other != each)) for each in own]
