"""Scorers: each is a small frozen class in a file of its own, and one entry in the union below."""

from typing import TypeAlias

from evalstore.scorers.choice import Choice
from evalstore.scorers.classification import Classification
from evalstore.scorers.command import Command
from evalstore.scorers.contains import Contains
from evalstore.scorers.derived import All, Reported
from evalstore.scorers.exact import Exact
from evalstore.scorers.executed import Program, Verifier
from evalstore.scorers.fuzzy import Fuzzy
from evalstore.scorers.grades import Human, Judge
from evalstore.scorers.json import Json
from evalstore.scorers.number import Number
from evalstore.scorers.python import Python
from evalstore.scorers.refusal import Refusal
from evalstore.scorers.regex import Regex
from evalstore.scorers.retrieval import Retrieval
from evalstore.scorers.rules import Rules
from evalstore.scorers.trajectory import Trajectory

__all__ = [
    "All",
    "AnyScorer",
    "Choice",
    "Classification",
    "Command",
    "Contains",
    "Exact",
    "Fuzzy",
    "Human",
    "Json",
    "Judge",
    "Number",
    "Program",
    "Python",
    "Recorded",
    "Refusal",
    "Regex",
    "Reported",
    "Retrieval",
    "Rules",
    "Trajectory",
    "Verifier",
]

AnyScorer: TypeAlias = (
    Exact
    | Contains
    | Regex
    | Number
    | Choice
    | Fuzzy
    | Json
    | Rules
    | Retrieval
    | Classification
    | Refusal
    | Python
    | Command
    | Judge
    | Human
    | Verifier
    | Program
    | Trajectory
    | All
    | Reported
)
# Their values are read from a run's notes, and may be missing.
Recorded: TypeAlias = Judge | Human | Verifier | Program
