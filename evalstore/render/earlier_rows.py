"""What only the first layout of a report has. Its pins are rebuilt byte for byte, so these cannot change."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any, NamedTuple

from evalstore.analysis.diff import Reply, replies
from evalstore.analysis.figures import MeasureScore
from evalstore.analysis.scored import Scored
from evalstore.render.answers import extractor_of
from evalstore.scorers.checks import NO_MATCH
from evalstore.scorers.protocol import Scorer
from evalstore.stats.figures import figure
from evalstore.store.attachments import MARK
from evalstore.store.trees import fixture_of
from evalstore.text import as_text, excerpt, some


class MovedCase(NamedTuple):
    """The values and the answers are the baseline's, then the candidate's."""

    case: str
    is_critical: bool
    input: str
    expected: str
    values: tuple[str, str]
    answers: tuple[str, str]


def plain_figure(score: MeasureScore) -> str:
    """A share as a percentage, for readers who skip the tables."""
    return figure(score.mean) if score.passed is None or score.mean is None else f"{score.mean:.1%}"


def moved_cases(pair: Scored, cases: Mapping[str, Collection[str]]) -> dict[str, dict[str, MovedCase]]:
    """Takes case ids by measure, and gives their rows by measure and id, in one pass over the texts."""
    values = {name: _values_by_case(pair, name, ids) for name, ids in cases.items()}
    extractors = {name: extractor_of(pair.measures[0][name], pair.scores[0].version) for name in cases}
    wanted = set[str]().union(*cases.values())
    chunks = pair.dataset.select(list(map(wanted.__contains__, pair.dataset.ids)), ("input", "expected", "critical"))
    case_rows = (row for chunk in chunks for row in zip(*chunk.values(), strict=True))
    moved: dict[str, dict[str, MovedCase]] = {name: {} for name in cases}
    for both, (given, expected, critical) in zip(replies(pair, wanted), case_rows, strict=True):
        about = both.case, bool(critical), _gist(given), "" if expected is None else _gist(expected)
        for name, extractor in extractors.items():
            if both.case in values[name]:
                old, new = values[name].pop(both.case)
                answers = _answer_text(both.baseline, extractor), _answer_text(both.candidate, extractor)
                moved[name][both.case] = MovedCase(*about, (f"{old:.3g}", f"{new:.3g}"), answers)
    return moved


def _values_by_case(pair: Scored, measure: str, cases: Collection[str]) -> dict[str, tuple[float, ...]]:
    """The baseline's value and the candidate's."""
    ids = pair.dataset.ids
    rows = list(compress(range(len(ids)), map(set(cases).__contains__, ids)))
    values = zip(*(sample.per_case() for sample in pair.samples(measure, rows)), strict=True)
    return dict(zip(map(ids.__getitem__, rows), values, strict=True))


def _answer_text(trials: list[Reply], extractor: Scorer) -> str:
    """The different answers among a case's trials."""
    answers = (f"error: {reply.error}" if reply.error else extractor.answers([reply.output])[0] for reply in trials)
    texts = ("(no match)" if answer is NO_MATCH else _gist(answer) for answer in answers)
    return some(list(dict.fromkeys(texts)), 3, " / ")


def _gist(value: Any) -> str:
    """One line, with what a reader looks for first in a chat, a task or an agent's output."""
    return excerpt(_words_of(value), 160)


def _words_of(value: Any) -> str:
    match value:
        case [*_, {"role": _, "content": said}]:
            return _words_of(said)
        case {"changes": dict(changes), "diff": _}:
            files, message = some(list(changes), 3) or "nothing", _words_of(value.get("message") or "")
            return f"changed {files}; {message}".removesuffix("; ")
        case {"prompt": prompt} if fixture_of(value):
            return _words_of(prompt)
        case dict() if MARK in value:
            return as_text(value[MARK])
        case dict() if value:
            return "; ".join(f"{key}: {_words_of(inner)}" for key, inner in value.items())
    return as_text(value)
