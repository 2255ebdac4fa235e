"""A judge that sorts failures into named classes. Its verdict is kept as a grade: the class's number in the list."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evalstore.runs.notes import Judgement
from evalstore.runs.record import Run
from evalstore.scorers.batches import Answer
from evalstore.scorers.checks import NO_MATCH, Check
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.grades import read_grade
from evalstore.scorers.judge.grader import JudgeGrader
from evalstore.scorers.judge.identity import JudgeWithRubric
from evalstore.scorers.judge.replies import legible
from evalstore.scorers.judge.rubric import JudgePrompt, Rubric, VerdictForm, single
from evalstore.scorers.judge.scorer import Judge
from evalstore.scorers.verdicts import find_verdicts
from evalstore.text import as_text
from evalstore_objects import canonical, hash_of

_EVIDENCE = "scorer_evidence"
_VERDICT_LINE = re.compile(r"verdict(?:-[0-9a-f]{12})?[^\w\n]*(?:is\b)?\s*[^\n]*", re.IGNORECASE)


class Classifier:
    """It asks, pays and reuses as any judge does. `evidence` says why each trial failed, by its place."""

    def __init__(self, scorer: Judge, context: ScorerContext, evidence: Mapping[int, str]) -> None:
        self._scorer, self._classes, self._evidence = scorer, scorer.described_classes, evidence
        self._names = list(self._classes)
        form = single(None)._replace(
            allowed=f"one of: {', '.join(self._names)}", read=lambda word: read_grade(word, (1, len(self._names)))
        )
        rubric = scorer.rubric or "failure"
        self._judge = judge = JudgeWithRubric(context, scorer.judge_name, scorer.judge, rubric, form)
        judge.rubric = _ClassRubric(context.root, rubric, form, self._names, can_send_files=bool(judge.system.model))
        self.grader = JudgeGrader(judge, 1, self._prompt_for)

    def _prompt_for(self, rubric: Rubric, answer: Answer) -> JudgePrompt | Check:
        """The classes come first, whatever the rubric says. An output that lacks its `field` is shown whole."""
        if answer.part is NO_MATCH:
            answer = answer._replace(part=answer.output)
        more = {_EVIDENCE: self._evidence[answer.trial]} if _EVIDENCE in rubric.variables else {}
        prompt = self._scorer.prompt_for(rubric, answer, **more)
        if isinstance(prompt, Check):
            return prompt
        text = f"{_listed(self._classes)}\n\n{prompt.text}"
        return prompt._replace(key=hash_of("seen", canonical.encode(text))[:32], text=text)

    def classes_of(self, run: Run, answers: Iterable[Answer]) -> Iterator[tuple[Answer, str | None, str]]:
        """Each answer with its class on record, if it has one, and the judge's reasons."""
        prompts = ((answer, self._prompt_for(self._judge.rubric, answer)) for answer in answers)
        keyed = [(answer, prompt.key) for answer, prompt in prompts if isinstance(prompt, JudgePrompt)]
        topic = self._judge.topic(self._judge.identity.key)
        found = find_verdicts(self._judge.context.store, run, topic, {key for _, key in keyed})
        for answer, key in keyed:
            verdict = found[key].verdict if key in found else Judgement(None, "")
            yield answer, None if verdict.grade is None else self._names[verdict.grade - 1], verdict.reasoning


class _ClassRubric(Rubric):
    """With each class's name as its number, a verdict is read by the rules of a grade on a scale."""

    def __init__(self, root: Path, name: str, form: VerdictForm, names: list[str], *, can_send_files: bool) -> None:
        super().__init__(root, name, form, can_send_files=can_send_files)
        self._numbered = _numbering(names)

    def grade_in(self, reply: Any, prompt: JudgePrompt) -> int:
        text = legible(as_text(reply))
        is_bare = not _VERDICT_LINE.search(text)
        text = self._numbered(text) if is_bare else self._in_verdicts(text)
        try:
            return super().grade_in(text, prompt._replace(text=self._in_verdicts(legible(prompt.text))))
        except ValueError as error:
            if str(error).startswith('its verdict "'):
                raise ValueError("its verdict is not exactly one of the classes") from None
            raise

    def _in_verdicts(self, text: str) -> str:
        return _VERDICT_LINE.sub(lambda line: self._numbered(line[0]), text)


def _numbering(names: list[str]) -> Callable[[str], str]:
    """The longest name is tried first, so that "wrong unit" is not taken for "wrong"."""
    places = sorted(range(len(names)), key=lambda place: -len(names[place]))
    spellings = ["[ _-]+".join(map(re.escape, re.split("[ _-]+", legible(names[place])))) for place in places]
    # The judge was shown no numbers, so one that it writes itself names no class.
    groups = "|".join(f"({each})" for each in [*spellings, r"\d{1,9}"])
    texts = [*(str(place + 1) for place in places), "none"]
    pattern = re.compile(rf"(?<![^\W_])(?:{groups})(?![^\W_])", re.IGNORECASE)
    return lambda text: pattern.sub(lambda found: texts[(found.lastindex or 1) - 1], text)


def _listed(classes: Mapping[str, str]) -> str:
    lines = (f"- {name}: {meaning}" if meaning else f"- {name}" for name, meaning in classes.items())
    return "\n".join(["Sort a failure into exactly one of these classes:", *lines])
