"""A run's scores against a dataset, as arrays in the dataset's order."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from evalstore.scorers.alignment import ERROR, MISSING, NETWORK_ERROR
from evalstore.scorers.checks import PASS_OR_FAIL, Scale
from evalstore_objects import Hash, InputError

Values: TypeAlias = list[int | float | None]

# What a measure is to each case.
APPLIES = "."
GUARDS = "!"  # It applies, with a must-never rule.
EXEMPT = "-"

IMPORTED_SUFFIX = " (imported)"


class Classes(msgspec.Struct, frozen=True):
    """Places in `names`: what each case expects, and what each trial gave. Anything else is null."""

    names: list[str]
    expected: list[int | None]
    given: list[int | None]

    def with_overrulings(self, overrulings: "Sequence[Overruling]") -> "Classes":
        """A trial that a person passed gave its case's class, and one that they failed did not."""
        given, repeats = list(self.given), len(self.given) // len(self.expected)
        for each in overrulings:
            expected = self.expected[each.trial // repeats]
            if each.after:
                given[each.trial] = expected
            elif given[each.trial] == expected:
                given[each.trial] = None
        return replace(self, given=given)


class Overruling(msgspec.Struct, frozen=True):
    trial: int
    case: str
    before: int | float | None
    after: int | float
    author: str
    time: str
    note: str


class Measure(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value for each trial of each case. It is null without an answer, and where the scorer failed on one."""

    name: str
    # The scorer's definition, or null for scores that came with the run.
    scorer: dict[str, Any] | None
    scale: Scale
    values: Values
    # A letter for each case, unless it simply applies to all.
    scope: str | None = None
    # The trials that broke a must-never rule.
    broken: list[int] = []
    # For failed trials of critical cases, where only the user's code could give it again.
    evidence: dict[str, str] = {}
    classes: Classes | None = None
    found_by: str = "code"
    # The trials that have no verdict or label yet.
    awaited: list[int] = []
    overruled: list[Overruling] = []
    # To check a judge by: people's value for a trial and whether it was drawn at random, and its own repeated values.
    labels: list[tuple[int, int | float, bool]] = []
    repeated: list[tuple[int, Values]] = []
    # For each of `labels`, the key of its answer. Scores that 0.1.0 stored have none.
    label_keys: list[str] = []
    # The trials whose faithfulness was judged by the case's context, for want of what they retrieved.
    held_to_case: list[int] = []
    # The notes that hold its verdicts and labels.
    notes: list[Hash] = []

    def own_values(self) -> Values:
        """As the scorer gave them, before anyone overruled it."""
        before = {each.trial: each.before for each in self.overruled}
        return [before.get(trial, value) for trial, value in enumerate(self.values)] if before else self.values

    def with_overrulings(self, overrulings: Sequence[Overruling]) -> "Measure":
        values, changed = list(self.values), {each.trial: each.after for each in overrulings}
        for trial, value in changed.items():
            values[trial] = value
        return replace(
            self,
            values=values,
            overruled=list(overrulings),
            classes=self.classes and self.classes.with_overrulings(overrulings),
            broken=[trial for trial in self.broken if changed.get(trial) != self.scale.best],
            awaited=[trial for trial in self.awaited if trial not in changed],
        )

    def option(self, name: str) -> Any:
        """One of its scorer's options, or None."""
        return self.scorer.get(name) if self.scorer else None

    @property
    def is_imported(self) -> bool:
        return self.option("type") in (None, "reported")

    @property
    def has_fixed_best(self) -> bool:
        """False where no range is stated, and the scale ends only where the run's best value happens to be."""
        return not self.is_imported or bool(self.option("range")) or self.scale.best in (0, 1)

    def require_fixed_best(self, subject: str) -> None:
        """For a `subject` that counts passes."""
        if not self.has_fixed_best:
            hint = f'give it a range or a threshold, under [scorers.{self.name}] with type = "reported"'
            raise InputError(f"{subject} cannot tell which value of {self.name} is a pass", hint)

    @property
    def is_combined(self) -> bool:
        """Whether it is made of other measures, which have the verdicts and the evidence."""
        return bool(self.option("type") == "all")

    @property
    def is_judged(self) -> bool:
        return self.found_by == "judge" and not self.is_combined

    @property
    def is_reviewed(self) -> bool:
        return self.found_by == "person" and not self.is_combined

    @property
    def is_task_success(self) -> bool:
        return bool(self.option("type") == "verifier")

    def among(self, rows: Sequence[int]) -> Sequence[int]:
        """Those of the cases that it applies to."""
        scope = self.scope
        return rows if scope is None else [row for row in rows if scope[row] != EXEMPT]


class Scores(msgspec.Struct, frozen=True, dict=True):
    run: Hash
    dataset: Hash
    version: int
    repeats: int
    states: str
    measures: list[Measure]

    @cached_property
    def has_unanswered(self) -> bool:
        """Among the trials that it was asked."""
        return any(state in self.states for state in (ERROR, NETWORK_ERROR, MISSING))


def per_trial(per_case: Iterable[Any], repeats: int) -> list[Any]:
    if repeats == 1:
        return per_case if isinstance(per_case, list) else list(per_case)
    return [value for value in per_case for _ in range(repeats)]


def scope_letters(flags: list[bool] | None, cases: int) -> str:
    return APPLIES * cases if flags is None else "".join(map((EXEMPT, APPLIES).__getitem__, flags))


def scope_unless_whole(letters: Iterable[str]) -> str | None:
    scope = "".join(letters)
    return scope if scope.strip(APPLIES) else None


def all_pass(name: str, parts: Sequence[Measure], repeats: int, scorer: dict[str, Any] | None = None) -> Measure:
    """One failed part fails a trial, even where another has no value."""
    for part in parts:
        part.require_fixed_best(f"the scorer {name}" if scorer else "the gate")
    cases = len(parts[0].values) // repeats
    scopes = [part.scope or APPLIES * cases for part in parts]
    columns = [_passes(part, per_trial(scope, repeats)) for part, scope in zip(parts, scopes, strict=True)]
    values: Values = [0 if False in found else None if None in found else 1 for found in zip(*columns, strict=True)]
    # A trial awaits a verdict only if no part has failed on it in another way.
    waiting = [set(part.awaited) for part in parts]
    awaited = [
        trial
        for trial in sorted(set[int]().union(*waiting))
        if all(passes[trial] or trial in own for passes, own in zip(columns, waiting, strict=True))
    ]
    scope = None
    if all(EXEMPT in own for own in scopes):
        scope = "".join(EXEMPT if set(letters) == {EXEMPT} else APPLIES for letters in zip(*scopes, strict=True))
    found_by = max((part.found_by for part in parts), key=["code", "judge", "person"].index)
    return Measure(name, scorer, PASS_OR_FAIL, values, scope, found_by=found_by, awaited=awaited)


def _passes(part: Measure, letters: list[str]) -> list[bool | None]:
    """For each trial. A case that the part does not apply to passes it."""
    best = part.scale.best
    return [
        True if letter == EXEMPT else None if value is None else value == best
        for letter, value in zip(letters, part.values, strict=True)
    ]
