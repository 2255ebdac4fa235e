"""The kind `python`: a function, or one of LangChain's Runnables."""

import inspect
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.store.attachments import read_attachment, replace_attachments
from evalstore.systems.calls import Caller, Question
from evalstore.systems.modules import ProjectModules
from evalstore.systems.setup import SystemSetup
from evalstore.systems.system import is_runnable
from evalstore.systems.traces.libraries import tracing_libraries
from evalstore.systems.traces.traced_call import TracedCall
from evalstore.values import without_none
from evalstore_objects import InputError


def load(setup: SystemSetup) -> Caller:
    system, modules = setup.system, setup.modules
    is_named = isinstance(system.python, str)
    if not system.agent:
        setup.exit_stack.enter_context(tracing_libraries())
    if is_named:
        setup.exit_stack.enter_context(modules.importing())
    target = modules.function(system.python, setup.owner)
    if not is_named:
        setup.inline_code = source_of(target, modules)
    modules.follow_imports()
    caller = _caller_of(target, setup)
    if not system.agent:
        caller.call = traced = TracedCall(caller, setup)
        caller.checks_events, caller.notices = True, traced.coverage.notices(setup.owner)
    if not is_named:
        caller.needs_version = holds_unhashed_values(target, setup.inline_code)
    return caller


def _caller_of(target: Any, setup: SystemSetup) -> Caller:
    # Agents and Runnables bring libraries that are slow to import.
    if setup.system.agent:
        from evalstore.systems.agent import AgentCaller

        return AgentCaller(setup)
    if is_runnable(target):
        from evalstore.systems.langchain import runnable_caller

        return runnable_caller(target, setup)
    return _function_caller(target, setup)


def _function_caller(function: Callable[..., Any], setup: SystemSetup) -> Caller:
    """The function gets the input, and those of `params`, `trial`, the prompts and `model` that it names."""
    system = setup.system
    settings = {
        "prompt": setup.prompt_text(system.prompt),
        "system_prompt": setup.prompt_text(system.system_prompt),
        "model": system.model,
    }
    fixed = without_none(settings)
    of_turn = ("conversation", "input") if setup.is_talking else ()
    wanted = _named_after_input(function, ["params", "trial", *of_turn, *fixed], setup.owner)
    open_attachment = partial(read_attachment, setup.objects)

    def call(question: Question) -> Any:
        # A copy: a function may change what it is given, and the next trial must not see that.
        given = replace_attachments(question.input, open_attachment)
        if not wanted:
            return function(given)
        offered = {"trial": question.trial, "params": system.params_for(question.trial), **fixed}
        if turn := question.turn:
            offered |= {"conversation": turn.conversation, "input": replace_attachments(turn.input, open_attachment)}
        return function(given, **{name: offered[name] for name in wanted})

    return Caller(call, is_async=is_async(function))


def _named_after_input(function: Callable[..., Any], offered: Collection[str], owner: str) -> list[str]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return []
    wanted = [name for name in list(signature.parameters)[1:] if name in offered]
    try:
        signature.bind(None, **dict.fromkeys(wanted))
    except TypeError as error:
        raise InputError(
            f"{owner}: the function cannot be called with a case's input: {error}",
            "take the input first, then any of params and trial, and prompt and model if the system sets them",
        ) from None
    return wanted


def source_of(function: Callable[..., Any], modules: ProjectModules) -> dict[str, bytes]:
    """For a function that is passed in: its file joins `modules`. With no file, as in a notebook, its text is given."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None or is_runnable(function):
        return {}
    if Path(code.co_filename).is_file() and modules.owns(code.co_filename):
        modules.source(Path(code.co_filename))
        return {}
    try:
        return {"<function>": inspect.getsource(code).encode()}
    except OSError:
        constants = [value for value in code.co_consts if not inspect.iscode(value)]
        return {"<function>": repr((code.co_code, code.co_names, constants)).encode()}


def holds_unhashed_values(function: Any, inline_code: dict[str, bytes]) -> bool:
    """A closure, an object or a notebook's function depends on values that are in no file."""
    return not inspect.isfunction(function) or bool(function.__closure__ or inline_code)


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
