"""What a command has spent, and the limit on it."""

import threading
from collections.abc import Callable, Iterable
from enum import Enum

from msgspec import Struct

from evalstore.systems.calls import Caller, Halt, Question, TrialResult
from evalstore.systems.transcripts.usage import reason_unseen

# With no cost known, nothing can be reserved, so only this many calls may fail at a cost that nobody knows.
_MOST_BLIND_CALLS = 4


class Charge(Struct, frozen=True, omit_defaults=True):
    """A change in what a system or a judge has spent. Either amount is negative where it corrects an earlier one."""

    payer: str
    cost: float = 0
    # Calls that are in flight, or that ended at an unknown cost. Each is reckoned at the dearest call so far.
    unpriced: int = 0
    dearest: float | None = None


class OverBudget(Halt):
    """One more call would pass the limit."""


class Room(Enum):
    """Whether another call may start."""

    NOW = "now"
    AFTER_A_REPLY = "after a reply"
    NEVER = "never"


class Budget:
    """One for a whole command. It begins with the `earlier` charges of the command that is being resumed."""

    def __init__(self, limit: float | None = None, earlier: Iterable[Charge] = ()) -> None:
        self.limit = limit
        self.lock = threading.Lock()
        self.in_flight = 0
        self._cost = 0.0
        self._unpriced: dict[str, int] = {}
        self._dearest: dict[str, float] = {}
        for charge in earlier:
            self.add(charge)

    def add(self, charge: Charge) -> None:
        self._cost += charge.cost
        self._unpriced[charge.payer] = self._unpriced.get(charge.payer, 0) + charge.unpriced
        if charge.dearest is not None:
            self._dearest[charge.payer] = max(charge.dearest, self._dearest.get(charge.payer, 0))

    def knows_cost_of(self, payer: str) -> bool:
        return payer in self._dearest

    def committed(self) -> float:
        return self._cost + sum(calls * self.reserve_for(payer) for payer, calls in self._unpriced.items())

    def has_room_for(self, payer: str) -> bool:
        if self.limit is None:
            return True
        if self.committed() >= self.limit and not self.knows_cost_of(payer):
            return False
        return self.has_room_of(self.reserve_for(payer))

    def has_room_of(self, amount: float) -> bool:
        return self.limit is None or self.committed() + amount <= self.limit * (1 + 1e-9)

    def reserve_for(self, payer: str) -> float:
        """Its own dearest call or, before it has one, anyone's."""
        return self._dearest[payer] if payer in self._dearest else max(self._dearest.values(), default=0)


