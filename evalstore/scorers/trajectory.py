"""The scorer `trajectory`: rules on the tools that a system called."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar, Literal, NamedTuple

from evalstore.formats.paths import list_in_cell, structured
from evalstore.runs.record import BATCH_TOOL, Run
from evalstore.scorers.batches import Answers, TrialBatch
from evalstore.scorers.checks import Unscorable, whole_if_possible
from evalstore.scorers.comparing import is_same_json
from evalstore.scorers.context import ScorerContext
from evalstore.scorers.own_parts import without_history
from evalstore.scorers.protocol import Checker
from evalstore.scorers.rule_scorer import RuleChecker, RuleScorer
from evalstore.scorers.steps import steps_of
from evalstore.systems.transcripts.chat_forms import ARGUMENT_KEYS, read_call
from evalstore.systems.transcripts.events import ToolCallEvent
from evalstore.text import as_text, counted, excerpt, quoted, some
from evalstore.values import Row
from evalstore_objects import Columns

_CALL_KEYS = frozenset(("name", "function", "id", "call_id", "type", "index", *ARGUMENT_KEYS))


class ToolCall(NamedTuple):
    """In a rule or a label, `arguments` of None stand for any."""

    name: Any
    arguments: Any

    def __str__(self) -> str:
        return as_text(self.name) if self.arguments is None else f"{self.name} {excerpt(self.arguments, 120)}"


class Trajectory(RuleScorer, frozen=True, kw_only=True):
    """Rules on the tools that were called. Other calls may come between those in `order`, and a step is one call.

    A call is a tool's name, or has a `name` and `arguments`. With no rule, the case's label is the `order`, and an
    empty list means that nothing may be called. With `partial_credit`, the value is the share of the required calls
    that were made, unless a call is forbidden.
    """

    must_call: tuple[str | dict[str, Any], ...] = ()
    must_not_call: tuple[str | dict[str, Any], ...] = ()
    order: tuple[str | dict[str, Any], ...] = ()
    max_steps: int | None = None
    # With "subset", a call may have more arguments than those that are given.
    arguments: Literal["exact", "subset", "ignore"] = "exact"
    any_order: bool = False
    partial_credit: bool = False

    run_columns: ClassVar[tuple[str, ...]] = ("output", "events", "tool_calls")
    reads_whole_output: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract:
            raise ValueError("it reads the transcript, so it takes no field or extract")
        try:
            _calls([*self.must_call, *self.must_not_call, *self.order])
        except Unscorable as error:
            raise ValueError(str(error)) from None

    @property
    def _reads_label(self) -> bool:
        if self.order:
            return False
        # With no `order`, each of these options could only be about the label.
        if self.against != "expected" or self.any_order or (self.partial_credit and not self.must_call):
            return True
        return not (self.must_call or self.must_not_call) and self.max_steps is None

    def lacks_label(self, label: Any) -> bool:
        return self._reads_label and _listed(label) is None

    def check_label(self, label: Any) -> None:
        self._order(label)

    def checker(self, name: str, context: ScorerContext, run: Run) -> Checker:
        return _TrajectoryChecker(name, self, context, run)

    def outputs_in(self, batch: TrialBatch) -> list[Any]:
        return self.outputs(without_history(batch))

    def outputs(self, trials: Columns) -> list[Any]:
        endings = trials.get("ending") or repeat(None)
        return list(map(_calls_made, trials["output"], trials["events"], trials["tool_calls"], endings))

    def grade(self, answer: Any, label: Any) -> float:
        required, missing, broken = self._findings(answer, label)
        if broken or not self.partial_credit or not required:
            return not (broken or missing)
        return whole_if_possible((required - len(missing)) / required)

    def evidence(self, answer: Any, label: Any) -> str:
        _, missing, broken = self._findings(answer, label)
        if missing or broken:
            return "; ".join([*missing, *broken])
        if not answer:
            return "calls nothing"
        return f"{counted(len(answer), 'step')}: {some([as_text(call.name) for call in answer])}"

    def evidence_of_value(self, output: Any, label: Any) -> str:
        """With a value, a trial that shows no call is known to have made none."""
        return super().evidence_of_value(output or [], label)

    def _order(self, label: Any) -> list[ToolCall]:
        return _calls((_listed(label) or ()) if self._reads_label else self.order)

    def _findings(self, made: list[ToolCall] | None, label: Any) -> tuple[int, list[str], list[str]]:
        """How many calls are required; and in words, each that is missing, and each other rule that is broken."""
        order, required = self._order(label), _calls(self.must_call)
        # "It called nothing" and "nobody recorded its calls" look alike, and only the first would keep these rules.
        if made is None and not order and not required:
            raise Unscorable(
                "the trial does not show what was called; give a Response with tool_calls, even if that is []"
            )
        made = made or []
        absent = [each for each in required if not any(self._fits(each, call) for call in made)]
        absent += self._unpaired(order, made) if self.any_order else self._out_of_order(order, made)
        broken = list(self._broken(made))
        if made and self._reads_label and not order and not required:
            broken.append(f"calls {some(list(map(str, made)))}, where no call is expected")
        return len(order) + len(required), [self._why_missing(each, order, made) for each in absent], broken

    def _broken(self, made: list[ToolCall]) -> Iterator[str]:
        for forbidden in _calls(self.must_not_call):
            # One more argument does not make a forbidden call allowed.
            if any(self._fits(forbidden, call, may_have_more=True) for call in made):
                yield f"calls {forbidden}"
        if self.max_steps is not None and len(made) > self.max_steps:
            yield f"takes {len(made):,} steps, of at most {self.max_steps:,}"

    def _fits(self, wanted: ToolCall, call: ToolCall, *, may_have_more: bool = False) -> bool:
        if wanted.name != call.name:
            return False
        if wanted.arguments is None or self.arguments == "ignore":
            return True
        given = {} if call.arguments in (None, "") else call.arguments
        return is_same_json(wanted.arguments, given, may_have_more=may_have_more or self.arguments == "subset")

    def _out_of_order(self, order: list[ToolCall], made: list[ToolCall]) -> list[ToolCall]:
        """Those that are not in the longest common subsequence."""
        # For each number of calls made, the places in `order` of the best pairing so far.
        best: list[tuple[int, ...]] = [()] * (len(made) + 1)
        for place, wanted in enumerate(order):
            row = best[:1]
            for at, call in enumerate(made):
                paired = (*best[at], place) if self._fits(wanted, call) else ()
                row.append(max(best[at + 1], row[at], paired, key=len))
            best = row
        return [wanted for place, wanted in enumerate(order) if place not in best[-1]]

    def _unpaired(self, wanted: list[ToolCall], made: list[ToolCall]) -> list[ToolCall]:
        """Those that are left over in the largest pairing, in which each call that was made serves once."""
        serves: dict[int, ToolCall] = {}

        def pair(each: ToolCall, tried: set[int]) -> bool:
            fitting = [at for at, call in enumerate(made) if at not in tried and self._fits(each, call)]
            tried.update(fitting)
            for at in sorted(fitting, key=serves.__contains__):
                if at not in serves or pair(serves[at], tried):
                    serves[at] = each
                    return True
            return False

        return [each for each in wanted if not pair(each, set())]

    def _why_missing(self, wanted: ToolCall, order: list[ToolCall], made: list[ToolCall]) -> str:
        named = [call for call in made if call.name == wanted.name]
        if not named:
            return f"never calls {wanted}"
        if not (fitting := sum(self._fits(wanted, call) for call in named)):
            given = some([excerpt(call.arguments, 120) for call in named], 2, " and ")
            return f"calls {wanted.name} with {given}, not {excerpt(wanted.arguments, 120)}"
        if self.any_order or fitting < order.count(wanted):
            return f"calls {wanted} only {counted(fitting, 'time')}"
        return f"does not call {', then '.join(as_text(each.name) for each in order)}"


class _TrajectoryChecker(RuleChecker):
    """A model's calls are always recorded, and so are those of a system that reports any. So none means none."""

    def __init__(self, name: str, scorer: Trajectory, context: ScorerContext, run: Run) -> None:
        super().__init__(name, scorer, context)
        self._run = run

    @cached_property
    def _records_calls(self) -> bool:
        run = self._run
        is_from_a_batch = run.settings.log is not None and run.settings.log.tool == BATCH_TOOL
        is_model = any("model" in each.settings.definition for each in run.lineage())
        if is_model or is_from_a_batch or "tool_calls" in run.outputs:
            return True
        if "ending" not in run.outputs:
            return "events" in run.outputs
        return any(any(map(_shows_steps, chunk["events"])) for chunk in run.outputs.chunks(["events"]))

    def add(self, answers: Answers) -> None:
        super().add(self._known(answers))

    def explain(self, answers: Answers) -> list[str]:
        return super().explain(self._known(answers))

    def _known(self, answers: Answers) -> Answers:
        if None in answers.outputs and self._records_calls:
            answers.outputs = [made or [] for made in answers.outputs]
        return answers


