"""The part of `judge` that sorts a run's failures into classes. It pays for no other answer."""

from collections.abc import Iterator, Mapping, Sequence

from evalstore.analysis.case_index import CaseIndex
from evalstore.analysis.filters import CaseFilter, Condition
from evalstore.analysis.tag_counts import TagCounts, tag_counts
from evalstore.formats.source import fold
from evalstore.project.opened import OpenProject
from evalstore.runner.control import Control
from evalstore.runs.notes import Tagging
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.evidence import StoredEvidence, picked_trials, with_evidence
from evalstore.scorers.grader import JudgePlan, Judging
from evalstore.scorers.judge.classes import Classifier
from evalstore.scorers.tags import StoredAnnotations, add_taggings, answer_keys
from evalstore_objects import InputError


class ClassifyingJob:
    """An answer has one class, from the first of the project's classifying scorers that applies to it."""

    def __init__(self, project: OpenProject, run: Run, chosen: Sequence[str], split: str | None) -> None:
        self._project, self._run = project, run
        self._chosen = {name: project.config.classifiers[name] for name in chosen}
        self._scored = scored = project.suite.glance_at([run], split)
        scored.require_cases()
        self._index = index = CaseIndex(scored)
        taken = set[int]()
        self._trials: dict[str, set[int]] = {}
        for name, scorer in project.config.classifiers.items():
            scorer.validate(name, scored.dataset)
            try:
                flags = index.trials(CaseFilter((Condition("failing", "=", (scorer.of,) if scorer.of else ()),)))
            except InputError as error:
                raise InputError(f"the scorer {name}: {error.message}", error.hint) from None
            self._trials[name] = set(flags.nonzero()[0].tolist()) - taken
            taken.update(answer.trial for answer in self._answers(name))

    def _answers(self, name: str) -> Iterator[Answer]:
        trials, dataset = self._trials[name], self._scored.dataset
        selected = [False] * len(dataset)
        for trial in trials:
            selected[trial // self._run.repeats] = True
        every = self._project.config.classifiers[name].each_answer(self._run, dataset, selected)
        return (answer for answer in every if answer.trial in trials)

    def _classifier(self, name: str, context: ScorerContext) -> Classifier:
        scorer, trials = self._chosen[name], self._trials[name]
        names = [each for each in self._scored.names if not scorer.of or fold(each) == fold(scorer.of)]
        failing = {each: trials.intersection(self._index.failing(each)) for each in names}
        return Classifier(scorer, context, self._evidence(failing, context))

    def _evidence(self, failing: Mapping[str, set[int]], context: ScorerContext) -> dict[int, str]:
        """For each trial, a line on each measure that it fails."""
        run, dataset, trials = self._run, self._scored.dataset, set[int]().union(*failing.values())
        scorers = self._project.suite.scorers_for(run, dataset)
        stored = StoredEvidence(with_evidence(context, run, dataset, scorers, self._scored.scores[0], trials))
        return {
            trial.place: "\n".join(
                f"{name}: {stored.of(name, trial) or 'failed'}" for name, own in failing.items() if trial.place in own
            )
            for trial in picked_trials(run, dataset, trials, stored.columns, stored.fields(dataset))
        }

    def plan(self, *, retry_errors: bool, is_batch: bool) -> dict[str, JudgePlan]:
        with self._project.suite.context() as context:
            return {
                name: self._classifier(name, context).grader.plan(
                    self._run, self._answers(name), retry_errors=retry_errors, is_batch=is_batch
                )
                for name in self._chosen
            }

    def ask(self, control: Control, resume_command: str, *, retry_errors: bool) -> dict[str, Judging]:
        done = {}
        with self._project.suite.context() as context:
            for name in self._chosen:
                classifier = self._classifier(name, context)
                done[name] = classifier.grader.ask(
                    self._run, self._answers(name), control, resume_command=resume_command, retry_errors=retry_errors
                )
                self._note(name, classifier)
        self._withdraw_dropped_classes()
        return done

    def counts(self) -> TagCounts:
        return tag_counts(self._scored, ["class"])

    def _note(self, name: str, classifier: Classifier) -> None:
        """As tags are, so that a class is read without the judge: in a clone, an export or a pin."""
        stored = StoredAnnotations(self._project.store)
        found = {
            answer.label_key: Tagging(answer.case["id"], name, "", failure_class=given or "", reasoning=reasoning)
            for answer, given, reasoning in classifier.classes_of(self._run, self._answers(name))
        }
        changes = {key: each for key, each in found.items() if each.failure_class != (stored.judged_class(key) or "")}
        add_taggings(self._project.store, self._run, changes)

    def _withdraw_dropped_classes(self) -> None:
        """An answer that fails no longer is not asked about, and would keep a class that the project has dropped."""
        store, classifiers = self._project.store, self._project.config.classifiers
        known = {None, *(name for scorer in classifiers.values() for name in scorer.described_classes)}
        stored, author = StoredAnnotations(store), next(iter(self._chosen))
        changes = {
            key: Tagging(case, author, "", failure_class="", reasoning="")
            for trial, (case, key) in answer_keys(self._run, self._scored.dataset, stored.cases).items()
            if self._scored.shared[trial // self._run.repeats] and stored.judged_class(key) not in known
        }
        add_taggings(store, self._run, changes)
