"""What a system read beyond its definition, prompts and code."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

# The state of a file that is not there, a variable that is not set, or a package that is not installed.
ABSENT = ""
# Among `asked`, it stands for every name.
EVERY = "*"


class Reads(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Each mapping goes from a name to its state: a hash, a version, or ABSENT."""

    # By path in the project, and by the pattern of a listing, such as "docs/*".
    files: dict[str, str] = {}
    listings: dict[str, str] = {}
    variables: dict[str, str] = {}
    # Variables that a library asked for. They count once `.env` sets them.
    asked: list[str] = []
    # The packages that it imports, and those that they bring.
    packages: dict[str, str] = {}
    dependencies: dict[str, str] = {}
    # What a function that was passed in holds (its closure, its arguments and its globals), and variables in headers.
    values: dict[str, str] = {}
    # The paths that it writes itself. They are its output, and no part of what it is.
    written: list[str] = []
    # Files that it may be writing, such as databases. Whether it did is known only when the asking ends.
    writable: list[str] = []
    # The programs that it runs, whose own reads cannot be seen.
    programs: list[str] = []
    # The packages and variables are those of a cluster's workers.
    on_cluster: bool = False

    def less_written(self) -> "Reads":
        own = set(self.written)
        return replace(
            self,
            files={path: state for path, state in self.files.items() if path not in own},
            listings={pattern: state for pattern, state in self.listings.items() if not self.writes_in(pattern)},
            written=[],
        )

    def writes_in(self, pattern: str) -> bool:
        """Whether this listing shows a path that it writes, or a folder on the way to one."""
        if "**/" in pattern:
            return any(fnmatchcase(path, pattern.replace("**/", "*")) for path in self.written)
        depth = pattern.count("/") + 1
        return any(fnmatchcase("/".join(path.split("/")[:depth]), pattern) for path in self.written)

    def for_going_on(self) -> "Reads":
        """Less the files that were missing, since supplying one mends an error, and those it may have been writing."""
        files = {path: state for path, state in self.files.items() if state != ABSENT and path not in self.writable}
        return replace(self, files=files)


def merged(parts: Iterable[Reads]) -> Reads:
    """Where two give a name different states, the later stands."""
    whole: dict[str, Any] = {}
    for part in parts:
        for field, value in asdict(part).items():
            if isinstance(value, dict):
                whole.setdefault(field, {}).update(value)
            elif isinstance(value, list):
                whole.setdefault(field, set()).update(value)
            elif value:
                whole[field] = value
    whole |= {field: sorted(value) for field, value in whole.items() if isinstance(value, set)}
    return Reads(**whole)
