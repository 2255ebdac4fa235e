"""What a run will ask: the selected cases, less what a journal or an earlier run has answered."""

import heapq
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec

from evalstore.cases.dataset import Dataset
from evalstore.cases.fields import ALL, HOLDOUT
from evalstore.project.run_names import resolve_run
from evalstore.project.workspace import Workspace
from evalstore.runner.journal import input_key, read_lines
from evalstore.runs.benchmarks import FEWEST_RUNS
from evalstore.runs.record import MAX_REPEATS, Run
from evalstore.runs.reuse import reason_not_to_reuse, reusable_lines
from evalstore.runs.unfinished import RunHeader, Selection, find_resumable
from evalstore.store.trees import TREE, parents_of
from evalstore.systems.calls import Question
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.snapshot import project_path
from evalstore.text import natural_key, quoted
from evalstore_objects import Hash, InputError


class DryRun(msgspec.Struct, frozen=True, kw_only=True):
    system: str
    split: str
    cases: int
    repeats: int
    resumed: int
    reused: int
    calls: int
    # The first case that would be asked, in the natural order of ids.
    case: str | None
    request: dict[str, Any] | None
    notes: list[str]


class Plan:
    """Making one calls no system, and finds every question that no request can be made from."""

    def __init__(self, space: Workspace, loaded: LoadedSystem, selection: Selection, *, resume: bool) -> None:
        self.dataset, self.loaded = space.dataset(), loaded
        self.notes: list[str] = []
        self.earlier: tuple[Path, RunHeader] | None = (
            find_resumable(space.store, loaded, selection.at) if resume else None
        )
        if self.earlier:
            selection = selection.over(self.earlier[1].selection)
        elif resume:
            self.notes.append(f"{loaded.name} has no unfinished run, so this is a new one")
        self.parent: Run | None = None
        self.selection = selection = self._with_parent(space, selection)
        fewest = FEWEST_RUNS if loaded.system.benchmark else 1
        self.repeats = fewest if selection.repeats is None else selection.repeats
        if not fewest <= self.repeats <= MAX_REPEATS or (selection.limit is not None and selection.limit < 1):
            raise InputError(
                f"repeats must be from {fewest} to {MAX_REPEATS:,}, and a limit at least 1",
                "change --repeats or --limit",
            )
        self.asked, self.split = _select(self.dataset, selection)
        self.total = sum(self.asked) * self.repeats
        self.partial = selection.limit is not None or selection.cases is not None
        self.ref = selection.ref or (None if self.partial else loaded.name)
        if self.ref:
            space.store.check_ref_name(self.ref)
        if loaded.system.agent:
            _check_bundle(space, loaded)
        if check := loaded.caller.check:
            for question in self.questions(repeats=1):
                check(question)
        self._read_journal()

    def _with_parent(self, space: Workspace, selection: Selection) -> Selection:
        named = selection.retry or selection.reuse
        if named is None:
            return selection
        run = resolve_run(space, named)
        reason = reason_not_to_reuse(run, self.loaded, needs_version=not selection.retry)
        if reason and selection.retry:
            raise InputError(f"the errors of {run.id} cannot be asked again: {reason}", "make a new run")
        if reason:
            self.notes.append(f"nothing is reused from {run.id}: {reason}")
            return msgspec.structs.replace(selection, reuse=None)
        self.parent = run
        if not selection.retry:
            return msgspec.structs.replace(selection, reuse=run.id)
        if "error" not in run.outputs:
            raise InputError(f"{run.id} has no errors to ask again", "see its score with `evalstore score`")
        own = Selection(
            split=None if run.record.split == f"all but {HOLDOUT}" else run.record.split,
            repeats=run.repeats,
            cases=list(compress(run.dataset.ids, run.asked())) if run.record.partial else None,
            ref=named if space.store.refs.get(named) else None,
        )
        return msgspec.structs.replace(selection.over(own), retry=run.id)

    def questions(self, repeats: int | None = None) -> Iterator[Question]:
        trials = range(1, (repeats or self.repeats) + 1)
        for chunk in self.dataset.select(self.asked, ("id", "input")):
            for case, value in zip(chunk["id"], chunk["input"], strict=True):
                key = input_key(value)
                for trial in trials:
                    yield Question(case, trial, value, key)

    def _read_journal(self) -> None:
        """An earlier answer counts only for the same id, input and trial. A server's failure to answer is none."""
        self.late_modules: dict[str, Hash] = {}
        self.failed_before: set[tuple[str, int]] = set()
        self.earlier_lines, self.spent, self.has_answers = 0, 0.0, bool(self.parent)
        lines: dict[tuple[str, int, str], int] = {}
        refused = set()
        for batch in read_lines(self.earlier[0]) if self.earlier else ():
            for number, line in enumerate(batch, self.earlier_lines):
                if "module" in line:
                    self.late_modules[line["module"]] = line["hash"]
                elif line.get("fault") == "network":
                    self.failed_before.add((line["id"], line["trial"]))
                else:
                    lines[line["id"], line["trial"], line["input"]] = number
                    self.spent += 0 if line.get("reused") else line.get("cost", 0)
                    self.has_answers |= "fault" not in line
                    refused.update([number] * ("fault" in line))
            self.earlier_lines += len(batch)
        found = ((each[:2], lines.get((each.case, each.trial, each.input_key))) for each in self.questions() if lines)
        # The number of the line that answers each trial. Refusals stand once the server has answered anything.
        self.kept = {
            trial: number
            for trial, number in (found if lines else ())
            if number is not None and (self.has_answers or number not in refused)
        }
        self.settled = set(self.kept)

    def take_over(self) -> Iterator[dict[str, Any]]:
        """The parent's answers that are still open, as journal lines. Each is settled as it is given."""
        if self.parent:
            inputs = {question.case: question.input_key for question in self.questions(repeats=1)}
            for line in reusable_lines(self.parent, inputs, self.repeats):
                if (trial := (line["id"], line["trial"])) not in self.settled:
                    self.settled.add(trial)
                    yield line

    def open_questions(self) -> Iterator[Question]:
        questions = self.questions()
        return (each for each in questions if each[:2] not in self.settled) if self.settled else questions

    def calls(self) -> int:
        """It settles nothing."""
        inputs = {question.case: question.input_key for question in self.questions(repeats=1)} if self.parent else {}
        reusable = reusable_lines(self.parent, inputs, self.repeats) if self.parent else ()
        return self.total - len(self.settled.union((line["id"], line["trial"]) for line in reusable))

    def dry_run(self) -> DryRun:
        reused = sum(1 for _ in self.take_over())
        first = min(self.open_questions(), key=lambda question: natural_key(question.case), default=None)
        return DryRun(
            system=self.loaded.name,
            split=self.split,
            cases=sum(self.asked),
            repeats=self.repeats,
            resumed=len(self.kept),
            reused=reused,
            calls=self.total - len(self.settled),
            case=first.case if first else None,
            request=self.loaded.caller.preview(first) if first else None,
            notes=self.notes,
        )


