"""What is to be said of graded measures: what is awaited, what was overruled, and what people's labels make of them."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from evalstore.analysis.figures import Corrected, MeasureDiff, MeasureScore
from evalstore.analysis.samples import Sample, known_in_all
from evalstore.analysis.scored import Scored
from evalstore.scorers.alignment import ANSWERED
from evalstore.scorers.labels import draw_rank
from evalstore.scorers.measures import Measure
from evalstore.stats.correction import corrected_mean, widened_for_clusters

FEWEST_TO_CORRECT = 10


def awaited_commands(scored: Scored, names: Sequence[str] = ()) -> list[str]:
    """Those that get the missing verdicts and labels."""
    commands = (
        command_for(scored, names[side] if names else run.id, measure)
        for side, (run, scores) in enumerate(zip(scored.runs, scored.scores, strict=True))
        for measure in scores.measures
        if not measure.is_combined and any(scored.shared[trial // scores.repeats] for trial in measure.awaited)
    )
    return list(dict.fromkeys(commands))


def command_for(scored: Scored, run: str, measure: Measure, *, review: bool = False) -> str:
    if measure.found_by != "person" and not review:
        return shlex.join(["evalstore", "judge", run])
    split = ["--split", scored.split] if scored.has_holdout else []
    return shlex.join(["evalstore", "review", run, "--scorer", measure.name, *split])


def corrected_score(scored: Scored, name: str, score: MeasureScore, side: int = 0) -> MeasureScore:
    if not scored.measures[side][name].labels:
        return score
    return replace(score, corrected=_corrected([scored.samples(name)[side]], scored))


def corrected_diff(pair: Scored, name: str, diff: MeasureDiff) -> MeasureDiff:
    if not any(own[name].labels for own in pair.measures):
        return diff
    return replace(
        diff,
        baseline_score=corrected_score(pair, name, diff.baseline_score, 0),
        candidate_score=corrected_score(pair, name, diff.candidate_score, 1),
        corrected=_corrected(pair.samples(name), pair),
    )


def _corrected(samples: Sequence[Sample], scored: Scored) -> Corrected | None:
    """The mean of one sample, or the difference of two, as people would have graded it."""
    samples, ids, clusters = known_in_all(list(map(_unswayed, samples))), scored.dataset.ids, scored.basis.clusters
    scale = samples[0].scale
    judged = [taken.per_case() for taken in samples]
    labelled = [_drawn(taken) for taken in samples]
    drawn = []
    # A case that was skipped may have been a hard one, so the sample ends at the first gap.
    for place in sorted(range(len(judged[0])), key=lambda place: draw_rank(ids[samples[0].rows[place]])):
        if not all(place in own for own in labelled):
            break
        drawn.append(place)
    if len(drawn) < FEWEST_TO_CORRECT:
        return None
    values, labels, low, high = judged[-1], [labelled[-1][place] for place in drawn], scale.low, scale.high
    if len(samples) > 1:
        values = [new - old for old, new in zip(*judged, strict=True)]
        labels = [label - labelled[0][place] for label, place in zip(labels, drawn, strict=True)]
        low, high = low - high, high - low
    pairs = [(values[place], label) for place, label in zip(drawn, labels, strict=True)]
    value, interval = corrected_mean(values, pairs, low, high)
    if clusters:
        own = [clusters[row] for row in samples[0].rows]
        interval = widened_for_clusters(interval, values, dict(zip(drawn, labels, strict=True)), own, low, high)
    return Corrected(value, interval, len(drawn))


def _unswayed(taken: Sample) -> Sample:
    """The judge's own values: overruling it on the sample would hide its bias on the rest."""
    values, repeats = taken.measure.own_values(), taken.repeats
    return replace(taken, values=[values[row * repeats + trial] for row in taken.rows for trial in range(repeats)])


def _drawn(taken: Sample) -> dict[int, float]:
    """People's mean for each case whose every answer has a drawn label, by its place in the sample."""
    labels = {trial: value for trial, value, is_drawn in taken.measure.labels if is_drawn}
    found, repeats = {}, taken.repeats
    for place, row in enumerate(taken.rows):
        values = [
            labels.get(row * repeats + trial)
            if taken.states[place * repeats + trial] == ANSWERED
            else taken.scale.worst
            for trial in range(repeats)
        ]
        if None not in values:
            found[place] = sum(filter(None, values)) / repeats
    return found
