"""The files that `[cases] path` names: by name, by glob, or on Hugging Face."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from evalstore.extras import needing_extra
from evalstore.formats.source import split_part
from evalstore.text import excerpt, naturally
from evalstore_objects import InputError

_HUB = re.compile(r"hf://datasets/([\w.-]+(?:/[\w.-]+)?)@(refs/(?:convert|pr)/[^/]+|[^/]+)/(.+)")


def is_fixed_for_good(path: str) -> bool:
    """Whether it names a Hugging Face data set at a commit, which never changes and need not be fetched again."""
    return bool((found := _HUB.fullmatch(path)) and re.fullmatch("[0-9a-f]{40}", found[2]))


def case_files(root: Path, paths: Sequence[str]) -> dict[str, Path]:
    """The file for each path, glob match and download, by the name that messages give it."""
    files: dict[str, Path] = {}
    for path in paths:
        folder, pattern, prefix = _download(path) if path.startswith("hf://") else (root, path, "")
        is_plain = split_part(folder / pattern)[0].exists() or not re.search(r"[*?\[]", pattern)
        if is_plain:
            names = [pattern]
        else:
            matches = naturally(glob.glob(pattern, root_dir=folder, recursive=True))
            # Excel leaves a ~$ file beside each open workbook.
            names = [name for name in matches if (folder / name).is_file() and "~$" not in name]
        if not names:
            raise InputError(f"no file matches {path}", "paths start at the project's folder")
        files |= {prefix + name: folder / name for name in names}
    return files


def _download(path: str) -> tuple[Path, str, str]:
    """Gives the folder that it is fetched to, the pattern of its files, and the start of their names."""
    found = _HUB.fullmatch(path)
    if not found:
        raise InputError(
            f"{path} does not name a data set, a revision and files", "write hf://datasets/OWNER/NAME@REVISION/FILES"
        )
    with needing_extra(path):
        from huggingface_hub import snapshot_download
    # The Hub's * matches slashes too, and its **/ needs a folder. This fetches no less than the pattern takes on disk.
    fetched = found[3].replace("**/", "*")
    try:
        folder = snapshot_download(found[1], repo_type="dataset", revision=unquote(found[2]), allow_patterns=fetched)
    except Exception as error:  # Its own, and its HTTP library's.
        raise InputError(
            f"{path} cannot be fetched: {excerpt(str(error), 400)}",
            "check the name and the revision; a private data set needs HF_TOKEN",
        ) from None
    return Path(str(folder)), found[3], path.removesuffix(found[3])
