"""The scorer protocol. A `Scorer` is a definition, and its `Checker` applies it to one run."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

import msgspec

from evalstore.cases.conditions import fields_of, matching
from evalstore.cases.dataset import Dataset
from evalstore.runs.record import Run
from evalstore.scorers.batches import ANSWER_COLUMNS, Answer, Answers, TrialBatch, selected_batches
from evalstore.scorers.checks import NO_MATCH, PASS_OR_FAIL, Check, Scale, UnusableLabel, whole_if_possible
from evalstore.scorers.comparing import compile_pattern
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.grader import Grader
from evalstore.scorers.measures import Measure, scope_letters
from evalstore.scorers.own_answer import own_answers, replies
from evalstore.systems.reasoning import names_reasoning
from evalstore.systems.system import System
from evalstore.text import as_text, excerpt, quoted, suggestion
from evalstore.values import json_in, pick
from evalstore_objects import Columns, InputError, canonical

# Raise this with any change to what a built-in scorer decides: stored scores and reports record it.
SCORERS_VERSION = 2
AS_REPORTED = "as the run reported it"

# A pure scorer's values follow from its definition alone, so they are cached, and `verify` works them out again.
# A live scorer runs the user's code each time. A recorded scorer reads verdicts or labels from the notes on runs.
Mode: TypeAlias = Literal["pure", "live", "recorded"]
# How much of a text a scorer reads: the output as it is, the reply without the model's reasoning, or the answer,
# which is also without a run-on into another question.
Reading: TypeAlias = Literal["output", "reply", "answer"]
# The ends of a scale of grades, or None for pass or fail.
Grades: TypeAlias = tuple[int, int] | None


class UnreadableOption(InputError):
    """Its message does not say yet where in evalstore.toml the option is."""


class Scorer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type", tag=str.lower):
    """The answer is the output's `field`, and in that the group of `extract`'s last match. Without one, the case fails.

    It applies to the cases that `when` matches. With a `threshold`, a value that good or better is a pass.
    """

    field: str | None = None
    extract: str | None = None
    when: dict[str, Any] | None = None
    threshold: float | None = None
    lower_is_better: bool | None = None

    # "code", "judge" or "person".
    found_by: ClassVar[str] = "code"
    reading: ClassVar[Reading] = "output"
    # The columns of a run's outputs that `outputs` reads.
    run_columns: ClassVar[tuple[str, ...]] = ("output",)
    # It applies only to the project's own tasks, whose fields `fixture` and `tests` name folders.
    needs_tasks: ClassVar[bool] = False

    @classmethod
    def read_options(cls, options: dict[str, Any], root: Path, read_system: Callable[[Any], System]) -> dict[str, Any]:
        """Its table in evalstore.toml, with the files and systems that it names read in."""
        return options

    def __post_init__(self) -> None:
        if self.extract is not None:
            compile_pattern(self.extract, "extract")
        low, high = self.bounds
        if not -math.inf < low < high < math.inf:
            raise ValueError("the range must be [lowest, highest]")
        if self.threshold is not None and not (
            low <= self.threshold <= high and self.threshold != self.raw_scale.worst
        ):
            raise ValueError(
                f"the threshold must be between {low:g} and {high:g}, and some value must be able to fail it"
            )

    @property
    def mode(self) -> Mode:
        raise NotImplementedError

    @property
    def is_custom(self) -> bool:
        """Whether its class is a user's or a plug-in's, which nothing in a store can stand for."""
        return not type(self).__module__.startswith("evalstore.")

    @property
    def is_measure(self) -> bool:
        """False for a judge that only sorts failures into classes."""
        return True

    @property
    def reads_project_files(self) -> bool:
        return self.mode != "pure"

    @property
    def may_block(self) -> bool:
        """Whether it can hold up a release with no rule under [gate]: by a must-never rule, or an open review."""
        return self.found_by == "person"

    @property
    def checks_case_rules(self) -> bool:
        """Whether it holds every case to the rules that are written in that case."""
        return False

    @property
    def judges(self) -> Mapping[str, Any]:
        """The systems that it asks, by name. Each is as it was given: a name, a `System` or a function."""
        return {}

    @property
    def grades(self) -> Grades:
        """The grades that a person may give in its place."""
        return None

    def review_question(self, name: str, root: Path) -> str:
        """What a person who grades in its place is asked."""
        return name

    def review_questions(self, name: str, context: ScorerContext) -> Callable[[Answer], str]:
        """What they are asked of each answer."""
        question = self.review_question(name, context.root)
        return lambda answer: question

    def validate(self, name: str, dataset: Dataset) -> None:
        """Raises InputError for a mistake that would quietly leave it with nothing to do."""
        for field in fields_of(self.when or {}):
            if not dataset.has(field):
                hint = suggestion(field, dataset.columns, "fields")
                raise InputError(f"the scorer {name}: no case has the field {quoted(field)}", hint)

    def prepare(self, name: str, context: ScorerContext) -> None:
        """Raises InputError unless its function or program can be loaded. That is found out before a system is paid."""

    def checker(self, name: str, context: ScorerContext, run: Run) -> "Checker":
        raise NotImplementedError

    @property
    def has_grader(self) -> bool:
        """Whether `run` and `judge` get its verdicts. A person's are got by `review`."""
        return self.mode == "recorded" and self.found_by != "person"

    def grader(self, name: str, context: ScorerContext) -> Grader:
        raise NotImplementedError

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    @property
    def raw_scale(self) -> Scale:
        return Scale(float(self.bounds[0]), float(self.bounds[1]), bool(self.lower_is_better))

    @property
    def scale(self) -> Scale:
        return self.raw_scale if self.threshold is None else PASS_OR_FAIL

    def settled(self, value: float | None) -> float | None:
        """A value on the raw scale as one on the scale."""
        if value is None or self.threshold is None:
            return value
        return int(self.raw_scale.reaches(value, self.threshold))

    def settled_check(self, check: Check) -> Check:
        if check.value is None or self.threshold is None:
            return check
        evidence = f"{check.value:.3g} against a threshold of {self.threshold:g}; {check.evidence}"
        return Check(self.settled(check.value), evidence.removesuffix("; "))

    def definition(self) -> dict[str, Any]:
        """As it reads back from the store."""
        definition: dict[str, Any] = canonical.decode(canonical.encode(self))
        return definition

    def case_fields(self) -> list[str]:
        """Those that decide whether it applies to a case."""
        return fields_of(self.when or {})

    def scope(self, cases: Columns) -> list[bool] | None:
        """A flag for each case that it applies to, or None for all of them."""
        return matching(self.when, cases) if self.when else None

    def unlabelled(self, cases: Columns) -> Iterator[int]:
        """The cases that it applies to, but that lack what it needs."""
        return iter(())

    def unusable_labels(self, cases: Columns) -> Iterator[UnusableLabel]:
        """The cases that it applies to, and whose label would be a scorer error whatever the answer."""
        return iter(())

    def outputs(self, trials: Columns) -> list[Any]:
        """What it reads of each trial."""
        return trials["output"]

    def outputs_in(self, batch: TrialBatch) -> list[Any]:
        return self.outputs(batch.trials)

    def answers_in(self, batch: TrialBatch) -> Answers:
        """The answers in a batch that it applies to."""
        scope = self.scope(batch.cases)
        if batch.may_lack_labels and (unlabelled := set(self.unlabelled(batch.cases))):
            scope = [applies and row not in unlabelled for row, applies in enumerate(scope or [True] * len(batch))]
        return Answers(batch, scope, self.outputs_in(batch), self.answers)

    def each_answer(self, run: Run, dataset: Dataset, selected: list[bool]) -> Iterator[Answer]:
        """The run's answers to the selected cases that it applies to, for whoever grades them."""
        for batch in selected_batches(run, dataset, {*ANSWER_COLUMNS, *self.run_columns}, selected):
            yield from self.whole_outputs_in(batch)

    def whole_outputs_in(self, batch: TrialBatch) -> Answers:
        """A person grades the output, even in the place of a scorer that reads something else of the trial."""
        return Answers(batch, self.scope(batch.cases), batch.trials["output"], self.answers)

    def answers(self, outputs: Sequence[Any], labels: Sequence[Any] | None = None) -> Sequence[Any]:
        """The part of each output that is scored, or NO_MATCH."""
        if not names_reasoning(self.extract or ""):
            if self.reading == "answer" and not self.is_custom:
                outputs = own_answers(outputs, labels or [None] * len(outputs))
            elif self.reading == "reply" or self.field or self.extract:
                outputs = replies(outputs)
        if self.field is not None:
            outputs = [field_of(output, self.field, NO_MATCH) for output in outputs]
        if self.extract is None:
            return outputs
        pattern = re.compile(self.extract)
        find = pattern.findall
        matches = [
            find(each) if type(each) is str else each is not NO_MATCH and find(as_text(each)) for each in outputs
        ]
        answers: list[Any] = [found[-1] if found else NO_MATCH for found in matches]
        if pattern.groups > 1:
            return [groups if groups is NO_MATCH else next(filter(None, groups), "") for groups in answers]
        return answers

    def no_match(self) -> Check:
        """The check of an output that has no answer in it."""
        lacking = []
        if self.field:
            lacking.append(f"no field {self.field}")
        if self.extract:
            lacking.append(f"no match for {self.extract}")
        return Check(whole_if_possible(self.raw_scale.worst), f"the output has {' or '.join(lacking)}")


