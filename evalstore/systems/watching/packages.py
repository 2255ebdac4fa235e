"""The installed packages: their versions, which of them an import leads to, and what each requires."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from evalstore.plugins import OUR_PACKAGES, is_installed, places_of, working_copy_hash
from evalstore.systems.watching.reads import ABSENT

_VERSION = re.compile(r"^Version: *(\S+)", re.MULTILINE)
# Those of an extra count only once they are imported.
_REQUIRED = re.compile(r"^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)", re.MULTILINE)
_TOP_LEVEL = re.compile(r"\n(\w+)[/.]")
_COMMIT = re.compile(r'"commit_id": *"(\w{12})')
_WORKING_COPY = "code "


class Environment(Struct, frozen=True):
    python: str
    platform: str
    packages: dict[str, str]


def current_environment() -> Environment:
    import platform  # Slow to import.

    packages = {name: _version_in_name(folder) for name, folder in Packages().folders.items()}
    return Environment(platform.python_version(), f"{sys.platform}-{platform.machine()}", packages)


def combined(environments: list[Environment]) -> Environment:
    """Where a cluster's workers differ, every version is named."""

    def all_of(values: Iterable[str]) -> str:
        return " and ".join(sorted(set(values)))

    names = sorted({name for each in environments for name in each.packages})
    packages = {name: all_of(each.packages.get(name, "none") for each in environments) for name in names}
    return Environment(
        all_of(each.python for each in environments), all_of(each.platform for each in environments), packages
    )


class Packages:
    """As they are on `sys.path` when first asked for. It takes a small part of importlib.metadata's time."""

    @cached_property
    def folders(self) -> dict[str, Path]:
        """The folder of each one's metadata."""
        found: dict[str, Path] = {}
        for folder in filter(os.path.isdir, sys.path):
            for entry in sorted(os.listdir(folder)):
                if entry.endswith(".dist-info"):
                    found.setdefault(entry.partition("-")[0].lower(), Path(folder, entry))
        return found

    @cached_property
    def _by_normal_name(self) -> dict[str, Path]:
        """With those in the older form, as a system's package manager installs them."""
        homes = [Path(folder) for folder in reversed(sys.path) if is_installed(folder)]
        older = {_normal(each.stem.partition("-")[0]): each for home in homes for each in home.glob("*.egg-info")}
        return older | {_normal(name): folder for name, folder in self.folders.items()}

    def providing(self, module: str) -> list[str]:
        """The packages that have this top-level module. Most are named after it, which spares reading every list."""
        namesake = self._by_normal_name.get(_normal(module))
        if namesake and f"\n{module}/__init__.py," in _text(namesake / "RECORD"):
            return [_normal(module)]
        found = [name for name, folder in self._by_normal_name.items() if module in _modules_in(folder)]
        return [_normal(module)] if namesake and not found else found

    def version(self, name: str) -> str:
        folder = self._by_normal_name.get(name)
        if folder is None:
            return ABSENT
        stated = _VERSION.search(_text(folder / "METADATA") or _text(folder / "PKG-INFO"))
        version = stated[1] if stated else _version_in_name(folder)
        # One that is installed from git keeps its version from commit to commit.
        commit = _COMMIT.search(_text(folder / "direct_url.json"))
        return f"{version} at {commit[1]}" if commit else version

    def behind(self, module: str) -> dict[str, str]:
        """The state of each package that importing this top-level module loads.

        Code that no installed version stands for, as with an editable install, is hashed.
        """
        places, names = places_of(module), self.providing(module)
        states = {name: self.version(name) for name in names}
        homes = {self._by_normal_name[name].parent for name in names}
        if places and not (names and all(is_installed(str(place)) or place.parent in homes for place in places)):
            states[module] = _WORKING_COPY + working_copy_hash(module)[:12]
        return states or {module: ABSENT}

    def state(self, name: str, recorded: str) -> str:
        """The state now of what `behind` gave this state."""
        if recorded.startswith(_WORKING_COPY):
            return self.behind(name).get(name, ABSENT)
        if recorded == ABSENT:
            return ", ".join(map(self.version, self.providing(name)))
        return self.version(name)

    def required_by(self, names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
        """The versions of all that these require, directly or not, less the `known` and what only they require."""
        waiting = list(names)
        seen, found = {*waiting, *known, *OUR_PACKAGES}, {}
        while waiting:
            if folder := self._by_normal_name.get(_normal(waiting.pop())):
                for name in {*map(_normal, _REQUIRED.findall(_text(folder / "METADATA")))} - seen:
                    seen.add(name)
                    if version := self.version(name):
                        found[name] = version
                        waiting.append(name)
        return found


@cache
def _modules_in(folder: Path) -> frozenset[str]:
    return frozenset((*_TOP_LEVEL.findall("\n" + _text(folder / "RECORD")), *_text(folder / "top_level.txt").split()))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _version_in_name(folder: Path) -> str:
    return folder.name.removesuffix(".dist-info").partition("-")[2]


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8", "replace")
    return ""
