"""Has a judge grade a run's answers."""

from collections.abc import Callable, Iterable

from evalstore.runner.control import Control
from evalstore.runner.system_targets import system_target
from evalstore.runs.estimates import SAMPLE_SIZE, request_bodies
from evalstore.runs.notes import Judgements, notes_about
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.grader import JudgePlan, Judging
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import JudgePrompt, Rubric
from evalstore.scorers.judge.verdict_requests import JudgePrompts, VerdictRequests
from evalstore.systems.calls import Question
from evalstore.systems.estimates import CostEstimate, RecordedUsage, estimate_requests, mean_of

_NOTES_READ = 5


class JudgeGrader:
    def __init__(
        self, judge: JudgeWithRubric, repeats: int, prompt_for: Callable[[Rubric, Answer], JudgePrompt | Check]
    ) -> None:
        self._judge, self._repeats, self._prompt_for = judge, repeats, prompt_for

    def prepare(self, control: Control) -> None:
        with self._judge.loaded() as loaded:
            system_target(loaded, control)

    def plan(self, run: Run, answers: Iterable[Answer], *, retry_errors: bool, is_batch: bool = False) -> JudgePlan:
        prompts, _ = self._prompts(answers)
        requests = VerdictRequests(self._judge, run, prompts, retry_errors=retry_errors)
        due = requests.verdicts.lacking()
        sample = (prompts[number] for number in due[:: len(due) // SAMPLE_SIZE + 1])
        estimate = self._estimate(sample, len(due), is_batch=is_batch)
        return JudgePlan(len(due), len(requests.verdicts), prompts[due[0]].text if due else None, estimate)

    def estimate(self, sample: Iterable[Answer], answers: int, *, other_calls: int, is_batch: bool) -> CostEstimate:
        prompts, _ = self._prompts(sample)
        return self._estimate(
            (prompts[number] for number in range(len(prompts))),
            answers * self._repeats + other_calls,
            is_batch=is_batch,
        )

    def _estimate(self, prompts: Iterable[JudgePrompt], calls: int, *, is_batch: bool = False) -> CostEstimate:
        """Its earlier verdicts tell best, since they include what it spends on reasoning."""
        judge, bodies = self._judge, []
        cost = self._mean_recorded_cost() if calls else None
        if calls and cost is None and judge.system.kind == "model":
            with judge.loaded() as loaded:
                bodies = request_bodies(loaded, (Question(each.key, 1, each.text, "") for each in prompts))
            if not bodies:
                return CostEstimate(judge.name, calls, None, "its rubric cannot be filled in without real answers")
        return estimate_requests(judge.name, judge.system, calls, bodies, RecordedUsage(cost), is_batch=is_batch)

    def _mean_recorded_cost(self) -> float | None:
        store, topic = self._judge.context.store, self._judge.topic(self._judge.identity.key)
        names = notes_about(store, topic.kind, topic.log_key)[:_NOTES_READ]
        notes = (store.objects.load(name, topic.kind, Judgements) for name in names)
        return mean_of(verdict.cost for note in notes for verdict in note.found.values())

    def ask(
        self,
        run: Run,
        answers: Iterable[Answer],
        control: Control,
        *,
        resume_command: str,
        retry_errors: bool,
    ) -> Judging:
        prompts, errors = self._prompts(answers)
        requests = VerdictRequests(self._judge, run, prompts, retry_errors=retry_errors)
        requests.ask(control, resume_command)
        return requests.summary(errors)

    def _prompts(self, answers: Iterable[Answer]) -> tuple[JudgePrompts, list[str]]:
        """With the cause for each answer that the rubric could not be filled in for."""
        prompts, errors = JudgePrompts(), []
        for answer in answers:
            prompt = self._prompt_for(self._judge.rubric, answer)
            if isinstance(prompt, JudgePrompt):
                prompts.add(prompt, self._repeats)
            elif prompt.value is None:
                errors.append(prompt.evidence)
        return prompts, errors
