"""The scorers by their `type`: the built-in ones, and those that plug-ins add."""

from collections.abc import Iterator, Mapping
from importlib import import_module

import msgspec

from evalstore.plugins import Registry
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.rule_scorer import RuleScorer

# Each type's module here. Its class is named like the type.
_MODULES = {
    "exact": "exact",
    "contains": "contains",
    "regex": "regex",
    "number": "number",
    "math": "math",
    "choice": "choice",
    "fuzzy": "fuzzy",
    "json": "json",
    "rules": "rules",
    "retrieval": "retrieval",
    "classification": "classification",
    "refusal": "refusal",
    "python": "python",
    "command": "command",
    "judge": "judge.scorer",
    "human": "human",
    "verifier": "verifier",
    "program": "program",
    "trajectory": "trajectory",
    "all": "all",
    "reported": "reported",
}


class _BuiltInScorers(Mapping[str, type[Scorer]]):
    """Each is imported when it is used, since a scorer's file holds all that it takes to run it."""

    def __getitem__(self, name: str) -> type[Scorer]:
        scorer: type[Scorer] = getattr(import_module(f"evalstore.scorers.{_MODULES[name]}"), name.capitalize())
        return scorer

    def __contains__(self, name: object) -> bool:
        return name in _MODULES

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


SCORERS = Registry(
    "evalstore.scorers",
    _BuiltInScorers(),
    lambda found: isinstance(found, type) and issubclass(found, RuleScorer) and found.grade is not RuleScorer.grade,
    "a subclass of evalstore.RuleScorer with a method grade",
)


def pure_scorer_of(measure: Measure) -> Scorer | None:
    """The scorer of a stored measure, if it is built in and pure. Nothing that a store names is ever imported."""
    name = measure.option("type")
    if not isinstance(name, str) or name not in SCORERS.built_in:
        return None
    try:
        scorer = msgspec.convert(measure.scorer, SCORERS.built_in[name])
    except msgspec.ValidationError:
        return None
    # One that rests on a library stands for the measure's only with the same version of it.
    if scorer.mode != "pure" or scorer.definition().get("library") != measure.option("library"):
        return None
    return scorer
