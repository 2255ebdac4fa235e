"""A system at a commit meets today's simulated user, as it is asked today's cases: both are part of the test."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from evalstore.systems.system import System, is_prompt_text


def with_todays_user(system: System, today: System, root: Path, checkout: Path) -> System:
    """Copies that user's prompts into the checkout. A user that is code stays the commit's, as the two may share it."""
    user = today.simulator
    if not (system.simulator and user and user.kind == "model" and not user.tools and not user.files):
        return system
    prompts = _prompts(user, checkout)
    is_inside = all(path.is_relative_to(checkout) for path in prompts.values())
    if not is_inside or {*prompts.values()} & {*_prompts(system, checkout).values()}:
        return system
    for name, path in prompts.items():
        path.unlink(missing_ok=True)
        # One that is missing is reported when the user is loaded.
        if (root / name).is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / name, path)
    return replace(system, user=today.user)


def _prompts(system: System, folder: Path) -> dict[str, Path]:
    """Links are followed, since what git ignores is linked to the working copy, which must not be written to."""
    names = [name for name in (system.prompt, system.system_prompt) if name and not is_prompt_text(name)]
    return {name: (folder / name).resolve() for name in names}
