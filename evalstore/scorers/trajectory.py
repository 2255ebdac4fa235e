"""The scorer `trajectory`: rules on the tools that a system called."""

from typing import Any, ClassVar

from evalstore.scorers.checks import Unscorable
from evalstore.scorers.rule_scorer import RuleScorer
from evalstore.systems.transcripts import ToolCallEvent, read_events
from evalstore.text import counted, some
from evalstore.values import Row
from evalstore_objects import Columns


class Trajectory(RuleScorer, frozen=True, kw_only=True):
    """Rules on the tools that were called. Other calls may come between those in `order`, and a step is one call.

    With no rule, the case's label is the `order`.
    """

    must_call: tuple[str, ...] = ()
    must_not_call: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    max_steps: int | None = None

    run_columns: ClassVar[tuple[str, ...]] = ("events", "tool_calls")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field or self.extract:
            raise ValueError("it reads the transcript, so it takes no field or extract")

    @property
    def _has_rules(self) -> bool:
        return bool(self.must_call or self.must_not_call or self.order) or self.max_steps is not None

    def lacks_label(self, label: Any) -> bool:
        return not self._has_rules and not (isinstance(label, list) and label)

    def outputs(self, trials: Columns) -> list[Any]:
        return list(map(_tools_called, trials["events"], trials["tool_calls"]))

    def _faults(self, called: list[str] | None, label: Any) -> list[str]:
        """Each rule that the calls break, in words."""
        order = self.order if self._has_rules else label
        needs_a_call = bool(self.must_call or self.order) or not self._has_rules
        # "It called nothing" and "nobody recorded its calls" look alike, and only the first would keep these rules.
        if called is None and not needs_a_call:
            raise Unscorable("the trial has no transcript")
        called = called or []
        faults = [f"never calls {name}" for name in self.must_call if name not in called]
        faults += (f"calls {name}" for name in self.must_not_call if name in called)
        # Each search goes on from where the last one ended.
        rest = iter(called)
        if not all(name in rest for name in order):
            faults.append(f"does not call {', then '.join(map(str, order))}")
        if self.max_steps is not None and len(called) > self.max_steps:
            faults.append(f"takes {len(called):,} steps, of at most {self.max_steps:,}")
        return faults

    def grade(self, answer: Any, label: Any) -> bool:
        return not self._faults(answer, label)

    def evidence(self, answer: Any, label: Any) -> str:
        if faults := self._faults(answer, label):
            return "; ".join(faults)
        return f"{counted(len(answer), 'step')}: {some(list(map(str, answer)))}"


def _tools_called(events: list[Row] | None, tool_calls: list[Any] | None) -> list[Any] | None:
    """The names in a trial's transcript, or else in its reply's tool calls. None where it recorded neither."""
    if events:
        return [call.name for call in read_events(events, ToolCallEvent)]
    if tool_calls is None:
        return None
    return [call.get("name") if isinstance(call, dict) else call for call in tool_calls]
