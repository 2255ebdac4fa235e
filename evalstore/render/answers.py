"""The answer in an output, for the lists of cases in a report and in the viewer."""

from evalstore.scorers.measures import Measure
from evalstore.scorers.protocol import SCORERS_VERSION, Scorer
from evalstore.scorers.registry import pure_scorer_of


def extractor_of(measure: Measure, version: int = SCORERS_VERSION) -> Scorer:
    """A scorer that takes the answer from an output as the measure's own does, in that version of the scorers."""
    if version > 1 and measure.option("extract") and (scorer := pure_scorer_of(measure)):
        return scorer
    definition = measure.scorer or {}
    return Scorer(field=definition.get("field"), extract=definition.get("extract"))
