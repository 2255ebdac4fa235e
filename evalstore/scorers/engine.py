"""Gives a run's scores under the project's scorers, from the store where it can."""

import unicodedata
from collections.abc import Mapping

import msgspec

from evalstore.cases.conditions import CASE_RULE_FIELDS, fields_of
from evalstore.cases.dataset import Dataset
from evalstore.project.workspace import Workspace
from evalstore.runs.record import Run
from evalstore.scorers import AnyScorer, Recorded
from evalstore.scorers.base import SCORERS_VERSION, RuleScorer
from evalstore.scorers.command import Command
from evalstore.scorers.derived import All, Reported
from evalstore.scorers.executed import Verifier
from evalstore.scorers.json import Json
from evalstore.scorers.labels import with_overrulings
from evalstore.scorers.measures import EXEMPT, IMPORTED_SUFFIX, Measure, Scores, derive
from evalstore.scorers.pure import apply_rules
from evalstore.scorers.python import Python
from evalstore.scorers.rules import Rules
from evalstore.text import quoted, suggestion
from evalstore_objects import DamagedObject, InputError, MissingObject


def scorers_for(run: Run, dataset: Dataset, scorers: Mapping[str, AnyScorer]) -> dict[str, AnyScorer]:
    if run.is_benchmark or ("scores" in run.outputs and "output" not in run.outputs):
        # There are only scores, and no outputs that a scorer could fail.
        return {name: scorer for name, scorer in scorers.items() if isinstance(scorer, All | Reported)}
    chosen = dict(scorers)
    if run.has_own_cases:
        # The project's scorers were not written for these cases.
        chosen = {
            name: each for name, each in chosen.items() if set(fields_of(each.when or {})) <= set(dataset.columns)
        }
        chosen = {name: each for name, each in chosen.items() if not isinstance(each, Verifier)}
        chosen = {
            name: each for name, each in chosen.items() if not isinstance(each, All) or set(each.of) <= chosen.keys()
        }
    # A rule that is written in a case must never go unchecked.
    is_checked = any(isinstance(scorer, Rules) and not scorer.when for scorer in chosen.values())
    if not is_checked and any(name in dataset.table for name in CASE_RULE_FIELDS):
        chosen["case rules" if "rules" in chosen else "rules"] = Rules()
    return chosen


def scorers_in(space: Workspace, run: Run, dataset: Dataset) -> dict[str, AnyScorer]:
    """The project's; or with none, for a pin's run and those made from it, the pin's built-in ones."""
    pinned = space.pinned_for([run.hash]) or space.pinned_for([run.record.parent or run.hash])
    return scorers_for(run, dataset, pinned.scorers if pinned else space.config.scorers)


def check_scorers(scorers: Mapping[str, AnyScorer], dataset: Dataset) -> None:
    """For the mistakes that would quietly leave a scorer with nothing to do."""
    for name, scorer in scorers.items():
        for field in fields_of(scorer.when or {}):
            if field not in dataset.columns:
                hint = suggestion(field, dataset.columns, "fields")
                raise InputError(f"the scorer {name}: no case has the field {quoted(field)}", hint)
        try:
            if isinstance(scorer, Json):
                scorer.check_schema()
        except ValueError as error:
            raise InputError(f"the scorer {name}: {error}", "correct the schema") from None


def score_run(space: Workspace, run: Run, dataset: Dataset, selected: list[bool], *, afresh: bool = False) -> Scores:
    """Built-in scorers' scores are stored and reused. The user's own score the `selected` cases only."""
    scorers = scorers_in(space, run, dataset)
    rules = {name: scorer for name, scorer in scorers.items() if isinstance(scorer, RuleScorer)}
    scores = _applied(run, dataset, rules) if afresh else _stored(space, run, dataset, rules)
    own = {measure.name: measure for measure in scores.measures if measure.scorer is not None}
    if external := {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Python | Command)}:
        from evalstore.scorers.live import apply_external  # Most projects need none of its imports.

        check_scorers(external, dataset)
        own |= apply_external(space, run, dataset, external, selected)
    if graded := {name: scorer for name, scorer in scorers.items() if isinstance(scorer, Recorded)}:
        from evalstore.scorers.recorded import apply_graded  # Brings Jinja, which is slow to import.

        check_scorers(graded, dataset)
        own |= {
            name: apply_graded(space, run, dataset, name, scorer, selected, afresh=afresh)
            for name, scorer in graded.items()
        }
    own = {name: with_overrulings(space.store, run, dataset, scorers[name], measure) for name, measure in own.items()}
    for measure in own.values():
        if measure.scope and not measure.scope.strip(EXEMPT) and not (run.has_own_cases or _has_own_rules(dataset)):
            raise InputError(f"the scorer {measure.name} applies to no case", "check its `when`, or its rules")
    imported = {measure.name: measure for measure in scores.measures if measure.scorer is None}
    return msgspec.structs.replace(scores, measures=assemble(scorers, own, imported, run.repeats))


def _has_own_rules(dataset: Dataset) -> bool:
    return any(name in dataset.table for name in CASE_RULE_FIELDS)


def assemble(
    scorers: Mapping[str, AnyScorer], own: Mapping[str, Measure], imported: Mapping[str, Measure], repeats: int
) -> list[Measure]:
    """In the scorers' order, with those that are derived; then the imported ones that no scorer has taken."""
    measures = dict(own)
    for kind in (Reported, All):
        for name, scorer in scorers.items():
            if isinstance(scorer, kind) and (derived := derive(name, scorer, measures, imported, repeats)):
                measures[name] = derived
            elif isinstance(scorer, kind) and isinstance(scorer, All):
                known = [*measures, *imported]
                absent = next(part for part in scorer.of if part not in known)
                if absent not in scorers or isinstance(scorers[absent], All):
                    raise InputError(
                        f"the scorer {name}: there is no measure {absent!r} before it",
                        suggestion(absent, known, "measures"),
                    )
    others = (measure for name, measure in imported.items() if not isinstance(scorers.get(name), Reported))
    return [
        *(measures[name] for name in scorers if name in measures),
        *(msgspec.structs.replace(each, name=each.name + IMPORTED_SUFFIX * (each.name in scorers)) for each in others),
    ]


def _applied(run: Run, dataset: Dataset, rules: Mapping[str, RuleScorer]) -> Scores:
    check_scorers(rules, dataset)  # type: ignore[arg-type]
    return apply_rules(run, dataset, rules)


def _stored(space: Workspace, run: Run, dataset: Dataset, rules: Mapping[str, RuleScorer]) -> Scores:
    store = space.store
    definitions = {name: scorer.definition() for name, scorer in rules.items()}
    # Patterns and letter case follow the interpreter's Unicode tables.
    key = store.scores.key(run.hash, dataset.hash, definitions, SCORERS_VERSION, unicodedata.unidata_version)
    if name := store.scores.get(key):
        try:
            scores = store.objects.load(name, "scores", Scores)
        except MissingObject:
            pass
        else:
            found = {measure.name: measure.scorer for measure in scores.measures if measure.scorer is not None}
            if (scores.run, scores.dataset, found) != (run.hash, dataset.hash, definitions):
                raise DamagedObject(name, f"these scores are stored for {run.id}, but are not its scores")
            space.scores_used.add(name)
            return scores
    scores = _applied(run, dataset, rules)
    with store.objects.writing() as writer:
        name = writer.save("scores", scores)
        writer.flush()
        store.scores.set(key, name)
        store.mark_sound(name)
    return scores
