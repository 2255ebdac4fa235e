"""The arguments and options that several commands share, so that each idea has one spelling."""

import os
from collections.abc import Sequence
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from evalstore import Project
from evalstore.cases.fields import ROLES
from evalstore.render.document import Extent
from evalstore_cli.shells import complete_refs
from evalstore_cli.terminal import reserve_stdout

RunArgument = Annotated[str, Argument(metavar="RUN", autocompletion=complete_refs)]
OptionalRunArgument = Annotated[str | None, Argument(metavar="RUN", autocompletion=complete_refs)]
RunsArgument = Annotated[tuple[str, ...], Argument(metavar="RUN", autocompletion=complete_refs)]
BaselineArgument = Annotated[str | None, Argument(metavar="A", autocompletion=complete_refs)]
CandidateArgument = Annotated[str | None, Argument(metavar="B", autocompletion=complete_refs)]
CaseArgument = Annotated[str, Argument(metavar="CASE")]

JsonFlag = Annotated[bool, Option("--json", help="Print the result as JSON.")]
AllFlag = Annotated[bool, Option("--all", help="List everything, not only the first few.")]
BootstrapFlag = Annotated[
    bool, Option("--bootstrap", help="Use the percentile bootstrap, which is too narrow on few cases.")
]
RetryVerdictsFlag = Annotated[bool, Option("--retry-errors", help="Ask again where the verdict was unreadable.")]

SplitOption = Annotated[
    str | None,
    Option("--split", metavar="S", help="Use this split, or all. The default is every case outside the holdout."),
]
ByOption = Annotated[tuple[str, ...], Option("--by", metavar="FIELD", help="Slice by this field. May be repeated.")]
WhereOption = Annotated[
    tuple[str, ...],
    Option("--where", metavar="FILTER", help='Only these trials, as in "failing topic=refunds". May be repeated.'),
]
AgainstOption = Annotated[
    str | None,
    Option("--against", metavar="RUN", autocompletion=complete_refs, help="What `worse` and `better` compare with."),
]
TrialOption = Annotated[
    str | None, Option("--trial", metavar="LABEL", help="Which trial, if the case's trials have different answers.")
]
FieldOption = Annotated[
    tuple[str, ...],
    Option("--field", metavar="PART=COLUMN", help="Read COLUMN as this part of a case, such as input=Question."),
]
SampleOption = Annotated[
    int | None, Option("--sample", metavar="N", help="Take only this many cases, drawn at random.")
]
SeedOption = Annotated[int, Option("--seed", metavar="N", help="Another seed draws another sample.")]
NoteOption = Annotated[str | None, Option("-m", "--note", metavar="NOTE", help="Keep this note with the run.")]
ScorerOption = Annotated[
    str | None, Option("--scorer", metavar="NAME", help="The scorer to grade for, where there are several.")
]
AuthorOption = Annotated[
    str | None, Option("--author", metavar="NAME", help="The grader's name. The default is your name in git.")
]

RepeatsOption = Annotated[int | None, Option("--repeats", metavar="K", min=1, help="Ask each case K times.")]
ConcurrencyOption = Annotated[
    int | None, Option("--concurrency", metavar="N", min=1, help="Ask N cases at once. The default is 8.")
]
MaxCostOption = Annotated[
    float | None,
    Option("--max-cost", metavar="USD", min=0, help="Stop before the calls cost more than this. You can resume later."),
]
BatchFlag = Annotated[
    bool | None,
    Option("--batch/--no-batch", help="Ask through OpenAI's or Anthropic's batch API: half the price, within a day."),
]
ClusterOption = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
]

MeasureOption = Annotated[
    str | None,
    Option(
        "--measure",
        metavar="NAME",
        help="The measure of success. The default is a verifier's, or else the first scorer's.",
    ),
]
AxisOption = Annotated[
    tuple[Literal["success", "cost", "latency", "tokens", "calls", "variance"], ...],
    Option(
        "--axis",
        metavar="[success|cost|latency|tokens|calls|variance]",
        help="Compare runs on this axis. May be repeated. The default is success and cost.",
    ),
]
RequireOption = Annotated[
    tuple[str, ...],
    Option(
        "--require",
        metavar="AXIS=LIMIT",
        help="Recommend only a run that is no worse than this, as in success=0.8 or cost=0.01.",
    ),
]


def open_project(*runs: str | None, required: bool = True, fields: dict[str, str | list[str]] | None = None) -> Project:
    """The project around the working folder. There need be none if one of `runs` is the path of a log."""
    reserve_stdout()
    names_a_log = any(run and _may_be_path(run) for run in runs)
    return Project.open(required=required and not names_a_log, fields=fields)


def _may_be_path(run: str) -> bool:
    return "." in run or os.path.exists(run.partition("#")[0])


def extent(everything: bool) -> Extent:
    """What --all stands for."""
    return Extent.ALL if everything else Extent.FEW


def method(bootstrap: bool) -> Literal["default", "bootstrap"]:
    """What --bootstrap stands for."""
    return "bootstrap" if bootstrap else "default"


def parse_fields(context: typer.Context, fields: Sequence[str]) -> dict[str, str | list[str]]:
    """The columns by part, from each --field. Only the input and the expected answer may have several."""
    columns: dict[str, list[str]] = {}
    for field in fields:
        role, _, column = field.partition("=")
        if role not in ROLES or not column or (role in columns and role not in ("input", "expected")):
            context.fail(f"--field takes PART=COLUMN, where PART is one of {', '.join(ROLES)}")
        columns.setdefault(role, []).append(column)
    return {role: names if len(names) > 1 else names[0] for role, names in columns.items()}


def parse_limits(requirements: Sequence[str]) -> dict[str, float]:
    """The limits by axis, from each --require."""
    limits = {}
    for requirement in requirements:
        axis, _, number = requirement.partition("=")
        try:
            limits[axis.strip()] = float(number)
        except ValueError:
            raise typer.BadParameter("write AXIS=NUMBER, as in cost=0.02", param_hint="'--require'") from None
    return limits
