"""Finds the project's folder and its store."""

import os
from pathlib import Path

from evalstore.project.config import FILE_NAME
from evalstore.store.store import STORE_NAME


def find_root(start: Path) -> Path | None:
    """The nearest folder upward with a project; failing that, with a store that the Python API made."""
    folders = (start, *start.parents)
    projects = (folder for folder in folders if (folder / FILE_NAME).is_file())
    return next(projects, None) or next((folder for folder in folders if (folder / STORE_NAME).is_dir()), None)


def store_folder(root: Path) -> Path:
    return Path(os.path.abspath(os.environ.get("EVALSTORE_DIR") or root / STORE_NAME))
