"""Registries of scorers, kinds of system, providers and importers, which other packages add to by entry points."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from evalstore.text import excerpt
from evalstore_objects import EvalstoreError, Hash, InputError, canonical, hash_of
from evalstore_objects.objects import hash_of_file

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")

# These never count as a project's or a plug-in's code, even in an editable install.
OUR_PACKAGES = ("evalstore", "evalstore_cli", "evalstore_objects", "evalstore_refs", "__main__")
_IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from +(\w[\w.]*) +import\b|import +(.+))", re.MULTILINE)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# The hash of each plug-in's file when this process first loaded it. Python goes on running that code after an edit.
_loaded_files: dict[Path, Hash] = {}


class Registry(Generic[T]):
    """A built-in name comes first, so that no plug-in changes what it means. A plug-in is imported when it is used.

    `is_valid` tells whether a plug-in is what the group takes, and `expected` says what that is.
    """

    def __init__(self, group: str, built_in: Mapping[str, T], is_valid: Callable[[Any], bool], expected: str) -> None:
        self.group, self.built_in = group, built_in
        self._is_valid, self._expected = is_valid, expected

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self.entry_points

    def __getitem__(self, name: str) -> T:
        return self.built_in[name] if name in self.built_in else self._load(name)

    def names(self) -> list[str]:
        return [*self.built_in, *self.entry_points]

    @cached_property
    def entry_points(self) -> "dict[str, list[EntryPoint]]":
        """The installed plug-ins by name. A name has several where two packages claim it."""
        from importlib.metadata import entry_points  # Slow to import, and most projects use only built-in names.

        try:
            entries = sorted(entry_points(group=self.group), key=lambda entry: (entry.name, entry.value))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the plug-ins cannot be listed, because a package's entry_points.txt is damaged: {error}",
                "install that package again",
            ) from None
        found: dict[str, list[EntryPoint]] = {}
        for entry in entries:
            if entry.name not in self.built_in:
                found.setdefault(entry.name, []).append(entry)
        return found

    def may_have_plugins(self) -> bool:
        """False where no package on `sys.path` mentions the group. It takes a tenth of the time of `entry_points`."""
        if any(map(os.path.isfile, sys.path)):
            return True  # A zip file, which only importlib.metadata looks into.
        for folder in sys.path:
            for listing in Path(folder).glob("*-info/entry_points.txt"):
                with suppress(OSError):
                    if self.group.encode() in listing.read_bytes():
                        return True
        return False

    def identity(self, name: str) -> str | None:
        """A plug-in's package, its version and a hash of its files, found without importing it.

        None for a name that is built in or unknown.
        """
        if name in self.built_in or name not in self.entry_points:
            return None
        entry = self._entry(name)
        with self.guard(name, "cannot be read"):
            hashes = {path: hash_of_file("file", file) for path, file in _files_of(entry).items()}
            package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module
        return f"{package}, code {hash_of('plugin', canonical.encode([entry.value, hashes]))[:12]}"

    @contextmanager
    def guard(self, name: str, failure: str, hint: str = "fix or uninstall its package") -> Iterator[None]:
        """Turns what a plug-in's code raises into an error that names the plug-in. Its own InputError passes."""
        try:
            yield
        except EvalstoreError:
            raise
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {excerpt(str(error), 400)}".removesuffix(": ")
            raise InputError(f"{self._subject(name)} {failure}: {cause}", hint) from None

    def _subject(self, name: str) -> str:
        return f"the plug-in {name} ({self.entry_points[name][0].value}) in {self.group}"

    def _entry(self, name: str) -> "EntryPoint":
        entry, *rivals = self.entry_points[name]
        if rivals:
            raise InputError(
                f"{self._subject(name)} has the same name as {rivals[0].value}", "uninstall one of their packages"
            )
        return entry

    def _load(self, name: str) -> T:
        entry = self._entry(name)
        with self.guard(name, "cannot be imported"):
            files = {file: hash_of_file("file", file) for file in _files_of(entry).values()}
            for file, current in files.items():
                if entry.module in sys.modules and _loaded_files.get(file, current) != current:
                    raise InputError(
                        f"{self._subject(name)} has changed since it was imported: {file}", "restart this process"
                    )
                _remove_stale_bytecode(file)
            plugin: T = entry.load()
            is_valid = self._is_valid(plugin)
        for file, current in files.items():
            _loaded_files.setdefault(file, current)
        if not is_valid:
            raise InputError(f"{self._subject(name)} is not {self._expected}", "see docs/plugins.md")
        return plugin


