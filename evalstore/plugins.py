"""Registries of scorers, kinds of system, providers and importers, which other packages add to by entry points."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from evalstore_objects import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")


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

        found: dict[str, list[EntryPoint]] = {}
        for entry in sorted(entry_points(group=self.group), key=lambda entry: (entry.name, entry.value)):
            if entry.name not in self.built_in:
                found.setdefault(entry.name, []).append(entry)
        return found

    def _load(self, name: str) -> T:
        entry, *rivals = self.entry_points[name]
        subject = f"the plug-in {name} ({entry.value}) in {self.group}"
        if rivals:
            raise InputError(f"{subject} has the same name as {rivals[0].value}", "uninstall one of their packages")
        try:
            plugin: T = entry.load()
        except (Exception, SystemExit) as error:
            raise InputError(f"{subject} cannot be imported: {error!r}", "mend or uninstall its package") from None
        if not self._is_valid(plugin):
            raise InputError(f"{subject} is not {self._expected}", "see docs/plugins.md")
        return plugin
