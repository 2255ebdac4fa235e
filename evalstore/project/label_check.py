"""Finds the labels that a scorer cannot use, before any call is paid for."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress

from evalstore.cases.dataset import Dataset
from evalstore.scorers.protocol import SCORERS_VERSION, Scorer
from evalstore.scorers.selection import case_fields
from evalstore.text import counted, naturally, quoted, some
from evalstore_objects import InputError, hash_of

_MOST_LISTED = 10


def check_labels(scorers: Mapping[str, Scorer], dataset: Dataset, asked: list[bool]) -> None:
    """Raises InputError for the unusable labels of the `asked` cases, with each scorer that has any."""
    if problems := list(_problems(scorers, dataset, asked)):
        raise InputError("\n".join(each.message for each in problems), "\n".join(str(each.hint) for each in problems))


def label_notes(scorers: Mapping[str, Scorer], dataset: Dataset) -> list[str]:
    """The same for all of the cases, where nothing is about to be paid for."""
    return [f"{each.message}\n{each.hint}" for each in _problems(scorers, dataset, [True] * len(dataset))]


def _problems(scorers: Mapping[str, Scorer], dataset: Dataset, asked: list[bool]) -> Iterator[InputError]:
    for name, scorer in scorers.items():
        if scorer.mode == "pure":
            inputs = partial(_inputs, scorer, asked)
            found = dataset.remembered(inputs, dict[str, list[str]], partial(_unusable, scorer, dataset, asked), 100)
        else:
            found = _unusable(scorer, dataset, asked)
        if found:
            first, *others = naturally(found)
            cause, hint = found[first]
            problem = f"the scorer {name} cannot use the label of the case {quoted(first)}: {cause}"
            if others:
                problem += f"; nor those of {counted(len(others), 'more case')}: {some(others, _MOST_LISTED)}"
            if len(found) > sum(asked) / 2 and "type = " not in hint:
                hint += _other_scorer(scorer, dataset, asked)
            yield InputError(problem, f"[scorers.{name}]: {hint}")


def _inputs(scorer: Scorer, asked: list[bool]) -> list[object]:
    return ["labels", SCORERS_VERSION, scorer.definition(), hash_of("flags", bytes(asked))]


def _unusable(scorer: Scorer, dataset: Dataset, asked: list[bool]) -> dict[str, list[str]]:
    """The cause and the hint, by case."""
    columns = case_fields(dataset, [scorer]) if scorer.mode == "pure" else dataset.columns
    return {
        cases["id"][row]: [cause, hint]
        for cases in dataset.select(asked, {"id", *columns})
        for row, cause, hint in scorer.unusable_labels(cases)
    }


def _other_scorer(scorer: Scorer, dataset: Dataset, asked: list[bool]) -> str:
    """Where most labels do not suit a scorer, it is the scorer that is wrong."""
    from evalstore.project.first_scorer import (  # Brings every reader of chats and columns.
        are_small_numbers,
        objection,
        scorers_for,
    )

    field = getattr(scorer, "against", "expected")
    labels = [label for label in compress(dataset.values(field), asked) if label is not None]
    if are_small_numbers(labels):  # They may be indexes, which `number` would take for answers.
        return ""
    for proposal in scorers_for(labels):
        if objection(proposal, dataset, field) is None:
            return "; or use a scorer that suits these labels:\n" + proposal.table().partition("\n")[2].rstrip()
    return ""