def _files_of(entry: "EntryPoint") -> dict[str, Path]:
    """The code and data of a plug-in's package, by their paths below the folder that they are imported from."""
    top = entry.module.partition(".")[0]
    places = places_of(top)
    installed = {}
    if entry.dist:
        for path in entry.dist.files or ():
            if _is_content(path.parts) and not path.parts[0].endswith("-info"):
                installed[path.as_posix()] = Path(os.path.abspath(str(path.locate())))
    # An editable install lists only a pointer to its working copy, and an egg-info's list may be out of date.
    is_copied = entry.dist and entry.dist.read_text("RECORD")
    if is_copied and any(file.is_relative_to(place) for place in places for file in installed.values()):
        return {path: file for path, file in installed.items() if file.is_file()}
    return _working_copy(top)


def _working_copy(top: str) -> dict[str, Path]:
    """The files of a top-level module or package, and of each one that it imports and that is not installed."""
    files = {}
    seen, waiting = {top, *OUR_PACKAGES, *sys.stdlib_module_names}, places_of(top)
    while waiting:
        place = waiting.pop()
        for file in place.rglob("*") if place.is_dir() else [place]:
            path = file.relative_to(place.parent)
            if not _is_content(path.parts) or not file.is_file():
                continue
            files[path.as_posix()] = file
            if file.suffix == ".py" and _may_import_others(source := file.read_bytes(), seen):
                imported = {name.partition(".")[0] for level, name in imports_in(source) if level == 0}
                for name in imported - seen:
                    waiting += (other for other in places_of(name) if not is_installed(str(other)))
                seen |= imported
    return files


def _may_import_others(source: bytes, known: set[str]) -> bool:
    """Parsing every file of a large package would take seconds."""
    statements = _IMPORT.findall(source.decode(errors="replace"))
    names = (name.split() for package, modules in statements for name in (package or modules).split(","))
    return any(words and words[0].partition(".")[0] not in known for words in names)


def working_copy_hash(top: str) -> Hash:
    files = {path: hash_of_file("file", file) for path, file in _working_copy(top).items()}
    return hash_of("package", canonical.encode(files))


def _is_content(parts: tuple[str, ...]) -> bool:
    """False for bytecode, hidden files, and the scripts that are installed outside the package."""
    return not any(part == "__pycache__" or part.startswith(".") for part in parts)


def places_of(top: str) -> list[Path]:
    """The file or the folders that a top-level name would be imported from. This imports nothing."""
    from importlib.util import find_spec

    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return [Path(os.path.abspath(place)) for place in places]


def _remove_stale_bytecode(file: Path) -> None:
    """Python compares whole seconds and sizes, so after a quick edit it could run other code than was hashed."""
    from importlib.util import cache_from_source

    if file.suffix == ".py":
        bytecode = Path(cache_from_source(str(file)))
        with suppress(OSError):
            if bytecode.stat().st_mtime_ns < file.stat().st_mtime_ns:
                bytecode.unlink()


def is_installed(file: str) -> bool:
    """Whether a file belongs to an installed library or to Python, and so to nobody's working copy."""
    return "site-packages" in file or "dist-packages" in file or file.startswith(_STANDARD_LIBRARY)


def imports_in(source: bytes) -> Iterator[tuple[int, str]]:
    """The dotted name in each import statement, after its number of leading dots."""
    import ast

    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # If it is ever imported, that says so.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)
