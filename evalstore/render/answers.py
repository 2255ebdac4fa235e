"""The answer in an output, for the lists of cases in a report and in the viewer."""

from typing import Any

from evalstore.render.values.words import words_of
from evalstore.scorers.checks import NO_MATCH
from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import SCORERS_VERSION, Scorer
from evalstore.scorers.registry import pure_scorer_of

NO_MATCH_TEXT = "(no match)"


def extractor_of(measure: Measure, version: int = SCORERS_VERSION) -> Scorer:
    """A scorer that takes the answer from an output as the measure's own does, in that version of the scorers."""
    if version > 1 and measure.option("extract") and (scorer := pure_scorer_of(measure)):
        return scorer
    definition = measure.scorer or {}
    return Scorer(field=definition.get("field"), extract=definition.get("extract"))


def answer_text(output: Any, error: str | None, extractor: Scorer) -> str:
    """A trial's error, or else what the extractor takes from its output, in words."""
    if error is not None:
        return f"error: {error}"
    [answer] = extractor.answers([output])
    return NO_MATCH_TEXT if answer is NO_MATCH else words_of(answer)