class Derived(Scorer, frozen=True, kw_only=True):
    """A measure that is made of other scores. It reads no output, so it has `derive` in place of a checker."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract or self.when:
            raise ValueError("it reads no output and no case, so it takes no field, extract or when")

    @property
    def mode(self) -> Mode:
        return "pure"

    @property
    def parts(self) -> Sequence[str]:
        """The names of the other measures that it is made of."""
        return ()

    def derive(
        self, name: str, measures: Mapping[str, Measure], imported: Mapping[str, Measure], repeats: int
    ) -> Measure | None:
        """None where the run lacks what it is made of."""
        raise NotImplementedError

    def explain(self, measures: Mapping[str, Measure], trial: int) -> str:
        return AS_REPORTED


class Checker:
    """Builds one measure of one run. The engine adds each batch's answers, in order, and then calls `finish`."""

    # How long a trial takes, as a multiple of merely counting it. Slow work on a large run is worth caching.
    work_per_trial = 1

    def __init__(self, name: str, scorer: Scorer) -> None:
        self.scorer = scorer
        self.measure = Measure(name, scorer.definition(), scorer.scale, [], found_by=scorer.found_by)

    def add(self, answers: Answers) -> None:
        """Gives the measure a value for each trial of the batch. It may be None until `finish`."""
        raise NotImplementedError

    def finish(self) -> Measure:
        return self.measure

    def with_totals(self, measure: Measure) -> Measure:
        """Adds what makes sense only over all of the cases, and not for one."""
        return measure

    def explain(self, answers: Answers) -> list[str]:
        """The evidence for each of the answers that were added last."""
        raise NotImplementedError

    def scope_letters(self, answers: Answers) -> str:
        return scope_letters(answers.scope, len(answers.batch))

    def keep_evidence(self, trial: int, check: Check) -> None:
        """For a critical case: a gate says why it failed, and must not run the scorer to find out."""
        if check.value != self.measure.scale.best:
            self.measure.evidence[str(trial)] = excerpt(check.evidence, 200)


def field_of(value: Any, path: str, otherwise: Any) -> Any:
    try:
        return pick(json_in(value), path)
    except (ValueError, LookupError):
        return otherwise
