"""`agree`: finds what each of two graders gave."""

from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from itertools import compress
from pathlib import Path
from typing import get_args

from evalstore.analysis.agreement import Agreement, GraderValues, Unit, Value, compare_graders
from evalstore.analysis.samples import trial_rows
from evalstore.analysis.scored import Scored
from evalstore.formats.columns import by_column
from evalstore.formats.opening import file_source
from evalstore.formats.source import split_part
from evalstore.project.opened import OpenProject
from evalstore.project.review import choose_scorer
from evalstore.project.scoring import scored_run
from evalstore.scorers.alignment import ANSWERED
from evalstore.scorers.checks import Scale
from evalstore.scorers.grades import read_grade, value_of
from evalstore.scorers.labels import labels_by
from evalstore.scorers.measures import Measure
from evalstore.scorers.tags import PersonNote, answer_keys
from evalstore.scorers.verdicts import LabelTopic
from evalstore.stats.agreement import Weights
from evalstore.text import as_text, quoted, suggestion
from evalstore_objects import InputError

LABELS = "labels"
_SHARE_OF_FAILS = Scale(lower_is_better=True)


class GraderComparison:
    """Reads each side: a file, a measure, `labels` or `labels:AUTHOR`. All but a file may start with `RUN:`."""

    def __init__(self, project: OpenProject, run: str | None, scorer: str | None, split: str | None) -> None:
        self._project, self._run, self._scorer, self._split = project, run, scorer, split
        self._scored: dict[str, Scored] = {}

    def agreement(self, a: str, b: str | None, weights: Weights | None) -> Agreement:
        if weights not in (None, *get_args(Weights)):
            raise InputError(f"there are no weights {weights!r}", "use none, linear or quadratic")
        if b in (None, a) and not self._is_file(a):
            return compare_graders(*self._repeats(a), weights)
        if b is None:
            raise InputError(
                f"{a} is a file, so it needs a second grader to compare with",
                "name another file, a measure or labels after it",
            )
        names = (self._parts(text)[1] for text in (a, b) if not self._is_file(text))
        self._scorer = self._scorer or next((name for name in names if name.partition(":")[0] != LABELS), None)
        sides = {text: self._side(text) for text in (a, b) if not self._is_file(text)}
        counts_fails = any(side.scale == _SHARE_OF_FAILS for side in sides.values())
        for text in (a, b):
            if text not in sides:
                sides[text] = GraderValues(text, _read_file(text, counts_fails=counts_fails))
        return compare_graders(sides[a], sides[b], weights)

    def _is_file(self, text: str) -> bool:
        return text not in self._project.config.declared_scorers and (
            split_part(Path(text))[0].is_file() or Path(text).suffix in (".csv", ".tsv", ".jsonl", ".xlsx")
        )

    def _parts(self, text: str) -> tuple[str | None, str]:
        run, colon, name = text.partition(":")
        return (
            (run, name)
            if colon and run != LABELS and text not in self._project.config.declared_scorers
            else (self._run, text)
        )

    def _of(self, run: str | None) -> Scored:
        run = run or self._project.runs.default_candidate()
        if run not in self._scored:
            self._scored[run] = scored_run(self._project, run, self._split)
        return self._scored[run]

    def _measure(self, text: str) -> tuple[Scored, Measure]:
        run, name = self._parts(text)
        scored = self._of(run)
        if name not in scored.names:
            raise InputError(
                f"{quoted(name)} is neither a file nor a measure", suggestion(name, [*scored.names, LABELS], "sides")
            )
        return scored, scored.measures[0][name]

    def _side(self, text: str) -> GraderValues:
        run, name = self._parts(text)
        kind, _, author = name.partition(":")
        if kind != LABELS or name in self._project.config.declared_scorers:
            scored, measure = self._measure(text)
            values, states = measure.own_values(), scored.scores[0].states
            trials = trial_rows(measure.among(scored.rows), scored.runs[0].repeats)
            found = {
                _unit(scored, at): value
                for at in trials
                if states[at] == ANSWERED and (value := values[at]) is not None
            }
            return GraderValues(text, found, measure.scale, _notes(scored), _answers(scored), _clusters(scored))
        scored = self._of(run)
        name, scorer = choose_scorer(self._project, scored.runs[0], self._scorer)
        answers = scorer.each_answer(scored.runs[0], scored.dataset, scored.shared)
        keys = {answer.trial: answer.label_key for answer in answers}
        topic = LabelTopic(name, scorer.grades)
        labels = labels_by(self._project.store, scored.runs[0], topic, set(keys.values()), author or None)
        found = {
            _unit(scored, trial): value_of(scorer, labels[key].verdict.grade)
            for trial, key in keys.items()
            if key in labels
        }
        if not found:
            given = f"{author} has given no labels" if author else "nobody has given labels"
            raise InputError(f"{given} for {name} on these answers", f"evalstore review --scorer {name}")
        return GraderValues(text, found, scorer.scale, _notes(scored), _answers(scored), _clusters(scored))

    def _repeats(self, text: str) -> tuple[GraderValues, GraderValues]:
        """The first verdict against the second. One that is unreadable is in neither."""
        scored, measure = self._measure(text)
        if not measure.repeated:
            hint = f"for a judge against itself, give [scorers.{measure.name}] repeats = 2, then: evalstore judge"
            raise InputError(f"{measure.name} has no repeated verdicts, and no second grader was named", hint)
        first, second = (
            {_unit(scored, trial): value for trial, values in measure.repeated if (value := values[at]) is not None}
            for at in (0, 1)
        )
        once = GraderValues(text, first, answers=_answers(scored), clusters=_clusters(scored))
        return once, once._replace(name=f"{text}, asked again", values=second)


