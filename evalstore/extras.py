"""The optional libraries, and the command that installs each."""

_EXTRAS = {"langchain_core": "langchain"}


def install_hint(error: BaseException) -> str | None:
    extra = _EXTRAS.get((error.name or "").partition(".")[0]) if isinstance(error, ModuleNotFoundError) else None
    return extra and f"pip install 'evalstore[{extra}]'"
