"""Which of a project's scorers apply to a run."""

from collections.abc import Iterable, Mapping

from evalstore.cases.conditions import CASE_RULE_FIELDS, fields_of
from evalstore.cases.dataset import Dataset
from evalstore.formats.paths import column_of
from evalstore.runs.record import Run
from evalstore.scorers.protocol import Derived, Scorer
from evalstore.scorers.registry import SCORERS
from evalstore.text import quoted
from evalstore_objects import InputError


def applicable_scorers(run: Run, dataset: Dataset, scorers: Mapping[str, Scorer]) -> dict[str, Scorer]:
    if run.has_only_scores:
        return {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Derived)}
    chosen = _fitting(scorers, dataset) if run.has_own_cases else dict(scorers)
    # A rule that is written in a case must never go unchecked.
    if has_case_rules(dataset) and not any(scorer.checks_case_rules for scorer in chosen.values()):
        chosen["case rules" if "rules" in chosen else "rules"] = SCORERS["rules"]()
    return chosen


def _fitting(scorers: Mapping[str, Scorer], dataset: Dataset) -> dict[str, Scorer]:
    """For cases that the scorers were not written for: those that still have all that they need."""
    fitting = {
        name: scorer
        for name, scorer in scorers.items()
        if all(map(dataset.has, fields_of(scorer.when or {}))) and not scorer.needs_tasks
    }
    return {
        name: scorer
        for name, scorer in fitting.items()
        if not isinstance(scorer, Derived) or set(scorer.parts) <= fitting.keys()
    }


def output_scorers(scorers: Mapping[str, Scorer]) -> dict[str, Scorer]:
    """Those that read outputs, and so have a checker, and can be graded by a person."""
    return {name: scorer for name, scorer in scorers.items() if not isinstance(scorer, Derived)}


def has_case_rules(dataset: Dataset) -> bool:
    return any(name in dataset.table for name in CASE_RULE_FIELDS)


def may_block(scorers: Mapping[str, Scorer], dataset: Dataset) -> bool:
    """Whether a gate may find a must-never rule or an open review, whatever its own rules are."""
    return has_case_rules(dataset) or any(scorer.may_block for scorer in scorers.values())


def case_fields(dataset: Dataset, scorers: Iterable[Scorer]) -> list[str]:
    """The columns that these pure scorers read of the cases."""
    wanted = {field for scorer in scorers for field in (*scorer.case_fields(), *CASE_RULE_FIELDS)}
    columns = {column_of(field, dataset.table.table.columns) for field in wanted}
    return [column for column in columns if column]


def validate_before_run(scorers: Mapping[str, Scorer], dataset: Dataset) -> None:
    """Raises InputError for a scorer that could not score these cases, before any call is paid for."""
    for name, scorer in scorers.items():
        scorer.validate(name, dataset)
        # The labels that built-in scorers need were checked when the cases were read.
        if scorer.is_custom:
            for cases in dataset.table.chunks(dataset.columns):
                for row in scorer.unlabelled(cases):
                    raise InputError(
                        f"the case {quoted(cases['id'][row])} lacks the label that the scorer {name} needs",
                        "fill in its `expected`, or if the scorer needs none, have its lacks_label() return False",
                    )