def _notes(scored: Scored) -> dict[Unit, list[PersonNote]]:
    return {_unit(scored, trial): own.notes for trial, own in scored.annotations[0].items()}


def _answers(scored: Scored) -> dict[Unit, str]:
    [run] = scored.runs
    if run.repeats == 1 or run.has_only_scores:
        return {}
    keys = answer_keys(run, scored.dataset, set(compress(scored.dataset.ids, scored.shared)))
    return {_unit(scored, trial): key for trial, (_, key) in keys.items()}


def _clusters(scored: Scored) -> dict[str, Hashable]:
    clusters = scored.basis.clusters
    return dict(zip(scored.dataset.ids, clusters, strict=True)) if clusters else {}


def _unit(scored: Scored, trial: int) -> Unit:
    row, place = divmod(trial, scored.runs[0].repeats)
    return scored.dataset.ids[row], place


def _read_file(name: str, *, counts_fails: bool) -> dict[Unit, Value]:
    """`counts_fails` is for a comparison with a measure in which a pass is 0, and a fail 1."""
    parse = partial(_parse_score, counts_fails=counts_fails)
    found: dict[Unit, Value] = {}
    seen = set()
    for batch in by_column(file_source(Path(name), name, ("id", "score"))):
        for column in ("id", "score"):
            if column not in batch:
                raise InputError(
                    f"{name} has no column {column}; it has {', '.join(batch.found())}", "name its columns id and score"
                )
        for index, (case, value) in enumerate(zip(batch.ids("id"), batch.parsed("score", parse), strict=True)):
            if case is None or case in seen:
                raise batch.error(index, f"the id {quoted(case)} is already used" if case else "the row has no id")
            seen.add(case)
            if value is not None:
                found[case, 0] = value
    return found


def _parse_score(value: object, *, counts_fails: bool) -> Value:
    text = as_text(value).strip().casefold()
    with suppress(ValueError):
        number = float(text.replace(",", ".").replace("−", "-"))
        return int(number) if number.is_integer() else number if abs(number) < float("inf") else text
    grade = read_grade(text, None)
    if grade is None:
        return text
    # Only these words say which value is the good one. A "yes" may as well mean that the fault was found.
    return 1 - grade if counts_fails and text.startswith(("pass", "fail")) else grade
