"""`tag`: a person's tags, note and class on a run's answer."""

import getpass
from collections.abc import Mapping, Sequence

from msgspec import Struct

from evalstore.process.git import git
from evalstore.project.case_names import trial_place, unknown_case
from evalstore.project.opened import OpenProject
from evalstore.runs.notes import Tagging
from evalstore.runs.record import Run
from evalstore.scorers.tags import Annotation, StoredAnnotations, add_taggings, answer_keys, tag_name
from evalstore.text import quoted, some, suggestion, tidy
from evalstore_objects import InputError


class TagChange(Struct, frozen=True):
    """What is None stays as it is. An empty `note` or `failure_class` removes it."""

    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    note: str | None = None
    failure_class: str | None = None

    def __bool__(self) -> bool:
        return bool(self.add or self.remove) or self.note is not None or self.failure_class is not None

    @classmethod
    def between(cls, before: Sequence[str], after: Sequence[str], note: str | None = None) -> "TagChange":
        """From the tags that a person was shown to those that they left. One given meanwhile is not touched."""
        return cls([tag for tag in after if tag not in before], [tag for tag in before if tag not in after], note)


def author_or_user(project: OpenProject, author: str | None) -> str:
    return author or (git(project.root, "config", "user.name") or "").strip() or getpass.getuser()


def save_tags(project: OpenProject, run: Run, changes: Mapping[tuple[str, str], TagChange], author: str) -> None:
    """A change for each answer, by its case and its key. It is on disk when this returns."""
    if project.store.is_scratch:
        raise InputError(
            "a log that is read from its path cannot keep tags", "import it first, with `evalstore import`"
        )
    taggings = {}
    with project.environment() as redactor:
        for (case, key), change in changes.items():
            added, removed = (
                tuple(tag_name(redactor.redact(tag)) for tag in own) for own in (change.add, change.remove)
            )
            if both := sorted(set(added) & set(removed)):
                raise InputError(f"{some(both)} cannot be both added and removed", "leave out one of them")
            note = change.note and redactor.redact(change.note.strip())
            given = change.failure_class and tag_name(redactor.redact(change.failure_class), "class")
            if change:
                taggings[key] = Tagging(case, author, "", added, removed, note, given)
    add_taggings(project.store, run, taggings)


def tag_answer(
    project: OpenProject, run: Run, case: str, change: TagChange, trial: str | int | None, author: str | None
) -> Annotation:
    """Of the trial with this label, or of every trial if all gave one answer. It gives what stands afterwards."""
    case = tidy(case)
    key = _key_of(project, run, case, trial)
    standing = StoredAnnotations(project.store).of(key)
    if not change:
        return standing
    for tag in map(tag_name, change.remove):
        if tag not in standing.tags:
            raise InputError(f"the answer to {case} has no tag {quoted(tag)}", suggestion(tag, standing.tags, "tags"))
    classes = {name: None for scorer in project.config.classifiers.values() for name in scorer.described_classes}
    if classes and change.failure_class and (given := tag_name(change.failure_class, "class")) not in classes:
        raise InputError(f"there is no class {quoted(given)}", suggestion(given, classes, "classes"))
    save_tags(project, run, {(case, key): change}, author_or_user(project, author))
    return StoredAnnotations(project.store).of(key)


def _key_of(project: OpenProject, run: Run, case: str, trial: str | int | None) -> str:
    dataset = project.cases.for_run(run)
    keys = [key for _, key in answer_keys(run, dataset, {case}).values()]
    if not keys and dataset.case(case):
        raise InputError(
            f"{run.id} has no answer to the case {quoted(case)} as it is now",
            "run the system again, or name another run",
        )
    if not keys:
        raise unknown_case(case, dataset)
    if trial is None:
        if len(set(keys)) > 1:
            raise InputError(f"the case has {len(set(keys))} different answers", "name one with --trial")
        return keys[0]
    return keys[trial_place(run, trial)]
