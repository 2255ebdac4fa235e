"""Makes a loaded system ready for the runner."""

from evalstore.runner.control import Control
from evalstore.runner.executors import LocalExecutor
from evalstore.runner.targets import Target
from evalstore.systems.calls import Caller
from evalstore.systems.loading import LoadedSystem
from evalstore.systems.pricing import Pricer
from evalstore_objects import InputError


def system_target(loaded: LoadedSystem, control: Control) -> Target:
    """Raises, before anything is written or paid for, unless the system can be asked."""
    system = loaded.system
    caller = (control.executor or LocalExecutor()).caller_for(loaded)
    caller.prepare()
    pricer = Pricer(system)
    _check_price(loaded.name, loaded.caller, pricer, control)
    concurrency = 1 if caller.needs_own_machine else system.concurrency
    if simulator := loaded.simulator:
        _check_price(f"the simulated user of {loaded.name}", simulator.caller, Pricer(simulator.system), control)
        concurrency = min(concurrency, simulator.system.concurrency)
    return Target(caller, loaded.root, loaded.redactor, concurrency, system.timeout, pricer)


def _check_price(name: str, caller: Caller, pricer: Pricer, control: Control) -> None:
    # Looked up now, so that loading the table is in no call's latency.
    is_unpriced = caller.cost_source == "price" and not pricer.knows_price()
    is_silent = caller.cost_source == "nowhere"
    if control.max_cost is not None and (is_unpriced or is_silent):
        hint = "leave out --max-cost"
        if is_unpriced:
            hint = "add prices = { input = …, output = … } to a system with that model, in dollars for a million tokens"
        raise InputError(f"a limit on cost cannot be enforced, because the cost of {name} is unknown", hint)
