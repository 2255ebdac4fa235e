"""The optional libraries, and the command that installs each."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalstore_objects import InputError

_EXTRAS = {
    "distributed": "cluster",
    "huggingface_hub": "huggingface",
    "langchain_core": "langchain",
    "math_verify": "math",
    "obstore": "buckets",
    "opentelemetry": "traces",
    "pandas": "pandas",
    "polars": "polars",
    "pyarrow": "parquet",
}


def install_hint(error: BaseException) -> str | None:
    name = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
    # Many other packages install their modules under this one.
    library = name if name.startswith("opentelemetry.") else name.partition(".")[0]
    return install_command(library) if library in _EXTRAS else None


def install_command(library: str) -> str:
    return f"pip install 'evalstore[{_EXTRAS[library]}]'"


@contextmanager
def needing_extra(subject: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{subject} needs {error.name}, which is not installed", install_hint(error)) from None
