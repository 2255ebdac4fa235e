"""Completion in bash, zsh and fish: the script that a shell loads, and the names that it is offered."""

# typer itself calls these only for its options --install-completion and --show-completion, which we do not have.
from typer.completion import completion_init, get_completion_script  # type: ignore[attr-defined]


def enable_completion() -> None:
    """Lets the command answer a shell that calls it through `completion_script`."""
    completion_init()


def completion_script(shell: str) -> str:
    return get_completion_script(prog_name="evalstore", complete_var="_EVALSTORE_COMPLETE", shell=shell)


def complete_refs() -> list[str]:
    """The project's refs and pins, of which typer offers those that fit. Outside a project there are none."""
    from evalstore import EvalstoreError, Project
    from evalstore.store.store import Store

    try:
        store = Store(Project.open().store)
        return [entry.name for entry in (*store.refs.entries(), *store.pins.entries())]
    except EvalstoreError:
        return []


def complete_systems() -> list[str]:
    from evalstore import EvalstoreError, Project

    try:
        return list(Project.open().systems())
    except EvalstoreError:
        return []
