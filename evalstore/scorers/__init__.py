"""Scorers: each is a small frozen class in a file of its own, and one entry in the union below."""

from typing import TypeAlias

from evalstore.scorers.choice import Choice
from evalstore.scorers.contains import Contains
from evalstore.scorers.exact import Exact
from evalstore.scorers.number import Number
from evalstore.scorers.python import Python
from evalstore.scorers.regex import Regex

__all__ = ["AnyScorer", "Choice", "Contains", "Exact", "Number", "Python", "Regex"]

AnyScorer: TypeAlias = Exact | Contains | Regex | Number | Choice | Python
