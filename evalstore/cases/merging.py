"""The cases of several datasets as one."""

from collections.abc import Sequence

from evalstore.cases.dataset import Dataset
from evalstore_objects import InputError, ObjectStore, Partitions


def merged(objects: ObjectStore, datasets: Sequence[Dataset]) -> Dataset:
    """A dataset with the cases of them all. Where several have an id, the last one's case stands."""
    digests = {dataset.table.table.columns["id"].digest for dataset in datasets}
    if len(digests) == 1 or set(datasets[-1].ids).issuperset(case for each in datasets[:-1] for case in each.ids):
        return datasets[-1]
    from evalstore.cases.loading import write_dataset  # Brings the readers, which are slow to import.

    seen: set[str] = set()
    with objects.writing() as writer, Partitions() as cases:
        for dataset in reversed(datasets):
            for chunk in dataset.select([case not in seen for case in dataset.ids], dataset.columns):
                cases.add(chunk)
            seen.update(dataset.ids)
        attachments = {path: name for dataset in datasets for path, name in dataset.record.attachments.items()}
        name = write_dataset(writer, cases, {}, attachments, InputError)
    return Dataset(objects, name)
