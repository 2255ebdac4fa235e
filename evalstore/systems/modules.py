"""Imports the project's own modules from bytes that are read once, so that what is hashed is what runs."""

import importlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from evalstore.extras import install_hint
from evalstore.plugins import OUR_PACKAGES, imports_in, is_installed
from evalstore.systems.system import is_runnable
from evalstore.systems.watching.hooks import listening
from evalstore.text import suggestion
from evalstore_objects import InputError

# sys.modules and sys.path belong to the whole process.
_IMPORT_STATE = threading.RLock()
_NAMED_IMPORT = re.compile(rb"""(?:import_module|__import__)\(\s*["'](\w+)["'.]""")


class RepositoryCopy(NamedTuple):
    """A repository, and the copy of one of its commits that is to be used in its place."""

    original: Path
    copy: Path

    def copy_of(self, file: str) -> Path | None:
        path = Path(file).resolve()
        is_own = path.is_relative_to(self.original) and not is_installed(file) and not is_installed(str(path))
        return self.copy / path.relative_to(self.original) if is_own else None

    def original_of(self, path: Path) -> Path:
        return self.original / path.relative_to(self.copy)


class ProjectModules:
    """Finds and imports the project's own modules, and keeps their `sources`.

    A module is the project's own if it is not installed, and is in the project, its git repository, or a folder that
    the project's code puts on `sys.path`.
    """

    def __init__(self, root: Path, moved: RepositoryCopy | None = None) -> None:
        self.root, self.moved = root, moved
        self.sources: dict[Path, bytes] = {}
        self.on_new: Callable[[Path, bytes], None] = lambda path, source: None
        repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
        self._boundary = tuple(os.path.join(folder, "") for folder in moved or [repository])
        self._resolved = os.path.join(os.path.realpath(root), "")
        self._original_path = list(sys.path)

    def owns(self, file: str) -> bool:
        file = os.path.abspath(file)
        if is_installed(file):
            return False
        added = (os.path.join(os.path.abspath(entry), "") for entry in sys.path if entry not in self._original_path)
        return (file + os.sep).startswith((*self._boundary, *added))

    def own_path(self, file: str) -> str | None:
        """The one absolute path by which a file of the project's goes, or None for any other file."""
        file = os.path.abspath(file)
        # The working directory has its links resolved, where the project's folder may not.
        if file.startswith(self._resolved):
            file = os.path.join(self.root, file.removeprefix(self._resolved))
        if not self.owns(file):
            return None
        if self.moved and not Path(file).is_relative_to(self.moved.copy):
            return str(self.moved.copy_of(file) or file)
        return file

    def source(self, path: Path) -> bytes:
        """A file's bytes, as they were when it was first read. `on_new` hears of each new file."""
        path = Path(os.path.abspath(path))
        if path not in self.sources:
            self.sources[path] = path.read_bytes()
            # A sweep has several loaded at once, and cannot tell whose import this is.
            for each in {self, *(finder for finder in sys.meta_path if isinstance(finder, ProjectModules))}:
                each.on_new(path, self.sources[path])
        return self.sources[path]

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Inside, the project's modules load afresh. After, the process has the modules that it had before."""
        if self in sys.meta_path:
            # A system and its simulator share their modules.
            yield
            return
        with _IMPORT_STATE:
            self._original_path = list(sys.path)
            earlier = self._remove_own_modules()
            if moved := self.moved:
                sys.path[:] = [str(moved.copy_of(entry) or entry) for entry in sys.path]
            sys.path.insert(0, str(self.root))
            sys.meta_path.insert(0, self)
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._remove_own_modules()
                sys.modules.update(earlier)
                sys.path[:] = self._original_path

    def _remove_own_modules(self) -> dict[str, ModuleType]:
        own = []
        for name, module in list(sys.modules.items()):
            spec = getattr(module, "__spec__", None)
            if isinstance(spec, ModuleSpec) and name.partition(".")[0] not in OUR_PACKAGES:
                # A package without an __init__.py has only folders.
                places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
                if (not spec.origin or spec.origin.endswith(".py")) and any(map(self.owns, places)):
                    own.append(name)
        return {name: sys.modules.pop(name) for name in own}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        others = (
            finder
            for finder in sys.meta_path
            if not isinstance(finder, ProjectModules) and hasattr(finder, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        is_source = spec and type(spec.loader) is SourceFileLoader and name.partition(".")[0] not in OUR_PACKAGES
        if spec and spec.origin and is_source and self.owns(spec.origin):
            # An editable install's own finder leads to the working copy. A link leads to a file that git ignores.
            if (
                self.moved
                and not Path(spec.origin).is_relative_to(self.moved.copy)
                and (copy := self.moved.copy_of(spec.origin))
            ):
                if not copy.is_file():
                    raise ModuleNotFoundError(f"No module named {name!r} at this commit", name=name)
                spec.origin = str(copy)
                spec.submodule_search_locations = spec.submodule_search_locations and [str(copy.parent)]
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def function(self, target: Any, owner: str) -> Callable[..., Any]:
        """Loads "module:function", inside `importing`. A function is given back as it is."""
        if not isinstance(target, str):
            return target  # type: ignore[no-any-return]
        module_name, _, attributes = target.rpartition(":")
        if not module_name or not attributes:
            raise InputError(
                f'{owner}: "{target}" is not "module:function"', 'for answer() in app.py, write "app:answer"'
            )
        module_name = dotted_name(module_name)
        try:
            with listening(None):
                found: Any = importlib.import_module(module_name)
        except (Exception, SystemExit) as error:
            problem = f"{owner}: importing {module_name} failed\n{describe_traceback(error, self.root)}"
            raise InputError(problem, install_hint(error)) from None
        for attribute in attributes.split("."):
            if not hasattr(found, attribute):
                names = [name for name in dir(found) if not name.startswith("_") and callable(getattr(found, name))]
                where = getattr(found, "__file__", None) or module_name
                raise InputError(f"{owner}: {where} has no {attribute}", suggestion(attribute, names, "functions"))
            found = getattr(found, attribute)
        if not callable(found) and not is_runnable(found):
            raise InputError(f"{owner}: {target} is not a function", "write module:function")
        return found  # type: ignore[no-any-return]

    def follow_imports(self, *script_folders: Path) -> None:
        """Adds the modules that any import statement names, whether or not it has run yet."""
        folders = [*script_folders, self.root, *(Path(entry) for entry in sys.path if self.owns(entry))]
        waiting = [path for path in self.sources if path.suffix == ".py"]
        while waiting:
            importer = waiting.pop()
            for level, dotted in imports_in(self.sources[importer]):
                for folder in importer.parents[level - 1 : level] if level else folders:
                    for path in _module_files(folder, dotted):
                        if (
                            Path(os.path.abspath(path)) not in self.sources
                            and dotted.partition(".")[0] not in OUR_PACKAGES
                        ):
                            self.source(path)
                            waiting.append(Path(os.path.abspath(path)))


def sources_named_by(root: Path, target: str) -> list[Path]:
    """The project's files that "module:function" leads to by import statements. None of them is run."""
    modules = ProjectModules(root)
    for folder in (root, *(Path(entry) for entry in sys.path if modules.owns(entry))):
        for part in dotted_name(target.rpartition(":")[0]).split("."):
            # As for Python itself, a package comes before a module of the same name.
            if path := next(filter(os.path.isfile, (folder / part / "__init__.py", folder / f"{part}.py")), None):
                modules.source(path)
            folder /= part
        if modules.sources:
            break
    modules.follow_imports()
    return list(modules.sources)


def dotted_name(module: str) -> str:
    """A module may be named by its path too."""
    return module.removesuffix(".py").removeprefix("./").replace("/", ".")


class _Loader(SourceFileLoader):
    """Never uses a .pyc, which misses an edit that keeps the size within one second."""

    def __init__(self, name: str, path: str, modules: ProjectModules) -> None:
        super().__init__(name, path)
        self._modules = modules

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._modules.source(Path(self.path)), self.path)


def _module_files(folder: Path, dotted: str) -> Iterator[Path]:
    for part in dotted.split("."):
        yield from filter(os.path.isfile, (folder / f"{part}.py", folder / part / "__init__.py"))
        folder /= part


def describe_traceback(error: BaseException, root: Path) -> str:
    """A traceback with the user's frames only, and with paths that are the same in every checkout."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    ours = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ", importlib.__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).replace(f'File "{root}{os.sep}', 'File "').rstrip()


def describe_error(error: BaseException) -> str:
    import traceback

    return traceback.format_exception_only(error)[0].strip()


def modules_imported_by(source: bytes) -> set[str]:
    """The top-level names in its import statements, and those that it gives `import_module` in so many words."""
    stated = {dotted.partition(".")[0] for level, dotted in imports_in(source) if level == 0}
    return stated | {name.decode() for name in _NAMED_IMPORT.findall(source)}
