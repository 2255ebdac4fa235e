"""What a scorer may use of the project."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalstore.secrets.environment import project_environment
from evalstore.secrets.redaction import Redactor
from evalstore.store.store import Store
from evalstore.systems.system import System

if TYPE_CHECKING:
    from evalstore.systems.modules import ProjectModules


class ScorerContext(ExitStack):
    """It lasts for one piece of work, in a `with`. `.env` and the project's modules are loaded if a scorer asks."""

    def __init__(
        self,
        root: Path,
        store: Store,
        systems: Mapping[str, System],
        key_variables: Sequence[str] = (),
        case_fields: Callable[[], Collection[str]] = tuple,
    ) -> None:
        """`case_fields` gives the names of the fields of the project's cases."""
        super().__init__()
        self.root, self.store, self.systems = root, store, systems
        self._key_variables, self.case_fields = key_variables, case_fields

    @cached_property
    def redactor(self) -> Redactor:
        """From its first use on, the variables of `.env` are set."""
        return self.enter_context(project_environment(self.root, self._key_variables))

    @cached_property
    def _modules(self) -> "ProjectModules":
        from evalstore.systems.modules import ProjectModules  # Slow to import.

        modules = ProjectModules(self.root)
        self.enter_context(modules.importing())
        return modules

    def function(self, target: str | Callable[..., Any], owner: str) -> Callable[..., Any]:
        """Loads "module:function" as it is on disk now. All scorers share one copy of each module."""
        return self._modules.function(target, owner) if isinstance(target, str) else target