def _shows_steps(events: list[Row] | None) -> bool:
    """A conversation has its messages on record even if the system keeps its calls to itself, as a service may."""
    return any(event["type"] != "message" for event in events or ())


def _calls_made(
    output: Any, events: list[Row] | None, tool_calls: list[Any] | None, ending: str | None
) -> list[ToolCall] | None:
    """None where nothing shows what was called."""
    if ending and not _shows_steps(events):
        events = None
    steps = steps_of(output, events, tool_calls)
    if not steps and events is None and tool_calls is None and not (type(output) is dict and "tool_calls" in output):
        return None
    return [ToolCall(step.name, structured(step.input)) for step in steps if type(step) is ToolCallEvent]


def _listed(label: Any) -> list[Any] | None:
    """A label is a list of calls, one call, or a reply with its `tool_calls`."""
    label = list_in_cell(label)
    if type(label) is dict:
        label = label.get("tool_calls", [label] if "name" in label or "function" in label else None)
    return label if type(label) is list else None


def _calls(given: Sequence[Any]) -> list[ToolCall]:
    calls = [ToolCall(*read_call(each)) for each in given]
    for each, call in zip(given, calls, strict=True):
        has_other_keys = type(each) is dict and call.arguments is None and not _CALL_KEYS.issuperset(each)
        if type(call.name) is not str or has_other_keys:
            raise Unscorable(f"{quoted(each)} is no tool call", "write a tool's name, or its name and its arguments")
    return calls