def _check_bundle(space: Workspace, loaded: LoadedSystem) -> None:
    """An agent can read its own files, so they must hold no labels and no hidden tests."""
    marks = space.dataset().table.column("tests")
    secret = {mark[TREE] for mark in marks if isinstance(mark, dict) and TREE in mark}
    secret.update(project_path(space.root, path) for path in space.local_files().values())
    for path in loaded.prompt.files | loaded.code.files:
        if not secret.isdisjoint((path, *parents_of(path))):
            raise InputError(
                f"the agent {loaded.name} could read {path}, which holds labels or hidden tests",
                "take it out of its files",
            )


def _select(dataset: Dataset, selection: Selection) -> tuple[list[bool], str]:
    """A flag for each case that is to be asked, and the name of the split."""
    splits = dataset.splits_for(selection.split)
    asked, split = dataset.flags(splits), dataset.describe(splits)
    if selection.cases is None and selection.limit is None:
        return asked, split
    chosen = set(compress(dataset.ids, asked))
    # An id that has a comma of its own is taken whole.
    named = [case for given in selection.cases or () for case in ([given] if given in chosen else given.split(","))]
    for case in named:
        if case not in chosen:
            hint = f"add --split {ALL}" if case in dataset.ids else "list the ids with `evalstore cases --dump`"
            raise InputError(f"there is no case {quoted(case)} in {split}", hint)
    chosen = set(heapq.nsmallest(selection.limit or len(chosen), set(named or chosen), key=natural_key))
    return [case in chosen for case in dataset.ids], split