class Account:
    """Charges one system's or judge's calls to a budget. Each charge is given to `record`, to outlast a stop."""

    def __init__(self, budget: Budget, payer: str, record: Callable[[Charge], None] | None = None) -> None:
        self._budget, self._payer, self._record = budget, payer, record
        self.is_limited = budget.limit is not None
        # For each call in flight: the cost and the unpriced attempts that are charged already, this attempt apart.
        self._held: dict[tuple[str, int], tuple[float, int]] = {}
        # For each trial of several calls: what it had spent before its last step, and the cost of the step before.
        self._steps: dict[tuple[str, int], tuple[float, float]] = {}
        # The trials that were refused their next step.
        self._cut_short: set[tuple[str, int]] = set()
        self._dearest_step = 0.0
        self._blind_calls = 0
        self._hides_failed_costs = False

    def add_earlier(self, result: TrialResult) -> None:
        """Charges a call that was made before the command had a ledger."""
        with self._budget.lock:
            self._charge(result.known_spend, result.all_unpriced_attempts, _price_shown_by(result))

    def watch(self, caller: Caller) -> None:
        """Has the caller ask before a trial's next step, and before it repeats an attempt that may have been billed."""
        # A function may raise after it has paid a model, where a server says whether it billed.
        self._hides_failed_costs = not caller.is_remote
        if self.is_limited:
            caller.may_pay_again = self._may_pay_again

    def reserve(self, question: Question) -> Room:
        budget = self._budget
        with budget.lock:
            if budget.in_flight and not budget.knows_cost_of(self._payer):
                return Room.AFTER_A_REPLY
            if not budget.has_room_for(self._payer):
                # The calls in flight may turn out cheaper than what is reserved for them.
                return Room.AFTER_A_REPLY if budget.in_flight else Room.NEVER
            budget.in_flight += 1
            self._held[question.case, question.trial] = 0, 0
            self._charge(0, 1)
            return Room.NOW

    def limit_reached(self) -> Halt:
        limit, spent = self._budget.limit, self._budget.committed()
        cause = f"one more call would exceed the limit of ${limit:g}, with ${spent:g} spent"
        return OverBudget(cause, "raise --max-cost, or leave it out")

    def release(self, question: Question) -> None:
        """For a call that was turned away, and has no result."""
        with self._budget.lock:
            if self._held.pop((question.case, question.trial), None) is not None:
                self._budget.in_flight -= 1
                self._charge(0, -1)

    def settle(self, question: Question, result: TrialResult) -> Halt | None:
        """Replaces what was reserved with what was spent. Gives a Halt where the limit cannot be kept."""
        if not self.is_limited and result.cost is None and result.error is None and not result.simulator_cost:
            return None
        key = question.case, question.trial
        self._steps.pop(key, None)
        unpriced = result.all_unpriced_attempts
        if result.full_cost is None and (result.error is None or (self._hides_failed_costs and not result.fault)):
            unpriced = unpriced or 1
        with self._budget.lock:
            cost, reserved = result.known_spend, 0
            if held := self._held.pop(key, None):
                self._budget.in_flight -= 1
                cost, unpriced, reserved = cost - held[0], max(unpriced, held[1]), held[1] + 1
            self._charge(cost, unpriced - reserved, _price_shown_by(result))
        if not self.is_limited:
            return None
        is_cut_short = key in self._cut_short
        self._cut_short.discard(key)
        if is_cut_short and result.cost is not None:
            return self.limit_reached()
        if result.full_cost is None and (result.error is None or is_cut_short):
            subject, remedy = "an answer", "leave out --max-cost"
            if result.cost is not None:
                subject = "a message of the simulated user"
                remedy = f"have it return a Response with a cost, even of 0, or {remedy}"
            elif reason := reason_unseen(result.events):
                remedy = f"{reason}; or {remedy}"
            elif result.input_tokens is not None:
                remedy = f"set the system's prices, or {remedy}"
            elif not result.model_calls:
                remedy = f"if your code calls a model's SDK, pip install 'evalstore[traces]'; or {remedy}"
            return Halt(f"{subject} came with no known cost, so the limit cannot be enforced", remedy)
        if not self._budget.knows_cost_of(self._payer):
            self._blind_calls += unpriced
        if self._blind_calls < _MOST_BLIND_CALLS:
            return None
        cause = f"its first calls failed at an unknown cost, so the limit cannot be enforced: {result.error}"
        return Halt(cause, "fix that, or leave out --max-cost")

    def _may_pay_again(self, question: Question, so_far: TrialResult) -> bool:
        budget, key = self._budget, (question.case, question.trial)
        with budget.lock:
            if key not in self._held:
                return False  # It has timed out meanwhile.
            if so_far.error is None:
                return self._may_take_step(key, so_far)
            cost, unpriced = self._held[key]
            self._held[key] = so_far.known_spend, so_far.all_unpriced_attempts
            self._charge(so_far.known_spend - cost, self._held[key][1] - unpriced - 1, _price_shown_by(so_far))
            is_allowed = budget.knows_cost_of(self._payer) and budget.has_room_for(self._payer)
            # Either for the next attempt, or until `settle`, which follows a refusal at once.
            self._charge(0, 1)
            return is_allowed

    def _may_take_step(self, key: tuple[str, int], so_far: TrialResult) -> bool:
        """A trial goes on freely within what is reserved for it. Beyond that, each step needs room of its own."""
        if so_far.cost is None and so_far.model_calls:
            self._cut_short.add(key)
            return False
        spent = so_far.known_spend
        before, earlier_step = self._steps.get(key, (0, spent))
        step = spent - before
        self._steps[key] = spent, step
        self._dearest_step = max(self._dearest_step, step)
        # Each step repeats the chat so far, and so costs more than the last.
        expected = max(self._dearest_step, 2 * step - earlier_step)
        cost, unpriced = self._held[key]
        excess = spent + expected - cost - self._budget.reserve_for(self._payer)
        if excess <= 0:
            return True
        if not self._budget.has_room_of(excess):
            self._cut_short.add(key)
            return False
        self._held[key] = cost + excess, unpriced
        self._charge(excess, 0)
        return True

    def _charge(self, cost: float, unpriced: int, dearest: float | None = None) -> None:
        if cost or unpriced or dearest is not None:
            self._budget.add(charge := Charge(self._payer, cost, unpriced, dearest))
            if self._record:
                self._record(charge)


def _price_shown_by(result: TrialResult) -> float | None:
    """A failure, a refusal or a trial without a call that cost nothing says nothing of what an answer costs."""
    if result.model_calls == 0 and not result.full_cost:
        return None
    return result.full_cost if result.error is None and not result.refusal else result.full_cost or None
