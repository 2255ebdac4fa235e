"""A trial's output and transcript as parts, alone or marked against another trial's."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from evalstore.analysis.text_diff import differ_unseen
from evalstore.render.values.differences import compared_transcripts, compared_values, differ
from evalstore.render.values.layout import parts_of
from evalstore.render.values.parts import Part
from evalstore.render.values.shortening import PAGE_CHARACTERS, shortened
from evalstore.render.values.traces import transcript_parts
from evalstore_objects import canonical


class Answered(Protocol):
    @property
    def output(self) -> Any: ...
    @property
    def error(self) -> str | None: ...
    @property
    def events(self) -> Sequence[Any] | None: ...


class TrialParts(NamedTuple):
    """A trial that failed may have no output."""

    output: list[Part]
    transcript: list[Part]


class TrialComparison(NamedTuple):
    """`remark` says what the marks cannot: that there are none, or none that can be seen."""

    sides: tuple[TrialParts, TrialParts]
    has_marks: bool
    remark: str


def trial_parts(trial: Answered, characters: int = PAGE_CHARACTERS) -> TrialParts:
    return _shortened(_output(trial), transcript_parts(trial.events or ()), characters)


def compared_trials(before: Answered, after: Answered, characters: int = PAGE_CHARACTERS) -> TrialComparison:
    remarks, are_answers = [], before.error is None and after.error is None
    outputs = compared_values(before.output, after.output) if are_answers else (_output(before), _output(after))
    if are_answers and not differ(outputs):
        is_same = canonical.same(before.output, after.output)
        remarks.append("The outputs are the same." if is_same else "The outputs differ only in ids, metadata or form.")
    elif type(before.output) is str and type(after.output) is str and differ_unseen(before.output, after.output):
        remarks.append("The outputs differ only in spacing or invisible characters.")
    if before.events and after.events:
        transcripts = compared_transcripts(before.events, after.events)
        if not differ(transcripts):
            remarks.append("The transcripts take the same steps.")
    else:
        transcripts = transcript_parts(before.events or ()), transcript_parts(after.events or ())
    old, new = (_shortened(outputs[side], transcripts[side], characters) for side in (0, 1))
    return TrialComparison((old, new), differ(outputs) or differ(transcripts), " ".join(remarks))


def _output(trial: Answered) -> list[Part]:
    return parts_of(trial.output) if trial.error is None or trial.output is not None else []


def _shortened(output: list[Part], transcript: list[Part], characters: int) -> TrialParts:
    return TrialParts(shortened(output, characters), shortened(transcript, characters))
