"""The judge as a scorer: its definition, and the measure that its verdicts on record give."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from evalstore.runs.notes import Judgement, has_notes
from evalstore.runs.record import Run
from evalstore.scorers.batches import ANSWER_COLUMNS, Answer, Answers
from evalstore.scorers.checks import NO_MATCH, Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.grader import Grader
from evalstore.scorers.grades import Graded, value_of
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import JudgePrompt, Rubric, repeat_key, rubric_source, single
from evalstore.scorers.judge.trial_variables import is_held_to_case, prompt_with_trial
from evalstore.scorers.measures import Measure, Values
from evalstore.scorers.protocol import Checker, Reading, Scorer
from evalstore.scorers.recorded import RecordedChecker
from evalstore.scorers.tags import tag_name
from evalstore.scorers.verdicts import LabelTopic, OnRecord, find_verdicts, rely_on_verdicts
from evalstore.systems.system import System
from evalstore.text import function_name
from evalstore_objects import InputError

_HELD_TO_CASE = "against the case's context, as the trial does not show what was retrieved"


class Judge(Graded, frozen=True, kw_only=True):
    """`judge` is a system's name, a system or a function. `rubric` is a file, a built-in one's name, or the text.

    With `classes`, by name or with a description of each, it gives no measure: it sorts the answers that fail the
    measure `of`, or any.
    """

    judge: Any
    rubric: str = ""
    # Only the first verdict counts. The others show how far the judge agrees with itself.
    repeats: int = 1
    classes: list[str] | dict[str, str] | None = None
    of: str | None = None

    found_by: ClassVar[str] = "judge"
    reading: ClassVar[Reading] = "reply"
    run_columns: ClassVar[tuple[str, ...]] = ANSWER_COLUMNS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.repeats <= 100:
            raise ValueError("repeats must be from 1 to 100")
        if self.classes is not None:
            self._check_classes(self.classes)
        elif not self.rubric:
            raise ValueError("a judge needs a rubric, or classes")
        elif self.of:
            raise ValueError("`of` can be set only together with `classes`")

    def _check_classes(self, classes: Collection[str]) -> None:
        if self.range or self.threshold is not None or self.lower_is_better is not None or self.repeats > 1:
            raise ValueError("a class is not a grade, so classes take no range, threshold, lower_is_better or repeats")
        if isinstance(classes, str) or not classes:
            raise ValueError("classes must list at least one name")
        try:
            names = [re.sub("[ _-]+", " ", tag_name(name, "class")) for name in classes]
        except InputError as error:
            raise ValueError(f"{error.message}: {error.hint}") from None
        if len(set(names)) < len(names):
            raise ValueError("two classes have the same name")

    @property
    def is_measure(self) -> bool:
        return self.classes is None

    @property
    def described_classes(self) -> dict[str, str]:
        """With `other`, so that a failure that fits none is not forced into one."""
        given = self.classes if isinstance(self.classes, dict) else dict.fromkeys(self.classes or (), "")
        described = {tag_name(name, "class"): meaning for name, meaning in given.items()}
        return described if "other" in described else described | {"other": "none of these fits"}

    @classmethod
    def read_options(cls, options: dict[str, Any], root: Path, read_system: Callable[[Any], System]) -> dict[str, Any]:
        judge = options.get("judge", "")
        return options if isinstance(judge, str) else options | {"judge": read_system(judge)}

    @property
    def judge_name(self) -> str:
        judge = self.judge
        if isinstance(judge, str):
            return judge
        return function_name(judge) if callable(judge) else str(getattr(judge, "model", None) or "judge")

    @property
    def judges(self) -> Mapping[str, Any]:
        return {self.judge_name: self.judge}

    def definition(self) -> dict[str, Any]:
        return Scorer.definition(replace(self, judge=self.judge_name))

    def review_question(self, name: str, root: Path) -> str:
        return rubric_source(root, self.rubric).decode("utf-8-sig", "replace").replace("\r", "").strip()

    def review_questions(self, name: str, context: ScorerContext) -> Callable[[Answer], str]:
        """A person who checks a judge is told all that the judge is."""
        judge = self.with_rubric(context)
        told = judge.system.system_prompt or ""
        if os.path.isfile(context.root / told):
            told = (context.root / told).read_text("utf-8-sig", "replace")

        def question_for(answer: Answer) -> str:
            prompt = self.prompt_for(judge.rubric, answer)
            if isinstance(prompt, Check):
                return f"{self.review_question(name, context.root)}\n\nThe judge was not asked: {prompt.evidence}"
            return f"{told.strip()}\n\n{prompt.for_a_person()}".lstrip()

        return question_for

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _JudgeChecker(name, self, context, run)

    def grader(self, name: str, context: ScorerContext) -> Grader:
        from evalstore.scorers.judge.grader import JudgeGrader  # Brings the runner, which is slow to import.

        return JudgeGrader(self.with_rubric(context), self.repeats, self.prompt_for)

    def with_rubric(self, context: ScorerContext) -> JudgeWithRubric:
        return JudgeWithRubric(context, self.judge_name, self.judge, self.rubric, single(self.range))

    def prompt_for(self, rubric: Rubric, answer: Answer, **more: str) -> JudgePrompt | Check:
        """A check, where there is nothing to ask. `more` are further variables, which are fenced as the answer is."""
        if answer.part is NO_MATCH:
            return self.settled_check(self.no_match())
        try:
            if rubric.reads_trial:
                return prompt_with_trial(rubric, answer, more)
            return rubric.prompt(answer.case, (answer.part, answer.output), more)
        except InputError as error:
            return Check(None, error.message)


class _JudgeChecker(RecordedChecker[Judgement]):
    """Also keeps what a judge is checked by: its repeated verdicts, and people's labels on the same answers."""

    scorer: Judge
    # A verdict is found by filling in its prompt again.
    work_per_trial = 20

    def __init__(self, name: str, scorer: Judge, context: ScorerContext, run: Run) -> None:
        judge = scorer.with_rubric(context)
        topic = judge.topic(judge.recorded_key(run))
        super().__init__(name, scorer, context.store, run, topic)
        self._rubric, self._label_topic = judge.rubric, LabelTopic(name, scorer.grades)
        self._label_keys: dict[int, str] = {}
        self._has_labels = has_notes(context.store, self._label_topic.kind, self._label_topic.log_key)
        definition = scorer.definition() | {"rubric_hash": judge.rubric.hash[:12], "judge_hash": topic.judge_hash[:12]}
        if judge.system.model:
            definition["model"] = judge.system.model
        self.measure = replace(self.measure, scorer=definition)

    def key_of(self, answer: Answer) -> str | Check:
        if self._has_labels:
            self._label_keys[answer.trial] = answer.label_key
        prompt = self.scorer.prompt_for(self._rubric, answer)
        if isinstance(prompt, Check):
            return prompt
        if self._rubric.built_in == "faithfulness" and is_held_to_case(answer):
            self.measure.held_to_case.append(answer.trial)
        return prompt.key

    def explain(self, answers: Answers) -> list[str]:
        held = set(self.measure.held_to_case)
        evidence = zip(answers.trials, super().explain(answers), strict=True)
        return [f"{_HELD_TO_CASE}: {text}" if trial in held else text for trial, text in evidence]

    def look_up(self, keys: set[str]) -> Iterator[tuple[str, OnRecord[Judgement]]]:
        # They are copied now, since only the scorer can tell which verdicts are about this run's answers.
        every = [*keys, *(repeat_key(key, repeat) for repeat in range(1, self.scorer.repeats) for key in keys)]
        return rely_on_verdicts(self.store, self.run, self.topic, every)

    def check_of(self, found: OnRecord[Judgement]) -> Check:
        grade = found.verdict.grade
        return Check(None if grade is None else value_of(self.scorer, grade), found.verdict.reasoning)

    def finish(self) -> Measure:
        if self._has_labels:
            self._add_labels()
        measure = super().finish()
        if self.scorer.repeats > 1:
            measure.repeated.extend(self._repeated())
        return measure

    def _add_labels(self) -> None:
        labels = find_verdicts(self.store, self.run, self._label_topic, set(self._label_keys.values()))
        for trial, key in self._label_keys.items():
            if own := labels.get(key):
                self.measure.labels.append((trial, value_of(self.scorer, own.verdict.grade), own.verdict.drawn))
                self.measure.label_keys.append(key)
                self.measure.notes.append(own.note)

    def _repeated(self) -> Iterator[tuple[int, Values]]:
        for trial, key in enumerate(self.keys):
            if isinstance(key, str) and key in self.checks:
                keys = (repeat_key(key, repeat) for repeat in range(self.scorer.repeats))
                values = [self.checks[each].value for each in keys if each in self.checks]
                if len(values) > 1:
                    yield trial, values
