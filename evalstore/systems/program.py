"""The kinds `command` and `benchmark`: a program that is run for each trial."""

from evalstore.systems.calls import Caller
from evalstore.systems.command import command_caller, follow_scripts
from evalstore.systems.setup import SystemSetup


def load(setup: SystemSetup) -> Caller:
    system = setup.system
    follow_scripts(setup.modules, system.argv)
    if system.agent:
        from evalstore.systems.agent import AgentCaller  # Brings Jinja, which is slow to import.

        return AgentCaller(setup.root, system, setup.all_paths(), setup.objects, setup.owner)
    caller = command_caller(setup.root, system, setup.owner)
    caller.cost_source = "nowhere"
    return caller
