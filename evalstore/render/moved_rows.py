"""A report's row for a case that moved: the part of the two answers that differs, and the scorer's evidence."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from evalstore.analysis.moves import Move, MovedList
from evalstore.analysis.scored import Scored
from evalstore.analysis.text_diff import differing_excerpts
from evalstore.render.answers import answer_text, extractor_of
from evalstore.render.values.traces import transcript_parts
from evalstore.render.values.words import preview, words_in, words_of
from evalstore.scorers.evidence import PickedTrial, StoredEvidence, picked_trials
from evalstore.scorers.protocol import Scorer
from evalstore.stats.figures import value_texts
from evalstore.text import excerpt


class MovedRow(NamedTuple):
    """Each pair is the baseline's, then the candidate's. `trial_labels` are empty where a run has only one."""

    measure: str
    case: str
    is_critical: bool
    input: str
    expected: str
    values: Sequence[str]
    trial_labels: tuple[str, str]
    answers: tuple[str, str]
    evidence: tuple[str, str]
    # Only of the rows that are explained.
    trials: tuple[PickedTrial, PickedTrial] | None


def moved_rows(pair: Scored, lists: Sequence[MovedList], width: int, explained: int) -> Iterator[MovedRow]:
    """In the order of the store. The first rows of each list are `explained`, and texts are cut to `width`."""
    evidence = list(map(StoredEvidence, pair.scores))
    extractors = {each.measure: extractor_of(pair.measures[0][each.measure], pair.scores[0].version) for each in lists}
    labels = [run.trial_labels if run.repeats > 1 else [""] for run in pair.runs]
    moves: dict[int, list[tuple[str, Move, bool]]] = {}
    for each in lists:
        for at, move in enumerate(each.moves):
            moves.setdefault(move.trials[0] // pair.runs[0].repeats, []).append((each.measure, move, at < explained))
    sides = (_by_case(pair, side, lists, evidence[side]) for side in (0, 1))
    for row, before, after in zip(sorted(moves), *sides, strict=True):
        for name, move, is_explained in moves[row]:
            old, new = before[move.trials[0]], after[move.trials[1]]
            reasons = "", ""
            if is_explained:
                reasons = excerpt(evidence[0].of(name, old), 2 * width), excerpt(evidence[1].of(name, new), 2 * width)
            yield MovedRow(
                measure=name,
                case=move.case,
                is_critical=bool(old.field("critical")),
                input=preview(old.field("input")),
                expected="" if old.field("expected") is None else preview(old.field("expected")),
                values=value_texts(*move.values),
                trial_labels=(labels[0][old.place % len(labels[0])], labels[1][new.place % len(labels[1])]),
                answers=differing_excerpts(*_answers(old, new, extractors[name]), width),
                evidence=reasons,
                trials=(old, new) if is_explained else None,
            )


def _by_case(
    pair: Scored, side: int, lists: Sequence[MovedList], evidence: StoredEvidence
) -> Iterator[dict[int, PickedTrial]]:
    run, places = pair.runs[side], {move.trials[side] for each in lists for move in each.moves}
    # The case is shown from the baseline's trial.
    fields = pair.dataset.columns if side == 0 else evidence.fields(pair.dataset)
    picked = picked_trials(run, pair.dataset, places, evidence.columns, fields)
    for _, trials in groupby(picked, lambda trial: trial.place // run.repeats):
        yield {trial.place: trial for trial in trials}


def _answers(old: PickedTrial, new: PickedTrial, extractor: Scorer) -> tuple[str, str]:
    """What the scorer took from each output. Where that is the same, the outputs, or else the transcripts."""
    answers = answer_text(old.output, old.error, extractor), answer_text(new.output, new.error, extractor)
    if answers[0] != answers[1] or old.error is not None:
        return answers
    if (outputs := (words_of(old.output), words_of(new.output)))[0] != outputs[1]:
        return outputs
    first, second = (words_in(transcript_parts(trial.events or ())) for trial in (old, new))
    return answers if first == second else (first or answers[0], second or answers[1])
