"""Hashes to bytes: immutable objects, chunked tables, atomic writes and locks."""

from evalstore_objects.errors import DamagedObject, EvalstoreError, InputError, MissingObject
from evalstore_objects.objects import Hash, ObjectStore, ObjectWriter, hash_of
from evalstore_objects.partitions import Chunk, Columns, Partitions
from evalstore_objects.tables import Table, TableReader, TableWriter

__all__ = [
    "Chunk",
    "Columns",
    "DamagedObject",
    "EvalstoreError",
    "Hash",
    "InputError",
    "MissingObject",
    "ObjectStore",
    "ObjectWriter",
    "Partitions",
    "Table",
    "TableReader",
    "TableWriter",
    "hash_of",
]
