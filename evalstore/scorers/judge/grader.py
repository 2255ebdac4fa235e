"""Has a judge grade a run's answers."""

from collections.abc import Callable, Iterable

from evalstore.runner.control import Control
from evalstore.runner.targets import system_target
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import Check
from evalstore.scorers.grader import JudgePlan, Judging
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.rubric import JudgePrompt, Rubric
from evalstore.scorers.judge.verdict_requests import JudgePrompts, VerdictRequests


class JudgeGrader:
    def __init__(
        self, judge: JudgeWithRubric, repeats: int, prompt_for: Callable[[Rubric, Answer], JudgePrompt | Check]
    ) -> None:
        self._judge, self._repeats, self._prompt_for = judge, repeats, prompt_for

    def prepare(self, control: Control) -> None:
        with self._judge.loaded() as loaded:
            system_target(loaded, control)

    def plan(self, run: Run, answers: Iterable[Answer], *, retry_errors: bool) -> JudgePlan:
        prompts, _ = self._prompts(answers)
        requests = VerdictRequests(self._judge, run, prompts, retry_errors=retry_errors)
        due = requests.due()
        return JudgePlan(len(due), len(requests.verdicts), prompts[due[0]].text if due else None)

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
