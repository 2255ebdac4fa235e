"""Who graded a case, and by what: its judges with their rubrics, and people with their labels."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from evalstore.analysis.case_view import CaseView, Trial, key_of_trial
from evalstore.project.opened import OpenProject
from evalstore.runs.record import Run
from evalstore.scorers.checks import Scale
from evalstore.scorers.grades import grade_text
from evalstore.scorers.protocol import Scorer
from evalstore.scorers.verdicts import LabelTopic, look_up


class JudgeFacts(Struct, frozen=True):
    name: str
    model: str | None
    rubric: str


class PersonLabel(Struct, frozen=True):
    author: str
    time: str
    grade: str
    note: str


class CaseGraders:
    """Those of one run."""

    def __init__(self, project: OpenProject, run: Run) -> None:
        self._project, self._run = project, run
        self._scorers: Mapping[str, Scorer] = project.suite.scorers_for(run, project.cases.for_run(run))

    def scales(self) -> dict[str, Scale]:
        """By measure. One that is not here has more for better."""
        log = self._run.settings.log
        imported = dict.fromkeys(log.lower_is_better if log else (), Scale(lower_is_better=True))
        return imported | {name: scorer.scale for name, scorer in self._scorers.items()}

    def judges(self) -> dict[str, JudgeFacts]:
        """By measure. A verdict counts only under the rubric as it is now, so that is the one which the judge saw."""
        from evalstore.scorers.judge.scorer import Judge  # Slow to import, and `show` has no need of it.

        found = {}
        with self._project.suite.context() as context:
            for name, scorer in self._scorers.items():
                if isinstance(scorer, Judge):
                    judge = scorer.with_rubric(context)
                    rubric = judge.rubric.source.decode("utf-8-sig", "replace").strip()
                    found[name] = JudgeFacts(judge.name, judge.system.model, rubric)
        return found

    def labels(self, view: CaseView, trials: Sequence[Trial]) -> list[dict[str, list[PersonLabel]]]:
        """For each trial and measure, each person's newest label."""
        case = {"id": view.case, "input": view.input, "expected": view.expected}
        keys = [key_of_trial(self._run, case, trial) for trial in trials]
        found: dict[str, dict[str, list[PersonLabel]]] = {}
        for name, scorer in self._scorers.items():
            topic = LabelTopic(name, scorer.grades)
            for key, history in look_up(self._project.store, self._run, topic, set(keys)):
                for person in sorted({each.author.casefold() for each in history}):
                    own = topic.standing([each for each in history if each.author.casefold() == person])
                    grade = grade_text(own.verdict.grade, scorer.grades)
                    label = PersonLabel(own.author, own.time, grade, own.verdict.note)
                    found.setdefault(key, {}).setdefault(name, []).append(label)
        return [found.get(key, {}) for key in keys]
