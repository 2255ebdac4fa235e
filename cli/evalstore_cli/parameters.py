"""A short way past pydantic for the values that most commands are given.

typer converts every value with pydantic, which takes longer to import than most commands take to run. Defaults, text,
paths, choices and numbers in their range need none of it. All else, and so every error, is still left to typer.
"""

import math
from operator import ge, gt, le, lt
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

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
        for number in (int, float):
            if annotation in (number, number | None) and _is_in_range(number, value, parameter):
                return number(value)
        if value in _choices(annotation):
            return value
        return leave_to_typer(ctx, value)

    parameter.process_value = process_value  # type: ignore[method-assign]


def _choices(annotation: object) -> list[object]:
    """The values of a `Literal`, also of an optional one."""
    literals = (each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal)
    return [] if get_origin(annotation) is tuple else [choice for each in literals for choice in get_args(each)]


def _is_in_range(kind: type[int | float], text: str, parameter: TyperArgument | TyperOption) -> bool:
    try:
        number = kind(text)
    except ValueError:
        return False
    info = parameter.type_descriptor.parameter_info
    limits = ((ge, parameter.min), (le, parameter.max), (gt, info.gt), (lt, info.lt), (lt, math.inf), (gt, -math.inf))
    return all(limit is None or holds(number, limit) for holds, limit in limits)
