"""Acts on a library when the app imports it, so that an app without it pays nothing."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from evalstore.plugins import is_installed


class _Finder:
    def __init__(self, names: Mapping[str, object], on_import: Callable[[ModuleType], None]) -> None:
        self._names, self._on_import = names, on_import

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in self._names else None
        if not (spec and spec.loader and spec.origin and is_installed(spec.origin)):
            return None
        execute = spec.loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            execute(module)
            # Other threads that import it are still waiting, so none of them gets it too early.
            self._on_import(module)

        spec.loader.exec_module = execute_and_tell  # type: ignore[method-assign]
        return spec


@contextmanager
def after_imports(names: Mapping[str, object], on_import: Callable[[ModuleType], None]) -> Iterator[None]:
    """`on_import` gets each of these installed modules that is imported already, or is imported inside."""
    sys.meta_path.insert(0, finder := _Finder(names, on_import))
    try:
        for name in names:
            if (module := sys.modules.get(name)) and is_installed(getattr(module, "__file__", None) or ""):
                on_import(module)
        yield
    finally:
        sys.meta_path.remove(finder)
