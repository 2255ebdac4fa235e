"""A short way past pydantic for the values that most commands are given.

typer converts every value with pydantic, which takes longer to import than most commands take to run. Defaults, text,
paths and whole numbers in their range need none of it. All else, and so every error, is still left to typer.
"""

from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperOption


def convert_simple_values(parameter: TyperArgument | TyperOption, annotation: object) -> None:
    """Makes the parameter convert simple values itself. `annotation` is its type in the command's function."""
    leave_to_typer = parameter.process_value

    def process_value(ctx: Any, value: Any) -> Any:
        is_missing = parameter.required and parameter.value_is_missing(value)
        if is_missing or parameter.callback:
            return leave_to_typer(ctx, value)
        if value is parameter.default or annotation in (str, str | None):
            return value
        if annotation == tuple[str, ...]:
            return tuple(value)
        if annotation in (Path, Path | None):
            return Path(value)
        if annotation in (int, int | None) and _is_in_range(value, parameter.min, parameter.max):
            return int(value)
        return leave_to_typer(ctx, value)

    parameter.process_value = process_value  # type: ignore[method-assign]


def _is_in_range(text: str, lowest: float | None, highest: float | None) -> bool:
    try:
        number = int(text)
    except ValueError:
        return False
    return (lowest is None or number >= lowest) and (highest is None or number <= highest)
