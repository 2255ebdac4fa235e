"""Lets a notebook show a result, though results know nothing of how they are rendered."""

from functools import singledispatch


@singledispatch
def notebook_html(result: object) -> str | None:
    """`render.notebook` registers each kind of result here."""
    return None
